/* The parts of an Inventory that only findings use: unfinished XA transactions, and the JVM's
 * garbage collection time. */
#ifndef AMQTOP_JOLOKIA_XA_AND_GC_H
#define AMQTOP_JOLOKIA_XA_AND_GC_H

#include "probes/jolokia/jmx.h"
#include "probes/model/mbeans.h"

typedef struct {
    const JolokiaResponse *recovered, *collectors;
} XaAndGcResponses;

/* `broker` is the Broker MBean's name. */
XaAndGcResponses xa_and_gc_request(Bulk *bulk, Arena *arena, const char *broker);

/* Adds the XA transactions in a store's Transactions attribute, which may be NULL. */
void xa_add_open_transactions(Inventory *inventory, const char *transactions);

/* Call this after the stores have been parsed. */
void xa_and_gc_parse(Inventory *inventory, XaAndGcResponses responses);

#endif
