#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "probes/kahadb/scan/durable_backlog.h"
#include "tests/unit/journal_fixture.h"

#define ADD(name, text) ((RecordSpec){KAHA_ADD, name, .id = (text), .payload = (text)})
#define ACK(name, text) ((RecordSpec){KAHA_REMOVE, name, .id = (text)})
#define BROKER_START ((RecordSpec){KAHA_TRACE, .payload = "LOADED today"})
#define PUT_FILE(directory, id, ...)                     \
    put_file(directory, id, (RecordSpec[]){__VA_ARGS__}, \
             sizeof((RecordSpec[]){__VA_ARGS__}) / sizeof(RecordSpec))

static KahaSource *source;
static StoreScanner *scanner; /* of the latest scan */

static void put_file(const char *directory, int id, const RecordSpec *specs, size_t count)
{
    Buf file = {0};
    for (size_t i = 0; i < count; i++)
        fixture_batch(&file, specs[i]);
    fixture_finish(directory, id, &file);
}

static const StoreScan *scan_with(const char *directory, KahaSourceOptions options, Error *error)
{
    store_scanner_free(scanner);
    kaha_source_free(source);
    source = kaha_source_local(options);
    KahaStores stores;
    assert_true(kaha_find_stores(source, test_arena(), directory, &stores, error));
    scanner = store_scanner_open(source, stores.items, (StoreScannerOptions){0}, error);
    return scanner ? store_scanner_result(scanner) : NULL;
}

static const StoreScan *scan(const char *directory)
{
    const StoreScan *result = scan_with(directory, (KahaSourceOptions){0}, &(Error){0});
    assert_non_null(result);
    return result;
}

static bool collect(void *text, const KahaRecord *record, Error *error)
{
    (void)error;
    buf_printf(text, "%.*s ", (int)record->payload.length, record->payload.data);
    return true;
}

static const char *pending(const char *target)
{
    Buf text = {0};
    Number gone = 0;
    assert_true(store_scanner_read_pending(scanner, target, collect, &text, &gone, &(Error){0}));
    if (gone)
        buf_printf(&text, "(%d gone)", (int)gone);
    return buf_finish(&text, test_arena());
}

/* A plain model of one queue and two subscriptions. */
enum { STEPS = 150, BACKLOGS = 3, TRANSACTIONS = 3 };
static const char *const BACKLOG_NAMES[BACKLOGS] = {"queue://q", "c:one", "c:two"};

typedef struct {
    bool subscribed[BACKLOGS];
    Strings pending[BACKLOGS];
    ARRAY(RecordSpec) open[TRANSACTIONS + 1];
} Model;

static void model_apply(Model *model, const RecordSpec *spec)
{
    for (size_t owner = 0; owner < BACKLOGS; owner++) {
        Strings *list = &model->pending[owner], kept = {0};
        if (owner ? !spec->topic || !model->subscribed[owner] : !spec->queue)
            continue;
        if (spec->command == KAHA_ADD)
            *ARRAY_PUSH(test_arena(), *list) = spec->id;
        if (spec->command != KAHA_REMOVE || (owner && spec->subscription != BACKLOG_NAMES[owner]))
            continue;
        FOR_EACH (const char *, id, *list)
            if (strcmp(*id, spec->id) != 0)
                *ARRAY_PUSH(test_arena(), kept) = *id;
        *list = kept;
    }
}

static void model_play(Model *model, const RecordSpec *spec)
{
    size_t owner = spec->subscription == BACKLOG_NAMES[1] ? 1 : spec->subscription ? 2 : 0;
    if (spec->command == KAHA_COMMIT)
        FOR_EACH (const RecordSpec, operation, model->open[spec->transaction])
            model_apply(model, operation);
    if (spec->command == KAHA_COMMIT || spec->command == KAHA_ROLLBACK)
        model->open[spec->transaction].count = 0;
    else if (spec->command == KAHA_TRACE)
        memset(model->open, 0, sizeof model->open);
    else if (spec->transaction)
        *ARRAY_PUSH(test_arena(), model->open[spec->transaction]) = *spec;
    else if (spec->id)
        model_apply(model, spec);
    else if (!(model->subscribed[owner] = spec->payload != NULL))
        model->pending[owner].count = 0;
}

static RecordSpec random_record(Random *random, size_t step)
{
    size_t dice = random_below(random, 100), owner = random_below(random, BACKLOGS);
    int transaction = (int)random_below(random, TRANSACTIONS) + 1;
    RecordSpec spec = {.queue = owner ? NULL : "q", .topic = owner ? "t" : NULL};
    if (dice < 80) {
        spec.command = dice < 40 ? KAHA_ADD : KAHA_REMOVE;
        spec.id = spec.payload =
            arena_printf(test_arena(), "m%zu", dice < 40 ? step : step - random_below(random, 12));
        spec.transaction = dice % 3 ? 0 : transaction;
    } else if (dice < 90) {
        return dice == 80 ? BROKER_START
                          : (RecordSpec){dice < 88 ? KAHA_COMMIT : KAHA_ROLLBACK,
                                         .transaction = transaction};
    } else {
        spec.command = owner ? KAHA_SUBSCRIPTION : KAHA_REMOVE_DESTINATION;
        spec.payload = owner && dice < 98 ? "info" : NULL;
    }
    spec.subscription = owner && spec.command != KAHA_ADD ? BACKLOG_NAMES[owner] : NULL;
    return spec;
}

static void random_histories_leave_what_a_plain_model_does(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 60; seed++) {
        const char *directory =
            fixture_directory(arena_printf(test_arena(), "random-%d", (int)seed));
        Random random = {seed};
        Model model = {0};
        Buf file = {0};
        for (size_t step = 1; step <= STEPS; step++) {
            RecordSpec spec = random_record(&random, step);
            model_play(&model, &spec);
            fixture_batch(&file, spec);
            if (step % 15 == 0)
                fixture_finish(directory, (int)step / 15, &file);
        }
        const StoreScan *result = scan(directory);
        assert_true(!result->damage.count && !result->rebuild_changes.count);
        for (size_t owner = 0; owner < BACKLOGS; owner++) {
            const ScannedDestination *target = scan_destination(result, BACKLOG_NAMES[owner]);
            Buf expected = {0};
            FOR_EACH (const char *, id, model.pending[owner])
                buf_printf(&expected, "%s ", *id);
            assert_string_equal(pending(BACKLOG_NAMES[owner]), buf_finish(&expected, test_arena()));
            assert_int_equal(target ? target->pending : 0, model.pending[owner].count);
            PurgeForecast forecast = store_scanner_forecast(
                scanner, test_arena(), (PurgeScope){.target = BACKLOG_NAMES[owner]});
            assert_int_equal(forecast.files.count, target ? target->frees_files : 0);
        }
    }
}

/* Files are appended to one step at a time, and the subscription is followed now and then. */
static void a_followed_subscription_gives_its_backlog_at_its_removal(void **state)
{
    (void)state;
    const RecordSpec subscription = {KAHA_SUBSCRIPTION, .topic = "t",
                                     .subscription = BACKLOG_NAMES[1]};
    for (uint64_t seed = 1; seed <= 25; seed++) {
        const char *directory =
            fixture_directory(arena_printf(test_arena(), "followed-%d", (int)seed));
        Random random = {seed};
        Model model = {0};
        Buf file = {0}, given = {0}, expected = {0};
        DurableBacklog *backlog = NULL;
        size_t scanned = 10 + random_below(&random, 30), removed = 50 + random_below(&random, 30);
        for (size_t step = 1; step <= 90; step++) {
            RecordSpec spec = random_record(&random, step);
            bool own = spec.subscription == BACKLOG_NAMES[1];
            if (step == 1 || step == removed) {
                spec = subscription;
                spec.payload = step == 1 ? "info" : NULL;
            } else if (own &&
                       (spec.command == KAHA_SUBSCRIPTION || spec.transaction || step > removed)) {
                spec = ADD("q", arena_printf(test_arena(), "m%zu", step));
            } else if (spec.command == KAHA_TRACE) {
                spec = (RecordSpec){KAHA_ROLLBACK, .transaction = 1};
            }
            for (size_t i = 0; step == removed && i < model.pending[1].count; i++)
                buf_printf(&expected, "%s ", model.pending[1].items[i]);
            model_play(&model, &spec);
            fixture_batch(&file, spec);
            fixture_write(directory, (int)(step + 14) / 15, file.data, file.length);
            if (step % 15 == 0)
                fixture_finish(directory, (int)step / 15, &file);
            if (step == scanned && scan(directory))
                backlog = durable_backlog_new(scanner, BACKLOG_NAMES[1]);
            if (backlog && (step == 90 || random_below(&random, 10) == 0)) {
                assert_true(durable_backlog_follow(backlog, &(Error){0}));
                assert_int_equal(durable_backlog_state(backlog).subscribed, step < removed);
            }
        }
        assert_true(durable_backlog_visit(backlog, collect, &given, &(Error){0}));
        assert_true(durable_backlog_visit(backlog, collect, &given, &(Error){0}));
        assert_string_equal(buf_finish(&given, test_arena()), buf_finish(&expected, test_arena()));
        assert_false(durable_backlog_state(backlog).deleted);

        PUT_FILE(directory, 8, ADD("q", "after a gap"));
        assert_true(durable_backlog_follow(backlog, &(Error){0}));
        assert_true(durable_backlog_state(backlog).deleted);
        durable_backlog_free(backlog);
    }
}

/* The worked example of gc_model.c. */
static const char *chain(const char *name)
{
    const char *directory = fixture_directory(name);
    PUT_FILE(directory, 1, BROKER_START, ADD("old", "a"), ADD("busy", "b"));
    PUT_FILE(directory, 2, ACK("busy", "b"), ADD("busy", "c"));
    PUT_FILE(directory, 3, ACK("busy", "c"));
    PUT_FILE(directory, 4, ADD("busy", "d"), ACK("busy", "d"));
    PUT_FILE(directory, 5, ADD("old", "e"), ADD("old", "f"));
    PUT_FILE(directory, 6, ADD("busy", "g"));
    return directory;
}

static void a_chain_of_acks_leads_back_to_its_message(void **state)
{
    (void)state;
    const StoreScan *result = scan(chain("chain"));
    const FilePin *pin = scan_file(result, 3)->pins.items;
    assert_true(pin->kind == PIN_ACK && pin->acks_for == 2 && pin->cause == 1);
    assert_string_equal(pin->name, "queue://old");
    assert_int_equal(scan_file(result, 4)->pins.count, 0);
    assert_int_equal(scan_destination(result, "queue://old")->frees_files, 4);

    PurgeForecast first =
        store_scanner_forecast(scanner, test_arena(), (PurgeScope){"queue://old", .first = 2});
    assert_true(first.messages == 2 && first.files.count == 3 && first.acks_stay);
    Strings ids = {(const char *[]){"f", "e", "z"}, .count = 3};
    PurgeForecast chosen =
        store_scanner_forecast(scanner, test_arena(), (PurgeScope){"queue://old", .ids = &ids});
    assert_true(chosen.files.count == 1 && chosen.files.items[0] == 5 && !chosen.acks_stay);
}

static void an_update_moves_a_message_and_keeps_its_place(void **state)
{
    (void)state;
    const char *directory = fixture_directory("update");
    PUT_FILE(directory, 1, ADD("q", "a"));
    PUT_FILE(directory, 2, ADD("q", "b"), {KAHA_UPDATE, "q", .id = "a", .payload = "a-again"});
    assert_int_equal(scan_file(scan(directory), 1)->pins.count, 0);
    assert_string_equal(pending("queue://q"), "a-again b ");
}

/* The first worked example of replay.c. */
static void a_transaction_takes_effect_at_its_commit(void **state)
{
    (void)state;
    const char *directory = fixture_directory("commit");
    PUT_FILE(directory, 1,
             {KAHA_SUBSCRIPTION, .topic = "t", .subscription = "c:S", .payload = "info"},
             ADD("q", "a"), {KAHA_ADD, "q", .id = "b", .payload = "b", .transaction = 1},
             {KAHA_ADD, .topic = "t", .id = "x", .payload = "x"},
             {KAHA_REMOVE, "q", .id = "a", .transaction = 1}, ADD("q", "c"));
    scan(directory);
    assert_string_equal(pending("queue://q"), "a c ");
    assert_string_equal(pending("c:S"), "x ");
    PUT_FILE(directory, 2, {KAHA_COMMIT, .transaction = 1},
             {KAHA_REMOVE, .topic = "t", .id = "x", .subscription = "c:S"});
    scan(directory);
    assert_string_equal(pending("queue://q"), "c b ");
    assert_string_equal(pending("c:S"), "");
}

/* The second worked example of replay.c. */
static void a_commit_that_compaction_moved_counts_where_it_was(void **state)
{
    (void)state;
    const char *directory = fixture_directory("compacted");
    PUT_FILE(directory, 1, {KAHA_ADD, "q", .id = "a", .payload = "a", .transaction = 1},
             {KAHA_ADD, "q", .id = "b", .payload = "b", .transaction = 1});
    PUT_FILE(directory, 3, ACK("q", "a"));
    PUT_FILE(directory, 4, {KAHA_REWRITTEN, .rewritten_from = 2}, {KAHA_COMMIT, .transaction = 1});
    const StoreScan *result = scan(directory);
    assert_string_equal(pending("queue://q"), "b ");
    assert_int_equal(scan_file(result, 4)->compacted_from, 2);
    assert_string_equal(scan_file(result, 3)->pins.items[1].name, "being written");

    Replay rebuild;
    assert_true(store_scanner_simulate_rebuild(scanner, &rebuild, &(Error){0}));
    assert_int_equal(pending_destination(&rebuild.set, "queue://q")->pending, 2);
    replay_free(&rebuild);
}

static void the_tx_store_decides_a_transaction_that_spans_stores(void **state)
{
    (void)state;
    const char *top = fixture_directory("multi"), *child = fixture_directory("multi/#210");
    for (int number = 1; number <= 2; number++) {
        const char *id = number == 1 ? "decided" : "undecided";
        PUT_FILE(
            child, number,
            {KAHA_ADD, "q", .id = id, .payload = id, .transaction = number, .spans_stores = true},
            {KAHA_PREPARE, .transaction = number, .spans_stores = true});
    }
    PUT_FILE(fixture_directory("multi/txStore"), 1,
             {KAHA_PREPARE, .transaction = 1, .spans_stores = true});
    const StoreScan *result = scan(top);
    assert_string_equal(pending("queue://q"), "decided ");
    assert_true(result->transactions.count == 1 && result->transactions.items->prepared);
    assert_string_equal(result->transactions.items->name, "TX:link:2");
}

static void only_the_current_file_may_end_too_soon(void **state)
{
    (void)state;
    const char *directory = chain("cut");
    assert_int_equal(truncate(fixture_path(directory, 6), 40), 0);
    const StoreScan *result = scan(directory);
    assert_true(!result->damage.count && result->harmless_flaws.items->kind == FLAW_TAIL);
    for (off_t length = scan_file(result, 1)->bytes - 1; length >= 0; length--) {
        assert_int_equal(truncate(fixture_path(directory, 1), length), 0);
        result = scan(directory);
        assert_true(result->damage.count == 1 && result->damage.items->file == 1);
        assert_non_null(result->rebuild_problem);
    }
}

/* Deletes files as the clean-up would, once the first file has been read. */
static void delete_the_chain(void *directory, Number done, Number total)
{
    (void)total;
    for (int id = 1; done && id <= 3; id++)
        unlink(fixture_path(*(const char **)directory, id));
}

static void files_may_vanish_during_a_scan_or_after_it(void **state)
{
    (void)state;
    const char *directory = chain("vanishing");
    const StoreScan *result = scan_with(
        directory, (KahaSourceOptions){.progress = delete_the_chain, .context = &directory},
        &(Error){0});
    assert_true(result && result->files.count == 3 && !result->damage.count);
    assert_string_equal(pending("queue://busy"), "g ");
    PUT_FILE(directory, 6, ADD("busy", "h"));
    unlink(fixture_path(directory, 5));
    assert_string_equal(pending("queue://busy"), "(1 gone)");
    assert_string_equal(pending("queue://old"), "(2 gone)");
}

static void a_scan_can_be_cancelled_while_it_keeps_to_its_rate(void **state)
{
    (void)state;
    Wakeup cancel = wakeup_open();
    wakeup_signal(cancel);
    Error error = {0};
    assert_null(scan_with(chain("cancelled"), (KahaSourceOptions){&cancel, .rate = 1}, &error));
    assert_int_equal(error.kind, ERROR_CANCELLED);
    wakeup_close(cancel);
}

static int end(void **state)
{
    store_scanner_free(scanner);
    kaha_source_free(source);
    return fixture_end(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_histories_leave_what_a_plain_model_does),
        cmocka_unit_test(a_followed_subscription_gives_its_backlog_at_its_removal),
        cmocka_unit_test(a_chain_of_acks_leads_back_to_its_message),
        cmocka_unit_test(an_update_moves_a_message_and_keeps_its_place),
        cmocka_unit_test(a_transaction_takes_effect_at_its_commit),
        cmocka_unit_test(a_commit_that_compaction_moved_counts_where_it_was),
        cmocka_unit_test(the_tx_store_decides_a_transaction_that_spans_stores),
        cmocka_unit_test(only_the_current_file_may_end_too_soon),
        cmocka_unit_test(files_may_vanish_during_a_scan_or_after_it),
        cmocka_unit_test(a_scan_can_be_cancelled_while_it_keeps_to_its_rate),
    };
    return cmocka_run_group_tests(tests, fixture_begin, end);
}
