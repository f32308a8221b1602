/* The oracle is a small broker of the test's own, which shares no code with the product's
 * replay. */
#include "tests/unit/unit.h"

#include "probes/kahadb/format/journal_reader.h"
#include "probes/kahadb/scan/corrections.h"
#include "tests/unit/journal_fixture.h"

enum { BACKLOGS = 4, MOST_PENDING = 26, FILES = 6 };

static const char *const KEYS[BACKLOGS] = {NULL, "c:1", "c:2", "c:3"}; /* the first is the queue */

/* A message's id is one letter, and a backlog is a string of them. */
typedef struct {
    bool subscribed[BACKLOGS];
    char backlogs[BACKLOGS][MOST_PENDING + 1];
} TestBroker;

static void add_message(TestBroker *broker, bool to_topic, char id)
{
    for (size_t i = to_topic; i < (to_topic ? BACKLOGS : 1); i++)
        if (strchr(broker->backlogs[i], id))
            return;
    for (size_t i = to_topic; i < (to_topic ? BACKLOGS : 1); i++)
        if (!i || broker->subscribed[i])
            strncat(broker->backlogs[i], (char[]){id, 0}, 2);
}

static void play(TestBroker *broker, const KahaRecord *record)
{
    size_t owner = record->subscription.data ? (size_t)(record->subscription.data[2] - '0') : 0;
    char *backlog = broker->backlogs[owner];
    char *found = record->message_id.data ? strchr(backlog, *record->message_id.data) : NULL;
    if (record->command == KAHA_ADD)
        add_message(broker, record->destination_type == KAHA_TOPIC, (char)*record->payload.data);
    if (record->command == KAHA_REMOVE && found)
        memmove(found, found + 1, strlen(found));
    if (record->command == KAHA_SUBSCRIPTION)
        broker->subscribed[owner] = record->payload.data != NULL;
    if (record->command == KAHA_REMOVE_DESTINATION ||
        (record->command == KAHA_SUBSCRIPTION && !record->payload.data))
        *backlog = '\0';
}

static void play_batches(TestBroker *broker, ByteSpan batches)
{
    while (batches.length > KAHA_MARKER_BYTES) {
        bytes_take(&batches, KAHA_MAGIC_BYTES);
        size_t length = kaha_take_uint(&batches, 4);
        bytes_take(&batches, 8);
        KahaRecord record;
        for (ByteSpan rest = bytes_take(&batches, length); rest.length; play(broker, &record))
            assert_true(kaha_next_record(&rest, &record));
    }
}

static RecordSpec random_record(Random *random)
{
    size_t owner = random_below(random, BACKLOGS), kind = random_below(random, 20);
    const char *id = arena_printf(test_arena(), "%c", (int)('a' + random_below(random, 12)));
    RecordSpec spec = {.queue = owner ? NULL : "q", .topic = owner ? "t" : NULL};
    if (kind < 10) {
        spec.command = KAHA_ADD;
        spec.id = spec.payload = id;
        return spec;
    }
    spec.command = kind < 16 ? KAHA_REMOVE : owner ? KAHA_SUBSCRIPTION : KAHA_REMOVE_DESTINATION;
    spec.subscription = KEYS[owner];
    spec.id = kind < 16 ? id : NULL;
    spec.payload = spec.command == KAHA_SUBSCRIPTION && kind < 19 ? "info" : NULL;
    return spec;
}

typedef struct {
    const char *directory;
    TestBroker served, replayed;
} History;

/* Some files are compaction files that a broker has appended to, which a replay skips. */
static void write_history(History *history, Random *random)
{
    for (int id = 1; id <= FILES; id++) {
        Buf file = {0};
        bool skipped = id > 1 && !random_below(random, 3);
        if (skipped)
            fixture_batch(&file, (RecordSpec){KAHA_REWRITTEN, .rewritten_from = id - 1});
        fixture_batch(&file, (RecordSpec){KAHA_TRACE, .payload = "LOADED today"});
        for (size_t left = random_below(random, 25); left; left--)
            fixture_batch(&file, random_record(random));
        play_batches(&history->served, bytes_of(&file));
        if (!skipped)
            play_batches(&history->replayed, bytes_of(&file));
        fixture_finish(history->directory, id, &file);
    }
}

/* A broker that does not skip those files must reach the same result. */
static bool add_file(void *context, Number id, const Buf *bytes, Error *error)
{
    (void)error;
    History *history = context;
    play_batches(&history->replayed, bytes_of(bytes));
    play_batches(&history->served, bytes_of(bytes));
    fixture_write(history->directory, (int)id, bytes->data, bytes->length);
    return true;
}

static bool are_alike(const TestBroker *a, const TestBroker *b)
{
    for (size_t i = 0; i < BACKLOGS; i++)
        if (a->subscribed[i] != b->subscribed[i] || strcmp(a->backlogs[i], b->backlogs[i]) != 0)
            return false;
    return true;
}

static void a_corrected_replay_ends_as_the_store_stood(void **state)
{
    (void)state;
    Random random = {12};
    KahaSource *source = kaha_source_local((KahaSourceOptions){0});
    int needed = 0;
    for (int round = 0; round < 300; round++) {
        History history = {.directory = fixture_directory(arena_printf(test_arena(), "%d", round))};
        write_history(&history, &random);
        TestBroker before = history.served;
        bool differed = !are_alike(&before, &history.replayed);
        KahaStore store = {".", .path = history.directory};
        Error error = {0};
        Corrections made;
        Number plain, corrected;
        StoreScanner *scanner =
            store_scanner_open(source, &store, (StoreScannerOptions){0}, &error);
        assert_true(corrections_replay_checksum(scanner, &plain, &error));
        assert_true(corrections_make(scanner, true, (CorrectionSink){add_file, &history},
                                     test_arena(), &made, &error));
        store_scanner_free(scanner);
        assert_true(are_alike(&before, &history.replayed) && are_alike(&before, &history.served));
        assert_true(!made.uncorrected.count && (made.corrected.count || !differed));
        assert_int_equal(plain != made.checksum, differed);

        scanner = store_scanner_open(source, &store, (StoreScannerOptions){0}, &error);
        assert_true(corrections_replay_checksum(scanner, &corrected, &error));
        assert_int_equal(corrected, made.checksum);
        assert_true(
            corrections_make(scanner, true, (CorrectionSink){0}, test_arena(), &made, &error));
        assert_int_equal(made.bytes, 0);
        store_scanner_free(scanner);
        needed += differed;
    }
    assert_in_range(needed, 100, 290);
    kaha_source_free(source);
}

static Corrections correct(History *history)
{
    KahaSource *source = kaha_source_local((KahaSourceOptions){0});
    Error error = {0};
    Corrections made;
    StoreScanner *scanner = store_scanner_open(
        source, &(KahaStore){".", .path = history->directory}, (StoreScannerOptions){0}, &error);
    assert_true(corrections_make(scanner, true, (CorrectionSink){add_file, history}, test_arena(),
                                 &made, &error));
    store_scanner_free(scanner);
    kaha_source_free(source);
    return made;
}

static void a_prepared_transaction_in_a_skipped_file_is_named(void **state)
{
    (void)state;
    const char *directory = fixture_directory("prepared");
    Buf file = {0};
    fixture_batch(&file, (RecordSpec){KAHA_ADD, "q", .id = "a", .payload = "a"});
    fixture_finish(directory, 1, &file);
    fixture_batch(&file, (RecordSpec){KAHA_REWRITTEN, .rewritten_from = 1});
    fixture_batch(&file, (RecordSpec){KAHA_TRACE, .payload = "LOADED today"});
    fixture_batch(&file, (RecordSpec){KAHA_ADD, "q", .id = "b", .payload = "b", .transaction = 7});
    fixture_batch(&file, (RecordSpec){KAHA_PREPARE, .transaction = 7});
    fixture_finish(directory, 2, &file);
    Corrections made = correct(&(History){.directory = directory});
    assert_int_equal(made.uncorrected.count, 1);
    assert_non_null(strstr(made.uncorrected.items[0], "TX:link:7 is prepared, and would be lost"));
}

static void nothing_is_added_after_a_half_written_batch(void **state)
{
    (void)state;
    History history = {.directory = fixture_directory("crashed")};
    Buf file = {0};
    fixture_batch(&file, (RecordSpec){KAHA_ADD, "q", .id = "a", .payload = "a"});
    fixture_finish(history.directory, 1, &file);
    fixture_batch(&file, (RecordSpec){KAHA_REWRITTEN, .rewritten_from = 1});
    fixture_batch(&file, (RecordSpec){KAHA_TRACE, .payload = "LOADED today"});
    fixture_batch(&file, (RecordSpec){KAHA_ADD, "q", .id = "b", .payload = "b"});
    fixture_batch(&file, (RecordSpec){KAHA_ADD, "q", .id = "c", .payload = "c"});
    fixture_write(history.directory, 2, file.data, file.length - 4);
    buf_free(&file);
    Corrections made = correct(&history);
    assert_true(!made.last_file && !made.corrected.count && made.uncorrected.count == 1);
    assert_non_null(strstr(made.uncorrected.items[0], "queue://q would lose 1 message"));
}

static void a_compaction_file_that_a_replay_cannot_skip_is_a_problem(void **state)
{
    (void)state;
    enum { LIMIT = 4096 };
    KahaSource *source = kaha_source_local((KahaSourceOptions){0});
    for (size_t over = 11; over <= 12; over++) {
        const char *directory = fixture_directory(arena_printf(test_arena(), "over-%zu", over));
        for (int id = 1; id <= 2; id++) {
            Buf file = {0};
            if (id == 2)
                fixture_batch(&file, (RecordSpec){KAHA_REWRITTEN, .rewritten_from = 1});
            fixture_batch(&file, (RecordSpec){KAHA_TRACE, .payload = "LOADED today"});
            buf_add_text(&file, KAHA_END_MARKER);
            while (file.length < LIMIT + (id == 2 ? over : 0))
                buf_add(&file, "", 1);
            fixture_write(directory, id, file.data, file.length);
            buf_free(&file);
        }
        StoreScanner *scanner = store_scanner_open(source, &(KahaStore){".", .path = directory},
                                                   (StoreScannerOptions){0}, &(Error){0});
        assert_int_equal(store_scanner_result(scanner)->rebuild_problem != NULL, over == 12);
        store_scanner_free(scanner);
    }
    kaha_source_free(source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_corrected_replay_ends_as_the_store_stood),
        cmocka_unit_test(a_prepared_transaction_in_a_skipped_file_is_named),
        cmocka_unit_test(nothing_is_added_after_a_half_written_batch),
        cmocka_unit_test(a_compaction_file_that_a_replay_cannot_skip_is_a_problem),
    };
    return cmocka_run_group_tests(tests, fixture_begin, fixture_end);
}
