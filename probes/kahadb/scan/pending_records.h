/* Reads the records of many pending messages. Their positions are known in advance, so neighbours
 * are fetched in one read, the next read is prefetched, and long stretches of other records are
 * skipped. */
#ifndef AMQTOP_KAHADB_SCAN_PENDING_RECORDS_H
#define AMQTOP_KAHADB_SCAN_PENDING_RECORDS_H

#include "probes/kahadb/scan/journal_set.h"
#include "probes/kahadb/scan/pending.h"

typedef struct {
    const JournalSet *journals;
    const PendingSet *set;
    const uint32_t *messages; /* indexes into the set's `messages` */
    size_t count;
    bool backwards; /* from the last of `messages` to the first */
    /* `record->whole` is empty if the record has been deleted or overwritten since the scan. The
     * record is valid until the call returns. Returning false stops the read. */
    bool (*visit)(void *context, const KahaRecord *record, Error *error);
    void *context;
} PendingRecords;

/* False if a read failed, or if the visitor stopped. */
bool pending_records_read(const PendingRecords *request, Error *error);

/* Parses the bytes at the message's position. The result is zeroed unless they are its record. */
KahaRecord pending_record_parse(ByteSpan bytes, const PendingMessage *message);

#endif
