/* The scan's replay and repair's merge are two separate readings of a journal. On an undamaged
 * store they must find the same pending messages, in the same order. */
#include "tests/unit/unit.h"

#include "actions/repair/merge.h"
#include "actions/repair/read_sources.h"
#include "probes/base/str.h"
#include "probes/kahadb/scan/store_scanner.h"
#include "tests/unit/journal_fixture.h"

enum { STEPS = 200, STEPS_PER_FILE = 25, BACKLOGS = 3, CONNECTIONS = 2 };

static const char *const NAMES[BACKLOGS] = {"queue://q", "c:one", "c:two"};

/* Writes only what a broker could: a transaction's id is used once, only a committed message is
 * acknowledged, and only a pending one is updated. */
typedef struct {
    Random random;
    int messages, transactions;
    Strings committed[2]; /* the ids on the queue, and on the topic */
    Strings acked;        /* on the queue, or deleted with it */
    struct {
        int number; /* 0 if the connection has no transaction */
        ARRAY(RecordSpec) adds;
    } open[CONNECTIONS];
} Generator;

static void commit_add(Generator *generator, const RecordSpec *add)
{
    *ARRAY_PUSH(test_arena(), generator->committed[add->topic != NULL]) = add->id;
}

static RecordSpec end_transaction(Generator *generator, size_t connection, KahaCommand command)
{
    RecordSpec end = {command, .transaction = generator->open[connection].number};
    FOR_EACH (const RecordSpec, add, generator->open[connection].adds)
        if (command == KAHA_COMMIT)
            commit_add(generator, add);
    generator->open[connection].adds.count = 0;
    generator->open[connection].number = 0;
    return end;
}

static RecordSpec next_record(Generator *generator)
{
    Random *random = &generator->random;
    size_t dice = random_below(random, 100), backlog = random_below(random, BACKLOGS),
           connection = random_below(random, CONNECTIONS);
    int *transaction = &generator->open[connection].number;
    if (dice < 12 && *transaction)
        return end_transaction(generator, connection, dice < 9 ? KAHA_COMMIT : KAHA_ROLLBACK);
    if (dice == 12) {
        for (size_t i = 0; i < CONNECTIONS; i++)
            end_transaction(generator, i, KAHA_ROLLBACK);
        return (RecordSpec){KAHA_TRACE, .payload = "LOADED today"};
    }
    RecordSpec spec = {.queue = backlog ? NULL : "q", .topic = backlog ? "t" : NULL};
    const char *key = backlog ? NAMES[backlog] : NULL;
    if (dice < 20 && backlog)
        return (RecordSpec){KAHA_SUBSCRIPTION, .topic = "t", .subscription = key,
                            .payload = dice < 19 ? "info" : NULL};
    if (dice < 20) {
        FOR_EACH (const char *, id, generator->committed[0])
            *ARRAY_PUSH(test_arena(), generator->acked) = *id;
        return (RecordSpec){KAHA_REMOVE_DESTINATION, .queue = "q"};
    }

    Strings ids = generator->committed[backlog != 0];
    if (dice < 60 && ids.count) {
        spec.id = ids.items[ids.count - 1 - random_below(random, ids.count < 8 ? ids.count : 8)];
        spec.command = dice < 54 || backlog ? KAHA_REMOVE : dice < 57 ? KAHA_UPDATE : KAHA_ADD;
        spec.subscription = key;
        if (spec.command == KAHA_UPDATE && strings_contain(generator->acked, spec.id))
            spec.command = KAHA_ADD;
        if (spec.command == KAHA_REMOVE && !backlog)
            *ARRAY_PUSH(test_arena(), generator->acked) = spec.id;
    } else {
        spec.id = arena_printf(test_arena(), "p:%d", ++generator->messages);
        spec.command = KAHA_ADD;
    }
    spec.payload = spec.id;
    if (spec.command != KAHA_UPDATE && random_below(random, 3) == 0)
        spec.transaction = *transaction = *transaction ? *transaction : ++generator->transactions;
    if (spec.command == KAHA_ADD && spec.transaction)
        *ARRAY_PUSH(test_arena(), generator->open[connection].adds) = spec;
    else if (spec.command == KAHA_ADD)
        commit_add(generator, &spec);
    return spec;
}

static const char *write_store(uint64_t seed)
{
    const char *directory = fixture_directory(arena_printf(test_arena(), "%d", (int)seed));
    Generator generator = {.random = {seed}};
    Buf file = {0};
    for (int step = 1; step <= STEPS; step++) {
        fixture_batch(&file, next_record(&generator));
        if (step % STEPS_PER_FILE == 0)
            fixture_finish(directory, step / STEPS_PER_FILE, &file);
    }
    return directory;
}

static bool append_id(void *text, const KahaRecord *record, Error *error)
{
    (void)error;
    buf_printf(text, "%.*s ", (int)record->message_id.length, record->message_id.data);
    return true;
}

static const char *scanned_ids(StoreScanner *scanner, const char *name)
{
    Buf text = {0};
    Number gone;
    assert_true(store_scanner_read_pending(scanner, name, append_id, &text, &gone, &(Error){0}));
    return buf_finish(&text, test_arena());
}

static const char *merged_ids(const MergeResult *merge, const char *name)
{
    Buf text = {0};
    FOR_EACH (const KeptMessage, message, merge->messages) {
        bool has =
            str_equal(repair_destination_address(test_arena(), message->ref->destination), name);
        FOR_EACH (RepairDurable *const, durable, message->pending_for)
            has |= str_equal((*durable)->key, name);
        if (has)
            buf_printf(&text, "%s ", ref_id(test_arena(), message->ref));
        assert_false(message->maybe_duplicate);
    }
    return buf_finish(&text, test_arena());
}

static void both_find_the_same_pending_messages(void **state)
{
    (void)state;
    KahaSource *source = kaha_source_local((KahaSourceOptions){0});
    size_t compared = 0;
    for (uint64_t seed = 1; seed <= 100; seed++) {
        Error error = {0};
        KahaStore store = {".", .path = write_store(seed)};
        StoreScanner *scanner =
            store_scanner_open(source, &store, (StoreScannerOptions){0}, &error);
        assert_non_null(scanner);
        RecordIndex *index = record_index_new();
        JournalDirectory directory = {source, 0, store.path, ".", IN_STORE, false};
        assert_true(repair_read_journals(index, directory, &error));
        MergeResult merge = merge_sources(index);
        for (size_t i = 0; i < BACKLOGS; i++)
            assert_string_equal(merged_ids(&merge, NAMES[i]), scanned_ids(scanner, NAMES[i]));
        assert_int_equal(merge.lost.at_most, 0);
        compared += merge.messages.count;
        record_index_free(index);
        store_scanner_free(scanner);
    }
    assert_true(compared > 2000);
    kaha_source_free(source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_find_the_same_pending_messages),
    };
    return cmocka_run_group_tests(tests, fixture_begin, fixture_end);
}
