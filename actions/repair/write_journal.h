/* Writes the journal files of the new stores from a merge.
 *
 * The files contain the subscriptions, the kept messages and the prepared XA transactions, and no
 * record that refers to a position. A message that only a copy or a broker's memory had is written
 * like any other, and is not sent to the broker. So it keeps its id and its order, is delivered
 * once however often the repair is interrupted, and reaches only the subscriptions that lack it. */
#ifndef AMQTOP_ACTIONS_REPAIR_WRITE_JOURNAL_H
#define AMQTOP_ACTIONS_REPAIR_WRITE_JOURNAL_H

#include <stdio.h>

#include "actions/repair/merge_result.h"

typedef struct {
    KahaSource *const *readers; /* indexed by a RepairSource's `broker` */
    /* An empty file for reading and writing. It grows to the size of all the messages. */
    FILE *spool;
    /* Receives one whole file. Its id is above those of the store's old files. */
    bool (*put)(void *context, const RepairStore *store, Number id, const Buf *bytes, Error *error);
    void *context;
} JournalOutput;

/* Every destination that has anything to write must have its `store`. It needs the memory for one
 * file, which is at most 32 MiB unless a message is larger. */
bool repair_write_journals(const RecordIndex *index, MergeResult *merge, JournalOutput output,
                           Error *error);

#endif
