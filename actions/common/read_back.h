/* Proves that a broker can read the messages in its stores. Depths do not prove that, because they
 * come from the index alone. So one message of each store is browsed, and compared with its record
 * in the journal. */
#ifndef AMQTOP_ACTIONS_READ_BACK_H
#define AMQTOP_ACTIONS_READ_BACK_H

#include "actions/engine/task.h"
#include "probes/model/scan.h"

typedef struct {
    const char *directory;          /* as in a Store */
    const StoreScan *scan;          /* made just before the browse; NULL if the scan failed */
    const char *queue, *message_id; /* the message that was read back, or NULL */
    const char *why_not;            /* a clause, if no message was read back */
} StoreReadBack;

/* Everything in it lasts as long as the task. */
typedef struct {
    /* NO: the broker cannot read a store, or returned a message that differs from the journal.
     * TRI_UNKNOWN: a store is damaged or could not be scanned, or a browse failed or was empty.
     * YES: anything else, including a store with no message that is safe to browse. */
    Tristate agrees;
    const char *why; /* a clause, unless `agrees` is YES */
    ARRAY(StoreReadBack) stores;
} ReadBack;

/* For a step, after a refresh with REFRESH_LISTS. Reads back from the active broker's stores in
 * `directories`, or from all if that is empty, and notes the results. It never consumes. It browses
 * only after amqtop has decoded the queue's first records itself, because a record that the broker
 * cannot decode stops the broker. Returns false only if the task was cancelled. */
bool read_back_run(Task *task, Strings directories, ReadBack *result);

/* For `report`. Adds the array `read_back` to the JSON. */
void read_back_report(Task *task, const ReadBack *result);

#endif
