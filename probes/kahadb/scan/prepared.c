#include "probes/kahadb/scan/prepared.h"

#include <inttypes.h>
#include <stdlib.h>

#include "probes/base/str.h"
#include "probes/openwire/codec.h"

const ReplayTransaction *prepared_find(const StoreScanner *scanner, const char *xid)
{
    FOR_EACH (ReplayTransaction *const, each, scanner->replay.open_transactions)
        if ((*each)->prepared && str_equal((*each)->name, xid))
            return *each;
    return NULL;
}

/* A prepared ack has not taken effect, so its message is still pending. */
static const PendingMessage *acknowledged_by(const StoreScanner *scanner,
                                             const ReplayOperation *operation)
{
    return pending_find(&scanner->replay.set, operation->destination, operation->record.id);
}

PendingIndexes prepared_acknowledged(const StoreScanner *scanner, const char *queue_address)
{
    PendingIndexes indexes = {0};
    FOR_EACH (ReplayTransaction *const, each, scanner->replay.open_transactions)
        FOR_EACH (const ReplayOperation, operation, (*each)->operations) {
            bool acks = (*each)->prepared && operation->record.command == KAHA_REMOVE &&
                        str_equal(operation->destination->name, queue_address);
            const PendingMessage *acked = acks ? acknowledged_by(scanner, operation) : NULL;
            if (acked)
                *HEAP_PUSH(indexes) = (uint32_t)(acked - scanner->replay.set.messages.items);
        }
    return indexes;
}

void prepared_summarize(const StoreScanner *scanner, const ReplayTransaction *transaction,
                        Arena *arena, PreparedTransaction *summary)
{
    const DestinationState *destination = NULL;
    const char *name = NULL;
    FOR_EACH (const ReplayOperation, operation, transaction->operations) {
        if (operation->destination != destination)
            name = arena_strdup(arena, (destination = operation->destination)->name);
        bool sends = operation->record.command == KAHA_ADD;
        transaction_works_add(arena, &summary->works, (TransactionWork){name, sends, !sends});
        const PendingMessage *acked = sends ? NULL : acknowledged_by(scanner, operation);
        WallTime at = acked ? acked->sent_at : sends ? operation->record.sent_at : UNKNOWN;
        WallTime *time = sends ? &summary->first_sent_at : &summary->not_before;
        if (known(at) && at > 0 && (!known(*time) || (sends ? at < *time : at > *time)))
            *time = at;
    }
}

/* Reads the record at `pos`, which must be about the message `id`. */
static bool read_record(StoreScanner *scanner, BlockCache *blocks, JournalPos pos, uint32_t size,
                        Fingerprint id, KahaRecord *record, Error *error)
{
    const char *path = journal_set_find(&scanner->journals, pos_file(pos))->file.path;
    ByteSpan bytes = {0};
    if (!block_cache_read(blocks, path, pos_offset(pos), size, &bytes, error))
        return false;
    return (bytes.length && kaha_next_record(&bytes, record) &&
            fingerprints_equal(fingerprint_of(record->message_id), id)) ||
           FAIL(error, ERROR_MALFORMED,
                "%s has changed at offset %" PRId64 " since it was scanned; see amqtop journal",
                path, (Number)pos_offset(pos));
}

static bool read_operation(StoreScanner *scanner, BlockCache *blocks,
                           const ReplayOperation *operation, KahaRecord *record, Error *error)
{
    return read_record(scanner, blocks, operation->pos, operation->record.size,
                       operation->record.id, record, error);
}

bool prepared_read_messages(StoreScanner *scanner, const ReplayTransaction *transaction,
                            KahaCommand command, PendingVisitor *visit, void *context,
                            Number *absent, Error *error)
{
    BlockCache blocks = {scanner->journals.source, .block_bytes = RECORD_BLOCK_BYTES};
    bool ok = true;
    FOR_EACH (const ReplayOperation, operation, transaction->operations) {
        if (!ok || operation->record.command != command)
            continue;
        const PendingMessage *acked = acknowledged_by(scanner, operation);
        KahaRecord record;
        if (command == KAHA_ADD)
            ok = read_operation(scanner, &blocks, operation, &record, error) &&
                 visit(context, &record, error);
        else if (acked)
            ok =
                read_record(scanner, &blocks, acked->pos, acked->size, acked->id, &record, error) &&
                visit(context, &record, error);
        else
            ++*absent;
    }
    block_cache_free(&blocks);
    store_scanner_disconnect(scanner);
    return ok;
}

bool prepared_read_connections(StoreScanner *scanner, const ReplayTransaction *transaction,
                               Arena *arena, Strings *connections, Error *error)
{
    BlockCache blocks = {scanner->journals.source, .block_bytes = RECORD_BLOCK_BYTES};
    Arena *scratch = arena_new();
    bool ok = true;
    FOR_EACH (const ReplayOperation, operation, transaction->operations) {
        KahaRecord record;
        ok = ok && read_operation(scanner, &blocks, operation, &record, error);
        const char *id = ok ? codec_peek_connection(scratch, record.payload) : NULL;
        if (id && !strings_contain(*connections, id))
            *ARRAY_PUSH(arena, *connections) = arena_strdup(arena, id);
    }
    arena_free(scratch);
    block_cache_free(&blocks);
    store_scanner_disconnect(scanner);
    return ok;
}

/* An id may have been used before, so only records after the transaction's own count. */
static void find_outcome(const FileSummary *summary, Number file,
                         const ReplayTransaction *transaction, KahaCommand *outcome)
{
    const char **names = file_summary_names(summary);
    const RecordSummary *records = SUMMARY_ITEMS(summary, SUMMARY_RECORDS, RecordSummary);
    size_t count = SUMMARY_COUNT(summary, SUMMARY_RECORDS, RecordSummary);
    for (size_t i = summary->facts.compacted_records; i < count && *outcome == KAHA_PREPARE; i++)
        if ((records[i].command == KAHA_COMMIT || records[i].command == KAHA_ROLLBACK) &&
            journal_pos(file, records[i].offset) > transaction->last &&
            str_equal(names[records[i].transaction], transaction->name))
            *outcome = records[i].command;
    free(names);
}

bool prepared_read_outcome(StoreScanner *scanner, const ReplayTransaction *transaction,
                           KahaCommand *outcome, Error *error)
{
    const JournalSet *scanned = &scanner->journals;
    JournalSet now;
    FileSummary spare = {0};
    bool ok = journal_set_open(&now, scanned->source, scanner->pair, scanned->directory, error) &&
              journal_set_read(&now, error);
    *outcome = KAHA_PREPARE;
    FOR_EACH (const LoadedJournal, journal, now.loaded) {
        if (!ok || journal->file.id < pos_file(transaction->last))
            continue;
        const FileSummary *summary = journal_set_summary(&now, journal, &spare, error);
        if ((ok = summary != NULL))
            find_outcome(summary, journal->file.id, transaction, outcome);
    }
    file_summary_free(&spare);
    journal_set_close(&now);
    store_scanner_disconnect(scanner);
    return ok;
}
