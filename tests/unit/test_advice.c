/* Advice is held against the actions' own guards, on pairs in random states. */
#include "actions/engine/engine.h"
#include "actions/engine/task.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/findings/check.h"
#include "tests/unit/pair_fixture.h"
#include "tests/unit/unit.h"

static const char *advise(Fixture *pair, const char *text, Strings operands)
{
    CheckInput input = {&pair->config, pair->snapshot, pair->observed,
                        .recent = &(RecentHistory){.covered_since = UNKNOWN}};
    Finding finding = {0};
    finding_advise(&(CheckRun){.input = &input, .arena = test_arena()}, &finding, text, operands);
    return finding.advice;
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
    static const Operand OPERANDS[OPERAND_KINDS] = {[OPERAND_QUEUE] = {.name = "orders"},
                                                    [OPERAND_DLQ] = {.name = "orders"},
                                                    [OPERAND_SUBSCRIPTION] = {"c", "n"},
                                                    [OPERAND_FILE] = {.name = "saved.jsonl"},
                                                    [OPERAND_BROKER] = {.name = "mq-b"}};
    return OPERANDS[action->operand];
}

/* The first guard on the pair's state that refuses, with its words; or NULL. */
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_command_is_advised_that_its_guards_refuse),
        cmocka_unit_test(a_command_is_exact_or_is_left_out_with_the_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
