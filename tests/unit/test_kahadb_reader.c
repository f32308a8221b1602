#include "tests/unit/unit.h"

#include <stdlib.h>

#include "probes/kahadb/scan/file_summary.h"
#include "tests/unit/journal_fixture.h"

enum { BATCHES = 8, PADDING = 200 };

typedef struct {
    Buf bytes;
    size_t starts[BATCHES + 1]; /* the last entry is the end of the last batch */
} Sample;

typedef struct {
    size_t batches, records, flaws;
    Flaw flaw; /* the last one reported */
    bool has_end_marker;
    const Buf *grown; /* replaces the file once the first batch has been read */
} Counts;

static Sample sample_of(Random *random, size_t longest)
{
    Sample sample = {0};
    for (size_t i = 0; i < BATCHES; i++) {
        size_t length = 1 + random_below(random, longest);
        fixture_batch(
            &sample.bytes,
            (RecordSpec){KAHA_ADD, "q", .id = "ID:1", .transaction = (int)i % 2,
                         .payload = memset(arena_alloc(test_arena(), length + 1, 1), 'x', length)});
        sample.starts[i + 1] = sample.bytes.length;
    }
    buf_add_text(&sample.bytes, KAHA_END_MARKER);
    return sample;
}

static void preallocate(Buf *bytes)
{
    buf_add(bytes, (char[PADDING]){0}, PADDING);
    buf_add_text(bytes, KAHA_END_MARKER);
}

static bool count_batch(void *context, const KahaBatch *batch, Error *error)
{
    (void)error;
    Counts *counts = context;
    if (!counts->batches++ && counts->grown)
        fixture_write(fixture_directory("reader"), 1, counts->grown->data, counts->grown->length);
    KahaRecord record;
    for (ByteSpan rest = batch->records; rest.length;)
        counts->records += kaha_next_record(&rest, &record);
    return true;
}

static void count_flaw(void *context, FlawKind kind, Number offset, Number length)
{
    Counts *counts = context;
    counts->flaws++;
    counts->flaw = (Flaw){kind, .offset = offset, .length = length};
}

static Counts read_file_while(const char *bytes, size_t length, const Buf *grown)
{
    fixture_write(fixture_directory("reader"), 1, bytes, length);
    KahaFile file = {1, fixture_path(fixture_directory("reader"), 1), (Number)length,
                     .allocated_bytes = (Number)length};
    KahaSource *source = kaha_source_local((KahaSourceOptions){0});
    Counts counts = {.grown = grown};
    Error error = {0};
    assert_true(kaha_read_journal(
        source, &file, (JournalVisitor){count_batch, count_flaw, &counts, .read_holes = false},
        &counts.has_end_marker, &error));
    kaha_source_free(source);
    return counts;
}

static Counts read_file(const Buf *bytes)
{
    return read_file_while(bytes->data, bytes->length, NULL);
}

static size_t batches_within(const Sample *sample, size_t length)
{
    size_t whole = 0;
    while (whole < BATCHES && sample->starts[whole + 1] <= length)
        whole++;
    return whole;
}

static void an_intact_file_has_no_flaw_whatever_the_size_of_its_batches(void **state)
{
    (void)state;
    Random random = {1};
    for (size_t bits = 4; bits <= 20; bits++) {
        Sample sample = sample_of(&random, (size_t)1 << bits);
        if (random_below(&random, 2))
            preallocate(&sample.bytes);
        Counts counts = read_file(&sample.bytes);
        assert_true(counts.records == BATCHES && !counts.flaws && counts.has_end_marker);
        buf_free(&sample.bytes);
    }
}

static void a_cut_anywhere_leaves_the_batches_before_it_and_a_tail(void **state)
{
    (void)state;
    Sample sample = sample_of(&(Random){2}, 60);
    for (size_t length = 0; length < sample.bytes.length; length++) {
        Counts counts = read_file_while(sample.bytes.data, length, NULL);
        size_t whole = batches_within(&sample, length);
        assert_int_equal(counts.batches, whole);
        assert_false(counts.has_end_marker);
        assert_int_equal(counts.flaws, length > sample.starts[whole]);
        assert_true(!counts.flaws || (counts.flaw.kind == FLAW_TAIL &&
                                      counts.flaw.offset == (Number)sample.starts[whole]));
    }
    buf_free(&sample.bytes);
}

static void a_write_that_stops_anywhere_in_a_preallocated_file_is_a_tail(void **state)
{
    (void)state;
    Sample sample = sample_of(&(Random){3}, 60);
    preallocate(&sample.bytes);
    size_t last = sample.starts[BATCHES - 1], end = sample.starts[BATCHES];
    memset(sample.bytes.data + end, 0, KAHA_MARKER_BYTES);
    while (--end >= last + KAHA_MARKER_BYTES) {
        sample.bytes.data[end] = 0;
        Counts counts = read_file(&sample.bytes);
        assert_true(counts.batches == BATCHES - 1 && counts.flaws == 1 &&
                    counts.flaw.kind == FLAW_TAIL);
    }
    buf_free(&sample.bytes);
}

static void any_altered_byte_costs_its_own_batch_and_no_other(void **state)
{
    (void)state;
    Random random = {4};
    for (int padded = 0; padded < 2; padded++) {
        Sample sample = sample_of(&random, 60);
        if (padded)
            preallocate(&sample.bytes);
        for (size_t at = 0; at < sample.starts[BATCHES]; at++) {
            char before = sample.bytes.data[at];
            sample.bytes.data[at] = (char)(before + 1 + (int)random_below(&random, 255));
            Counts counts = read_file(&sample.bytes);
            assert_true(counts.batches == BATCHES - 1 && counts.flaws == 1);
            assert_in_range(counts.flaw.kind, FLAW_CHECKSUM, FLAW_OVERWRITTEN);
            assert_int_equal(counts.flaw.offset, sample.starts[batches_within(&sample, at)]);
            assert_true(counts.flaw.offset + counts.flaw.length > (Number)at);
            sample.bytes.data[at] = before;
        }
        buf_free(&sample.bytes);
    }
}

static void the_batches_behind_a_second_writers_end_marker_are_found(void **state)
{
    (void)state;
    Sample sample = sample_of(&(Random){5}, 60);
    Buf other = {0};
    fixture_batch(&other, (RecordSpec){KAHA_TRACE, .payload = "x"});
    buf_add_text(&other, KAHA_END_MARKER);
    memcpy(sample.bytes.data + sample.starts[3], other.data, other.length);
    Counts counts = read_file(&sample.bytes);
    assert_true(counts.batches == BATCHES && counts.flaws == 1 &&
                counts.flaw.kind == FLAW_OVERWRITTEN);
    buf_free(&other);
    buf_free(&sample.bytes);
}

static void reading_holes_finds_a_batch_beyond_one(void **state)
{
    (void)state;
    enum { HOLE = 4 * 1024 * 1024 };
    Sample sample = sample_of(&(Random){9}, 100), far = sample_of(&(Random){10}, 100);
    Number allocated = (Number)(sample.bytes.length + far.bytes.length);
    buf_add(&sample.bytes, arena_alloc(test_arena(), HOLE, 1), HOLE);
    buf_add(&sample.bytes, far.bytes.data, far.bytes.length);
    fixture_write(fixture_directory("reader"), 1, sample.bytes.data, sample.bytes.length);
    KahaFile file = {1, fixture_path(fixture_directory("reader"), 1), (Number)sample.bytes.length,
                     .allocated_bytes = allocated};
    KahaSource *source = kaha_source_local((KahaSourceOptions){0});
    for (size_t read_holes = 0; read_holes <= 1; read_holes++) {
        Counts counts = {0};
        JournalVisitor visitor = {count_batch, count_flaw, &counts, .read_holes = read_holes};
        assert_true(kaha_read_journal(source, &file, visitor, &counts.has_end_marker, &(Error){0}));
        assert_int_equal(counts.batches, BATCHES * (1 + read_holes));
    }
    kaha_source_free(source);
    buf_free(&sample.bytes);
    buf_free(&far.bytes);
}

static void a_broker_that_appends_between_two_reads_causes_no_flaw(void **state)
{
    (void)state;
    Sample sample = sample_of(&(Random){6}, 200000);
    char *early = xcalloc(sample.bytes.length, 1);
    memcpy(early, sample.bytes.data, sample.starts[1]);
    memcpy(early + sample.starts[1], KAHA_END_MARKER, sizeof KAHA_END_MARKER);
    Counts counts = read_file_while(early, sample.bytes.length, &sample.bytes);
    assert_true(counts.batches == BATCHES && !counts.flaws);
    free(early);
    buf_free(&sample.bytes);
}

/* Each header claims the rest of the file for one record, so trying them all would take hours. */
static void a_file_of_false_headers_is_one_damaged_range(void **state)
{
    (void)state;
    enum { HEADER = KAHA_BATCH_HEADER_BYTES + 10, LENGTH = HEADER * 200000 };
    Buf bytes = {0};
    while (bytes.length < LENGTH) {
        uint32_t size = (uint32_t)(LENGTH - bytes.length - KAHA_BATCH_HEADER_BYTES),
                 body = size - 10;
        buf_add(&bytes, KAHA_BATCH_MAGIC, KAHA_MAGIC_BYTES);
        for (size_t i = 0; i < 4; i++)
            bytes_add_u32(&bytes, (uint32_t[]){size, 1, 1, size}[i]);
        buf_add(&bytes,
                (uint8_t[]){1, 1, (uint8_t)(body | 0x80), (uint8_t)(body >> 7 | 0x80),
                            (uint8_t)(body >> 14 | 0x80), (uint8_t)(body >> 21)},
                6);
    }
    Counts counts = read_file(&bytes);
    assert_true(!counts.batches && counts.flaws == 1);
    buf_free(&bytes);
}

static void any_bytes_decode_to_slices_of_themselves_or_not_at_all(void **state)
{
    (void)state;
    Random random = {7};
    size_t decoded = 0;
    for (int round = 0; round < 20000; round++) {
        Buf batch = {0};
        fixture_batch(&batch, (RecordSpec){(KahaCommand)random_below(&random, 18), "q",
                                           .id = "ID:1", .payload = "x", .subscription = "a:b",
                                           .transaction = 3, .spans_stores = round % 2});
        batch.data[KAHA_BATCH_HEADER_BYTES +
                   random_below(&random, batch.length - KAHA_BATCH_HEADER_BYTES)] =
            (char)random_next(&random);
        ByteSpan rest = bytes_of(&batch);
        bytes_take(&rest, KAHA_BATCH_HEADER_BYTES);
        KahaRecord record;
        decoded += kaha_next_record(&rest, &record);
        ByteSpan parts[] = {record.destination, record.message_id, record.payload,
                            record.subscription, record.transaction.key};
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            assert_true(!parts[i].data || (parts[i].data > record.whole.data &&
                                           parts[i].data + parts[i].length <=
                                               record.whole.data + record.whole.length));
        buf_free(&batch);
    }
    assert_in_range(decoded, 1000, 19000);
}

/* A source whose files are all zeros. It fails the test if a prefetch is not the next read. */
enum { ZEROS_CHUNK = 4096, ZEROS_BYTES = 3 * ZEROS_CHUNK };

static void note_prefetch(void *prefetched, FileRange range)
{
    *(FileRange *)prefetched = range;
}

static bool read_prefetched(void *self, FileRange range, Buf *bytes, Error *error)
{
    (void)error;
    const FileRange *prefetched = self;
    if (range.offset) {
        assert_int_equal(range.offset, prefetched->offset);
        assert_int_equal(range.length, prefetched->length);
    }
    buf_add(bytes, (char[ZEROS_CHUNK]){0}, ZEROS_CHUNK);
    return true;
}

static void the_last_chunk_of_a_file_is_fetched_once(void **state)
{
    (void)state;
    static const SourceOps ZEROS = {ZEROS_CHUNK, .read = read_prefetched, .prefetch = note_prefetch,
                                    .free = free};
    KahaSource *source =
        kaha_source_new(&ZEROS, xcalloc(1, sizeof(FileRange)), (KahaSourceOptions){0});
    KahaFile file = {1, "db-1.log", ZEROS_BYTES, .allocated_bytes = ZEROS_BYTES};
    bool has_end_marker;
    assert_true(kaha_read_journal(source, &file, (JournalVisitor){.batch = count_batch},
                                  &has_end_marker, &(Error){0}));
    assert_int_equal(kaha_bytes_read(source), ZEROS_BYTES);
    kaha_source_free(source);
}

static void an_overwrite_shows_after_any_number_of_other_flaws(void **state)
{
    (void)state;
    Buf bytes = {0};
    for (int i = 0; i < 1200; i++) {
        fixture_batch(&bytes, (RecordSpec){KAHA_ADD, "q", .id = "ID:1", .payload = "x"});
        buf_add_text(&bytes, i == 1100 ? KAHA_END_MARKER : "not a batch");
    }
    const char *directory = fixture_directory("flaws");
    fixture_finish(directory, 1, &bytes);
    KahaSource *source = kaha_source_local((KahaSourceOptions){0});
    KahaFiles files;
    FileSummary summary = {0};
    assert_true(kaha_list_files(source, test_arena(), directory, &files, &(Error){0}));
    assert_true(file_summary_read(source, files.items, NULL, &summary, &(Error){0}));
    const FlawSummary *flaws = SUMMARY_ITEMS(&summary, SUMMARY_FLAWS, FlawSummary);
    assert_int_equal(flaws[0].kind, FLAW_UNREADABLE);
    assert_int_equal(flaws[SUMMARY_COUNT(&summary, SUMMARY_FLAWS, FlawSummary) - 1].kind,
                     FLAW_OVERWRITTEN);
    file_summary_free(&summary);
    kaha_source_free(source);
    buf_free(&bytes);
}

/* {2: {1, 2}}, as Java writes it. */
static const char ACK_MAP[] =
    "\xac\xed\0\5sr\0\x11java.util.HashMap\5\7\xda\xc1\xc3\x16`"
    "\xd1\3\0\2F\0\nloadFactorI\0\tthresholdxp"
    "?@\0\0\0\0\0\x0cw\x08\0\0\0\x10\0\0\0\1"
    "sr\0\x11java.lang.Integer\x12\xe2\xa0\xa4\xf7\x81\x87"
    "8\2\0\1I\0\5value"
    "xr\0\x10java.lang.Number\x86\xac\x95\x1d\x0b\x94\xe0\x8b\2\0\0xp\0\0\0\2"
    "sr\0\x11java.util.HashSet\xba"
    "D\x85\x95\x96\xb8\xb7"
    "4\3\0\0xpw\x0c\0\0\0\x10?@\0\0\0\0\0\2"
    "sq\0~\0\2\0\0\0\1q\0~\0\4xx";

static void an_ack_map_is_read_whole_or_refused(void **state)
{
    (void)state;
    Buf links = {0};
    uint8_t bytes[sizeof ACK_MAP - 1];
    memcpy(bytes, ACK_MAP, sizeof bytes);
    assert_true(ack_map_read((ByteSpan){bytes, sizeof bytes}, &links));
    assert_int_equal(links.length, 3 * sizeof(AckLink));
    assert_memory_equal(links.data, ((AckLink[]){{2, 2}, {2, 1}, {2, 2}}), links.length);
    for (size_t at = 0; at < sizeof bytes; at++) {
        assert_false(ack_map_read((ByteSpan){bytes, at}, &links));
        buf_clear(&links);
        bytes[at] ^= 0xff;
        ack_map_read((ByteSpan){bytes, sizeof bytes}, &links);
        assert_true(links.length < 8 * sizeof(AckLink));
        bytes[at] ^= 0xff;
    }
    buf_free(&links);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_intact_file_has_no_flaw_whatever_the_size_of_its_batches),
        cmocka_unit_test(a_cut_anywhere_leaves_the_batches_before_it_and_a_tail),
        cmocka_unit_test(a_write_that_stops_anywhere_in_a_preallocated_file_is_a_tail),
        cmocka_unit_test(any_altered_byte_costs_its_own_batch_and_no_other),
        cmocka_unit_test(the_batches_behind_a_second_writers_end_marker_are_found),
        cmocka_unit_test(reading_holes_finds_a_batch_beyond_one),
        cmocka_unit_test(a_broker_that_appends_between_two_reads_causes_no_flaw),
        cmocka_unit_test(a_file_of_false_headers_is_one_damaged_range),
        cmocka_unit_test(any_bytes_decode_to_slices_of_themselves_or_not_at_all),
        cmocka_unit_test(the_last_chunk_of_a_file_is_fetched_once),
        cmocka_unit_test(an_overwrite_shows_after_any_number_of_other_flaws),
        cmocka_unit_test(an_ack_map_is_read_whole_or_refused),
    };
    return cmocka_run_group_tests(tests, fixture_begin, fixture_end);
}
