/* Compares advice with the actions' own guards, on pairs in random states. */
#include "actions/engine/engine.h"
#include "actions/engine/task.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/catalog.h"
#include "probes/checks/findings/check.h"
#include "probes/checks/judge.h"
#include "tests/unit/pair_fixture.h"
#include "tests/unit/unit.h"

static const char *advise(Fixture *pair, const char *text, Strings operands)
{
    CheckRun run = {&pair->config, pair->snapshot, pair->observed, .arena = test_arena()};
    return advice_with(&run, text, operands);
}

static bool one_in(Random *random, size_t many)
{
    return !random_below(random, many);
}

/* The broker answers over Jolokia, and has the queue `orders` and the subscription c:n. */
static void add_jolokia(Fixture *pair, size_t broker, bool paused)
{
    Reading reading = {FIXTURE_START, FIXTURE_START, {0}};
    BrokerStats *stats = SHARED_NEW(BrokerStats);
    *stats = (BrokerStats){reading,
                           PRODUCT_CLASSIC,
                           .broker_id = "id",
                           .slave = NO,
                           .store_open = true,
                           .jvm_pid = 100,
                           .active_since = FIXTURE_START};
    Inventory *lists = SHARED_NEW(Inventory);
    *lists = (Inventory){reading, .broker_id = "id", .has_destinations = true,
                         .has_subscriptions = true, .has_transactions = true};
    *ARRAY_PUSH(shared_arena(lists), lists->destinations) =
        (Destination){DESTINATION_QUEUE, "orders", .paused = tristate(paused)};
    *ARRAY_PUSH(shared_arena(lists), lists->subscriptions) = (Subscription){"c", "n", .online = NO};
    pair->config.brokers[broker].jolokia = "http://127.0.0.1:8161/api/jolokia";
    pair->observed[broker].stats = stats;
    pair->observed[broker].inventory = lists;
    pair->observed[broker].inventory_attempt = (ListAttempt){FIXTURE_START, .due_at = INT32_MAX};
}

static void pair_free(Fixture *pair)
{
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        shared_release(pair->observed[i].stats);
        shared_release(pair->observed[i].inventory);
    }
    fixture_free(pair);
}

static void spoil_settings(Random *random, BrokerXml *xml)
{
    static const char *UNKNOWN_SETTINGS[] = {"somePlugin"};
    static JournalFlags PURGING = {.xa_purge = "COMMIT"};
    xml->locking.fail_if_locked = tristate(one_in(random, 12));
    xml->locker = one_in(random, 12) ? LOCKER_NONE : LOCKER_FILE;
    xml->deletes_all = tristate(one_in(random, 12));
    if (one_in(random, 12))
        xml->unknown = (Strings){UNKNOWN_SETTINGS, .count = 1};
    if (one_in(random, 12)) {
        xml->journals.items = &PURGING;
        xml->journals.count = 1;
    }
}

static Fixture *random_pair(Random *random)
{
    static const char *const PROCEDURES[] = {"failover", "repair", "rebuild-index", "stop"};
    static const ContestedMarker CONTESTED = {.survivor = "mq-a", .loser = "mq-b"};
    Fixture *pair = fixture_healthy();
    Markers markers = {.known = true, .contested = one_in(random, 6) ? &CONTESTED : NULL};
    if (one_in(random, 6)) {
        const char *name = PROCEDURES[random_below(random, COUNT_OF(PROCEDURES))];
        *ARRAY_PUSH(test_arena(), markers.procedures) =
            (ProcedureMarker){name, name, .run = "run", .target = one_in(random, 2) ? "" : "other"};
    }
    bool stopped = one_in(random, 10);
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        Looks usual = stopped ? LOOKS_DOWN : i ? LOOKS_STANDBY : LOOKS_ACTIVE;
        Looks looks = one_in(random, 3) ? (Looks)random_below(random, LOOKS_ACTIVE + 1) : usual;
        pair->installations[i]->paths.config = "/opt/activemq/conf/activemq.xml";
        spoil_settings(random, &pair->installations[i]->xml);
        fixture_sample(pair, i, looks, FIXTURE_START, FIXTURE_START);
        pair->stores[i]->markers = markers;
        pair->stores[i]->contested_marker = tristate(markers.contested);
        if (one_in(random, 8))
            pair->stores[i]->lock_exists = NO;
        if (one_in(random, 12))
            pair->logs[i]->phase = LOG_SILENT;
        if (looks == LOOKS_ACTIVE && !one_in(random, 6))
            add_jolokia(pair, i, one_in(random, 6));
        if (one_in(random, 10))
            error_set(&pair->tables[i]->reading.error, ERROR_UNREACHABLE, "no route");
    }
    fixture_judge(pair, FIXTURE_START);
    return pair;
}

static Operand operand_for(const Action *action)
{
    static const Operand OPERANDS[OPERAND_KINDS] = {
        [OPERAND_QUEUE] = {.name = "orders"},       [OPERAND_DLQ] = {.name = "orders"},
        [OPERAND_SUBSCRIPTION] = {"c", "n"},        [OPERAND_FILE] = {.name = "saved.jsonl"},
        [OPERAND_BROKER] = {.name = "mq-b"},        [OPERAND_CLIENT] = {.name = "c"},
        [OPERAND_TRANSACTION] = {.name = "XID:[7]"}};
    return OPERANDS[action->operand];
}

/* Returns the name and the text of the first guard on the pair's state that refuses, or NULL. */
static const char *find_refusal(const Fixture *pair, const Action *action, Operand operand)
{
    Request request = {action, .dry_run = true};
    if (operand.name)
        request_add_operand(test_arena(), &request, operand);
    Engine *engine = engine_new(&pair->config, &request);
    Task *task = engine_task(engine);
    task->now = task->planned = (PairState){pair->snapshot, {pair->observed[0], pair->observed[1]}};
    assert_true(!action->resume || action->resume->load(task));
    const char *refusal = NULL;
    for (const Guard *const *guard = action->guards; guard && *guard && !refusal; guard++)
        if ((*guard)->kind == GUARD_STATE && !(*guard)->passes(task))
            refusal = arena_printf(test_arena(), "%s: %s", (*guard)->name, task->error.text);
    task->now = task->planned = (PairState){0};
    engine_free(engine);
    return refusal;
}

static void no_command_is_advised_that_its_guards_refuse(void **state)
{
    (void)state;
    for (const Action *const *each = ACTIONS; *each; each++) {
        const Action *action = *each;
        Operand operand = operand_for(action);
        const char *names[] = {operand.name, operand.qualifier};
        Strings operands = {names, .count = (size_t) !!operand.name + !!operand.qualifier};
        size_t advised = 0;
        for (uint64_t seed = 1; seed <= 1000; seed++) {
            Fixture *pair = random_pair(&(Random){seed});
            const char *advice = advise(
                pair, arena_printf(test_arena(), "Run `amqtop %s NAME`.", action->name), operands);
            const char *refusal = NULL;
            if (str_starts(advice, "Run")) {
                advised++;
                refusal = find_refusal(pair, action, operand);
            }
            if (refusal)
                fail_msg("seed %d: \"%s\" is refused by %s", (int)seed, advice, refusal);
            pair_free(pair);
        }
        if (advised < 2)
            fail_msg("%s was advised %zu times", action->name, advised);
    }
}

static void a_command_is_exact_or_is_left_out_with_the_reason(void **state)
{
    (void)state;
    static const char TEXT[] = "Look. Run `amqtop purge NAME`, for one. Or `amqtop journal`.\n<x/>";
    static const char *ALLOW[] = {"purge"};
    const char *name = "it's. `amqtop stop`", *wildcard = "a.*", *option = "-x";
    Fixture *pair = fixture_healthy();
    add_jolokia(pair, 0, false);
    fixture_judge(pair, FIXTURE_START);
    pair->config.selection = " --pair p";
    assert_contains(advise(pair, TEXT, (Strings){&name, .count = 1}), "First add purge to");
    pair->config.allow = (Strings){ALLOW, .count = 1};
    assert_string_equal(advise(pair, TEXT, (Strings){&name, .count = 1}),
                        "Look. Run `amqtop purge 'it'\\''s. `amqtop stop`' --pair p`, for one. Or "
                        "`amqtop journal --pair p`.\n<x/>");
    assert_string_equal(
        advise(pair, TEXT, (Strings){&wildcard, .count = 1}),
        "Look. Or `amqtop journal --pair p`. For now amqtop would refuse purge, "
        "because the broker would interpret this queue's name as another destination.\n<x/>");
    assert_null(strstr(advise(pair, TEXT, (Strings){&option, .count = 1}), "-x"));
    pair_free(pair);
}

/* Gives mq-a a log in which its last start failed with `error`, and judges the pair again. */
static const Diagnosis *fail_start(Fixture *pair, EventKind error)
{
    const EventKind kinds[] = {EVENT_BOOT, EVENT_START_FAILED, error};
    HostEvents *log = ARENA_NEW(test_arena(), HostEvents);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        *ARRAY_PUSH(test_arena(), log->events) =
            event_new(kinds[i], FROM_LOG, 0, FIXTURE_WALL - MINUTE, "a line");
    pair->logs[0]->events = log;
    return fixture_judge(pair, FIXTURE_START)->brokers[0].diagnosis;
}

/* Counts the option in `counts[0]` if it says that `action` would be refused, else in `counts[1]`.
 */
static void check_option(const Fixture *pair, const RecoveryOption *option, const Action *action,
                         size_t counts[2])
{
    if (!strstr(option->instructions, arena_printf(test_arena(), "amqtop %s", action->name)))
        return;
    bool warns =
        strstr(option->instructions, arena_printf(test_arena(), "would refuse %s", action->name));
    const Broker *brokers = pair->snapshot->brokers;
    bool both_down = brokers[0].role == ROLE_DOWN && brokers[1].role == ROLE_DOWN;
    /* The option stops both brokers first, so its guards can be tried only if they are down. */
    if (!both_down && str_equal(action->name, "discard-store"))
        return;
    counts[!warns]++;
    const char *refusal = warns ? NULL : find_refusal(pair, action, operand_for(action));
    if (refusal)
        fail_msg("\"%s\" is refused by %s", option->instructions, refusal);
}

static void a_recovery_option_says_when_its_guards_refuse(void **state)
{
    (void)state;
    for (const Action *const *action = ACTIONS; *action; action++) {
        const char *name = (*action)->name;
        if (!str_equal(name, "rebuild-index") && !str_equal(name, "repair") &&
            !str_equal(name, "discard-store"))
            continue;
        size_t counts[2] = {0};
        for (uint64_t seed = 1; seed <= 500; seed++) {
            Fixture *pair = random_pair(&(Random){seed});
            const Diagnosis *diagnosis = fail_start(pair, EVENT_STORE_DAMAGED);
            for (size_t i = 0; diagnosis && i < diagnosis->recovery_options.count; i++)
                check_option(pair, &diagnosis->recovery_options.items[i], *action, counts);
            pair_free(pair);
        }
        assert_true(counts[0] > 0 && counts[1] > 0);
    }
}

static Fixture *pair_without_active(void)
{
    Fixture *pair = fixture_healthy();
    fixture_sample(pair, 0, LOOKS_DOWN, FIXTURE_START, FIXTURE_START);
    return pair;
}

static void a_recovery_option_selects_the_pair_and_names_allow(void **state)
{
    (void)state;
    static const char *ALLOW[] = {"rebuild-index"};
    Fixture *pair = pair_without_active();
    pair->config.selection = " --pair p";
    pair->config.allow = (Strings){ALLOW, .count = 1};
    const RecoveryOption *options = fail_start(pair, EVENT_INDEX_DAMAGED)->recovery_options.items;
    assert_contains(options[0].instructions, "amqtop rebuild-index --pair p\n");
    assert_null(strstr(options[0].instructions, "allow"));
    assert_contains(options[2].instructions, "amqtop stop mq-b --hold --pair p\n"
                                             "amqtop stop mq-a --hold --pair p\n"
                                             "amqtop discard-store --pair p\n");
    assert_contains(options[2].instructions, "First add stop and discard-store to");
    /* mq-b still runs, but the option stops it first. */
    assert_null(strstr(options[2].instructions, "would refuse"));
    pair_free(pair);
}

static void a_past_split_brain_withdraws_the_index_rebuild(void **state)
{
    (void)state;
    Fixture *pair = pair_without_active();
    assert_string_equal(fail_start(pair, EVENT_INDEX_DAMAGED)->recovery_options.items[0].title,
                        "rebuild the index");
    Event overlap = event_new(EVENT_BOTH_ACTIVE, FROM_AMQTOP, WHOLE_PAIR, FIXTURE_WALL - HOUR, "");
    overlap.took = MINUTE;
    Snapshot *snapshot = judge_pair(&pair->config, pair->observed, FIXTURE_START, FIXTURE_WALL);
    catalog_attach(snapshot, pair->observed, NULL);
    snapshot->timeline = &(Timeline){.events = {&overlap, .count = 1}};
    judge_with_timeline(&pair->config, snapshot, pair->observed);
    assert_string_equal(snapshot->brokers[0].diagnosis->recovery_options.items[0].title,
                        "repair the journal");
    shared_release(snapshot);
    pair_free(pair);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recovery_option_says_when_its_guards_refuse),
        cmocka_unit_test(a_recovery_option_selects_the_pair_and_names_allow),
        cmocka_unit_test(a_past_split_brain_withdraws_the_index_rebuild),
        cmocka_unit_test(no_command_is_advised_that_its_guards_refuse),
        cmocka_unit_test(a_command_is_exact_or_is_left_out_with_the_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
