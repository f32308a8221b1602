/* The rows of an Inventory: which attributes each needs, and what is made of them. */
#ifndef AMQTOP_JOLOKIA_INVENTORY_ROWS_H
#define AMQTOP_JOLOKIA_INVENTORY_ROWS_H

#include "probes/jolokia/jmx.h"
#include "probes/model/mbeans.h"

typedef struct {
    const char *what;                        /* for messages */
    const char *pattern;                     /* follows the Broker MBean's name */
    const char *attributes[DETAIL_FULL + 1]; /* what each Detail adds to the one before */
    JmxVisit *take;                          /* its context is a Rows */
} MBeanList;

extern const MBeanList ROWS_QUEUES, ROWS_TOPICS, ROWS_DURABLES, ROWS_STORES;

typedef struct {
    Inventory *inventory; /* its arrays must have room for every row */
    bool counting;        /* false: the broker's statistics are off, and its counters stand still */
} InventoryBuilder;

/* Sorts the rows and drops repeats, as the two below need. */
void rows_sort(Inventory *inventory);

const Destination *inventory_find_queue(const Inventory *inventory, const char *name); /* or NULL */

/* Carries the trends, and the figures that were not asked for, on from `previous`, which may be
 * NULL. */
void rows_follow(Inventory *inventory, const Inventory *previous);

#endif
