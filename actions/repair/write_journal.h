/* Makes the journal files of the new stores from a ruling.
 *
 * They hold the subscriptions, the messages to deliver, and the prepared XA transactions, and no
 * record that names a place. Messages that only a kept copy or a broker's memory had go in like the
 * rest, rather than being sent to the broker: so they keep their ids and their order, come once
 * however often the repair is interrupted, and reach only the subscriptions that lack them. */
#ifndef AMQTOP_ACTIONS_REPAIR_WRITE_JOURNAL_H
#define AMQTOP_ACTIONS_REPAIR_WRITE_JOURNAL_H

#include <stdio.h>

#include "actions/repair/merge_result.h"

typedef struct {
    KahaSource *const *readers; /* by a witness's `broker` */
    FILE *spool;                /* empty, for reading and writing; it grows to the size of all */
    /* Takes one whole file. Its id is above those of the volume's old files. */
    bool (*put)(void *context, const RepairStore *store, Number id, const Buf *bytes, Error *error);
    void *context;
} JournalOutput;

/* Each lane with anything to hold has its volume. Memory is one file, of 32 MiB at most unless a
 * message is larger. */
bool repair_write_journals(const RecordIndex *index, MergeResult *merge, JournalOutput output,
                           Error *error);

#endif
