/* The proof that a broker can read the messages in its stores, which no count gives: one message of
 * each store is browsed, and compared with its record in the journal. */
#ifndef AMQTOP_ACTIONS_READ_BACK_H
#define AMQTOP_ACTIONS_READ_BACK_H

#include "actions/engine/task.h"
#include "probes/model/scan.h"

typedef struct {
    const char *directory; /* as in a Store */
    const StoreScan *scan; /* of its journals, just before the browse; NULL if that failed */
    const char *queue, *message_id; /* of the message that was read back; or NULL */
    const char *why_not;            /* then a clause */
} StoreReadBack;

/* It lasts as long as the task. */
typedef struct {
    /* NO: the broker cannot read a store, or gave another message than the journal has.
     * UNSEEN: a store could not be scanned or is damaged, or a browse broke off or was empty.
     * YES also if a store has no message that it is safe to browse. */
    Tristate agrees;
    const char *why; /* a clause, unless it agrees */
    ARRAY(StoreReadBack) stores;
} ReadBack;

/* From a step, after a look at the lists. It scans the active broker's stores with these
 * `directories`, or all if there are none, and says what it read. It never consumes, and never has
 * the broker load a record that it could not decode, since that would stop it. False only if the
 * task was cancelled. */
bool read_back_run(Task *task, Strings directories, ReadBack *result);

/* From `report`: puts the array `read_back` into the JSON. */
void read_back_report(Task *task, const ReadBack *result);

#endif
