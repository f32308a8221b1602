/* The rows of an Inventory: which attributes each kind of row needs, and how they are parsed. */
#ifndef AMQTOP_JOLOKIA_INVENTORY_ROWS_H
#define AMQTOP_JOLOKIA_INVENTORY_ROWS_H

#include "probes/jolokia/jmx.h"
#include "probes/model/mbeans.h"

typedef struct {
    const char *what;                        /* names the list in errors */
    const char *pattern;                     /* is appended to the Broker MBean's name */
    const char *attributes[DETAIL_FULL + 1]; /* what each Detail adds to the one before */
    JmxVisit *add_row;                       /* its context is an InventoryBuilder */
} MBeanList;

extern const MBeanList LIST_QUEUES, LIST_TOPICS, LIST_DURABLES, LIST_STORES;

typedef struct {
    Inventory *inventory;
    bool lacks_transactions; /* a store did not list its own */
} InventoryBuilder;

/* The destinations and subscriptions grow on the heap. After the last has been added, this makes
 * the inventory free them. */
void inventory_keep_rows(Inventory *inventory);

void inventory_forget_counters(Inventory *inventory); /* makes those of the destinations UNKNOWN */

/* Sorts the rows and removes duplicates. The two functions below need sorted rows. */
void inventory_sort(Inventory *inventory);

const Destination *inventory_find_queue(const Inventory *inventory, const char *name); /* or NULL */

/* Extends the trends of `previous`, which may be NULL, and copies the attributes left unread. */
void inventory_carry_over(Inventory *inventory, const Inventory *previous);

#endif
