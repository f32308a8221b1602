/* The parts of an Inventory that only the review reads: unfinished transactions, and GC time. */
#ifndef AMQTOP_JOLOKIA_XA_AND_GC_H
#define AMQTOP_JOLOKIA_XA_AND_GC_H

#include "probes/jolokia/jmx.h"
#include "probes/model/mbeans.h"

typedef struct {
    const JolokiaResponse *recovered, *collectors;
} UpkeepAnswers;

/* `broker` is the Broker MBean's name. */
UpkeepAnswers upkeep_ask(Bulk *bulk, Arena *arena, const char *broker);

/* Adds the XA transactions in a store's Transactions attribute, which may be NULL. */
void upkeep_add_open(Inventory *inventory, const char *transactions);

/* Once the stores are in. */
void upkeep_take(Inventory *inventory, UpkeepAnswers answers);

#endif
