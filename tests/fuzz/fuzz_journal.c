/* A journal file: its batches, its flaws and its records. */
#include "probes/kahadb/format/ack_map.h"
#include "probes/kahadb/format/damaged_records.h"
#include "probes/kahadb/format/journal_reader.h"
#include "probes/kahadb/format/writer.h"
#include "tests/fuzz/memory_store.h"

typedef struct {
    ByteSpan file;
    Number reached, batches;
    Buf diary; /* of what was found where */
} Walked;

static void note(Walked *walked, int kind, Number offset, Number length)
{
    CHECK(offset >= walked->reached && length > 0);
    walked->reached = offset + length;
    CHECK(walked->reached <= (Number)walked->file.length);
    buf_add(&walked->diary, (Number[]){kind, offset, length}, 3 * sizeof(Number));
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
    Walked *walked = context;
    note(walked, -1, batch->offset, (Number)batch->whole.length);
    CHECK(fuzz_same(batch->whole,
                    (ByteSpan){walked->file.data + batch->offset, batch->whole.length}));
    KahaRecord record;
    for (ByteSpan rest = batch->records; rest.length;)
        if (kaha_next_record(&rest, &record))
            check_record(&record);
    return ++walked->batches;
}

static void on_flaw(void *context, FlawKind kind, Number offset, Number length)
{
    note(context, (int)kind, offset, length);
}

static Walked walk(Parts files, size_t chunk)
{
    Walked walked = {.file = files.items->bytes};
    Number size = (Number)walked.file.length;
    KahaFile file = {1, files.items->name, .bytes = size, .allocated_bytes = size};
    KahaSource *source = memory_store_source(&files, chunk);
    bool has_end_marker = false;
    CHECK(kaha_read_journal(source, &file, (JournalVisitor){on_batch, on_flaw, .context = &walked},
                            &has_end_marker, &(Error){0}));
    kaha_source_free(source);
    return walked;
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    Parts files = memory_store_files(arena);
    if (!files.count)
        return false;
    Walked whole = walk(files, 1 << 20), piecemeal = walk(files, 251);
    CHECK(fuzz_same(bytes_of(&whole.diary), bytes_of(&piecemeal.diary)));
    buf_free(&whole.diary);
    buf_free(&piecemeal.diary);
    for (KahaRecord torn; kaha_next_damaged_add(&input, &torn);)
        CHECK(torn.destination.length && torn.message_id.length);
    return whole.batches;
}
