/* A journal file: its batches, its flaws and its records. */
#include "probes/kahadb/format/ack_map.h"
#include "probes/kahadb/format/journal_reader.h"
#include "probes/kahadb/format/record.h"
#include "probes/kahadb/format/writer.h"
#include "tests/fuzz/memory_store.h"

typedef struct {
    ByteSpan file;
    Number reached, batches;
    Buf log; /* what was found, and where */
} ReadResult;

static void log_range(ReadResult *result, int kind, Number offset, Number length)
{
    CHECK(offset >= result->reached && length > 0);
    result->reached = offset + length;
    CHECK(result->reached <= (Number)result->file.length);
    buf_add(&result->log, (Number[]){kind, offset, length}, 3 * sizeof(Number));
}

static void check_rewritten(const KahaRecord *record)
{
    Buf bytes = {0};
    kaha_put_record(&bytes, record);
    ByteSpan rest = bytes_of(&bytes);
    KahaRecord again;
    CHECK(kaha_next_record(&rest, &again) && !rest.length && again.command == record->command);
    CHECK(fuzz_same(again.destination, record->destination));
    CHECK(fuzz_same(again.message_id, record->message_id));
    CHECK(fuzz_same(again.subscription, record->subscription));
    CHECK(fuzz_same(again.payload, record->payload) && again.priority == record->priority);
    buf_free(&bytes);
}

static void check_record(const KahaRecord *record)
{
    KahaCommand command = record->command;
    if (command == KAHA_ADD || command == KAHA_REMOVE || command == KAHA_SUBSCRIPTION)
        check_rewritten(record);
    Buf links = {0};
    if (command == KAHA_ACK_MAP)
        ack_map_read(record->payload, &links);
    CHECK(links.length <= 2 * record->whole.length);
    buf_free(&links);
}

static bool on_batch(void *context, const KahaBatch *batch, Error *error)
{
    (void)error;
    ReadResult *result = context;
    log_range(result, -1, batch->offset, (Number)batch->whole.length);
    CHECK(fuzz_same(batch->whole,
                    (ByteSpan){result->file.data + batch->offset, batch->whole.length}));
    KahaRecord record;
    for (ByteSpan rest = batch->records; rest.length;)
        if (kaha_next_record(&rest, &record))
            check_record(&record);
    return ++result->batches;
}

static void on_flaw(void *context, FlawKind kind, Number offset, Number length)
{
    log_range(context, (int)kind, offset, length);
}

static ReadResult read_file(Parts files, size_t chunk)
{
    ReadResult result = {.file = files.items->bytes};
    Number size = (Number)result.file.length;
    KahaFile file = {1, files.items->name, .bytes = size, .allocated_bytes = size};
    KahaSource *source = memory_store_source(&files, chunk);
    bool has_end_marker = false;
    CHECK(kaha_read_journal(source, &file, (JournalVisitor){on_batch, on_flaw, .context = &result},
                            &has_end_marker, &(Error){0}));
    kaha_source_free(source);
    return result;
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    Parts files = memory_store_files(arena);
    if (!files.count)
        return false;
    ReadResult whole = read_file(files, 1 << 20), in_chunks = read_file(files, 251);
    CHECK(fuzz_same(bytes_of(&whole.log), bytes_of(&in_chunks.log)));
    buf_free(&whole.log);
    buf_free(&in_chunks.log);
    for (KahaRecord damaged; kaha_next_damaged_add(&input, &damaged);)
        CHECK(damaged.destination.length && damaged.message_id.length);
    return whole.batches;
}
