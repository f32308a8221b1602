/* Conclusions from two logs, and the findings that rest on them. Times are seconds before now. */
#include "tests/unit/unit.h"

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/findings/check.h"
#include "probes/checks/findings/review.h"
#include "probes/checks/timeline/timeline.h"

#define NOW 1767268800000
#define AGO(seconds) (NOW - (Millis)(seconds)*SECOND)

enum { A, B, TICK = 1000 * SECOND, REACH = 5000 };

typedef struct {
    Snapshot snapshot;
    ProcessIdentity ids[PAIR_SIZE];
    Process processes[PAIR_SIZE];
    ProcessTable tables[PAIR_SIZE];
    LogTail logs[PAIR_SIZE];
    HostEvents events[PAIR_SIZE];
    Observations observed[PAIR_SIZE];
    Millis skews[PAIR_SIZE];
    bool shared;
    Events remembered;
    const Timeline *timeline;
} World;

static World world;

/* Sets a broker's current role, and the start time of its process. */
static void runs(size_t host, Role role, int started)
{
    world.snapshot.brokers[host].role = role;
    world.ids[host].started_at = AGO(started) + world.skews[host];
    world.processes[host].id = &world.ids[host];
    world.tables[host].own = role == ROLE_DOWN ? NULL : &world.processes[host];
}

/* Both are down, with empty logs. */
static void begin(Millis skew_of_b)
{
    shared_release(world.timeline);
    world = (World){{"p", TICK, NOW, .brokers = {{.name = "a"}, {.name = "b"}}},
                    .skews = {0, skew_of_b}};
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        Reading reading = {.asked = TICK - 20, .answered = TICK};
        world.tables[i] = (ProcessTable){reading, .clock = NOW - 10 + world.skews[i]};
        world.events[i].covered_since = AGO(REACH) + world.skews[i] + (Millis)i;
        world.logs[i] = (LogTail){reading, .events = &world.events[i]};
        world.observed[i] = (Observations){&world.tables[i], .log = &world.logs[i]};
        runs(i, ROLE_DOWN, 0);
    }
}

/* `run` tells one start from another. */
static Event *logs(size_t host, EventKind kind, int ago, int run)
{
    const char *name = world.snapshot.brokers[host].name;
    const char *text = arena_printf(test_arena(), "ActiveMQ (%s, ID:%s-1-%d-0:1)", name, name, run);
    Event event = event_new(kind, FROM_LOG, 0, AGO(ago) + world.skews[host], text);
    if (world.shared)
        *ARRAY_PUSH(test_arena(), world.events[1 - host].events) = event;
    Event *added = ARRAY_PUSH(test_arena(), world.events[host].events);
    *added = event;
    return added;
}

static void waits(size_t host, int ago)
{
    logs(host, EVENT_BOOT, ago, 0);
    logs(host, EVENT_WAITING, ago, 0);
}

static void starts(size_t host, int ago, int run)
{
    logs(host, EVENT_OPENING, ago, run);
    logs(host, EVENT_STARTED, world.shared ? ago : ago - 1, run);
}

static void stops(size_t host, int ago, int run)
{
    logs(host, EVENT_STOPPING, ago, run);
    logs(host, EVENT_STOPPED, ago - 2, run);
}

/* Broker a is active from 4000, and b waits. */
static void begin_healthy(Millis skew_of_b, bool shared)
{
    begin(skew_of_b);
    world.shared = shared;
    logs(A, EVENT_BOOT, 4001, 1);
    starts(A, 4000, 1);
    waits(B, 3990);
    runs(A, ROLE_ACTIVE, 4002);
    runs(B, ROLE_STANDBY, 3991);
}

static void fails_over(bool clean)
{
    if (clean)
        stops(A, 1001, 1);
    starts(B, 1000, 2);
    runs(A, ROLE_DOWN, 0);
    runs(B, ROLE_ACTIVE, 3991);
}

/* Lists each conclusion as "kind broker seconds-ago", with the length of an overlap in seconds. */
static const char *conclusions(void)
{
    const Timeline *previous = world.timeline;
    world.timeline = timeline_build(&world.snapshot, world.observed, &world.remembered, previous);
    shared_release(previous);
    Strings all = {0};
    FOR_EACH (const Event, event, world.timeline->events) {
        if (!event_is_conclusion(event->kind))
            continue;
        *ARRAY_PUSH(test_arena(), all) = arena_printf(
            test_arena(), "%s %c %d%s", event_kind_name(event->kind), "ab-"[event->broker],
            (int)((NOW - event->at) / SECOND),
            known(event->took) ? arena_printf(test_arena(), "+%d", (int)(event->took / SECOND))
                               : "");
    }
    return str_join(test_arena(), all, ", ");
}

static void takeovers_are_told_apart_whatever_the_clocks(void **state)
{
    (void)state;
    Random random = {21};
    for (int round = 0; round < 60; round++) {
        bool shared = round % 3 == 0;
        begin_healthy(shared ? 0 : ((Millis)random_below(&random, 7200) - 3600) * SECOND, shared);
        assert_string_equal(conclusions(), "");
        fails_over(round % 2);
        assert_string_equal(conclusions(), round % 2
                                               ? "takeover b 1000"
                                               : "unclean-stop a 1000, unclean-takeover b 1000");
    }
}

static void a_killed_broker_that_is_back_was_not_active_meanwhile(void **state)
{
    (void)state;
    for (int shared = 0; shared < 2; shared++) {
        begin_healthy(0, shared);
        fails_over(false);
        waits(A, 500);
        stops(B, 101, 2);
        starts(A, 100, 3);
        runs(A, ROLE_ACTIVE, 501);
        runs(B, ROLE_DOWN, 0);
        assert_string_equal(conclusions(),
                            "unclean-stop a 1000, unclean-takeover b 1000, takeover a 100");
    }
}

static void a_start_that_has_rotated_away_is_inferred(void **state)
{
    (void)state;
    for (int clean = 0; clean < 2; clean++) {
        begin(0);
        waits(B, 3990);
        fails_over(clean);
        assert_string_equal(conclusions(), clean ? "takeover b 1000"
                                                 : "unclean-stop a 1000, unclean-takeover b 1000");
    }
}

static void a_second_process_in_the_log_is_no_crash(void **state)
{
    (void)state;
    begin_healthy(0, false);
    waits(A, 2000);
    assert_string_equal(conclusions(), "");
    fails_over(true);
    assert_string_equal(conclusions(), "takeover b 1000");
}

static void a_store_opened_while_active_is_no_new_start(void **state)
{
    (void)state;
    for (int shared = 0; shared < 2; shared++) {
        begin_healthy(0, shared);
        logs(A, EVENT_OPENING, 2000, 1);
        assert_string_equal(conclusions(), "");
        fails_over(true);
        assert_string_equal(conclusions(), "takeover b 1000");
    }
}

static void a_past_split_brain_is_found_in_the_logs(void **state)
{
    (void)state;
    for (int shared = 0; shared < 2; shared++) {
        begin_healthy(shared ? 0 : HOUR, shared);
        starts(B, 1000, 2);
        stops(A, 700, 1);
        runs(A, ROLE_DOWN, 0);
        runs(B, ROLE_ACTIVE, 3991);
        assert_string_equal(conclusions(), "both-active - 1000+300");
    }
    begin_healthy(0, false);
    starts(B, 1000, 2);
    runs(B, ROLE_DOWN, 0);
    assert_string_equal(conclusions(), "both-active - 1000+1, unclean-stop b 0");
}

static void a_polled_overlap_outlives_a_kill(void **state)
{
    (void)state;
    begin_healthy(0, false);
    starts(B, 1000, 2);
    runs(B, ROLE_ACTIVE, 3991);
    world.snapshot.verdict = VERDICT_SPLIT_BRAIN;
    assert_string_equal(conclusions(), "both-active - 1000");
    world.snapshot.verdict = VERDICT_NO_STANDBY;
    runs(A, ROLE_DOWN, 0);
    for (int again = 0; again < 2; again++)
        assert_string_equal(conclusions(), "both-active - 1000+999, unclean-stop a 0");
}

static void nothing_moves_or_doubles_between_polls_and_runs(void **state)
{
    (void)state;
    begin_healthy(MINUTE, false);
    logs(A, EVENT_STORE_SLOW, 2000, 1)->took = 600;
    fails_over(false);
    const char *expected = conclusions();
    const Timeline *first = shared_retain(world.timeline);
    world.tables[B].clock += 90;
    conclusions();
    assert_ptr_equal(world.timeline, first);

    world.remembered = first->events;
    for (int rotated = 0; rotated < 2; rotated++) {
        shared_release(world.timeline);
        world.timeline = NULL;
        assert_string_equal(conclusions(), expected);
        assert_int_equal(world.timeline->events.count, first->events.count);
        world.events[A] = (HostEvents){.covered_since = AGO(10)};
    }
    shared_release(first);
}

/* Each check as "id", with ! if it raised something and ? if it could not be checked. */
static const char *outcomes(Millis within)
{
    conclusions();
    PairConfig pair = {"p", .thresholds = DEFAULT_THRESHOLDS};
    pair.thresholds.incidents_within = pair.thresholds.failover_every = within;
    world.snapshot.timeline = world.timeline;
    world.snapshot.catalog = &(Catalog){0};
    world.snapshot.reason = "both are active";
    CheckInput facts = {&pair, &world.snapshot, world.observed,
                        &(RecentHistory){.covered_since = UNKNOWN}};
    const Review *review = review_run_group(&facts, &INCIDENT_CHECKS);
    Strings all = {0};
    FOR_EACH (const CheckResult, check, review->checks)
        if (check->outcome != OUTCOME_PASSED)
            *ARRAY_PUSH(test_arena(), all) = arena_printf(
                test_arena(), "%s%c", check->id, check->outcome == OUTCOME_RAISED ? '!' : '?');
    FOR_EACH (const Finding, finding, review->findings)
        assert_contains(str_join(test_arena(), finding->evidence, "\n"), "reaches back to");
    shared_release(review);
    return str_join(test_arena(), all, " ");
}

static void findings_come_and_go(void **state)
{
    (void)state;
    begin_healthy(0, false);
    logs(A, EVENT_STORE_SLOW, 3000, 1)->took = 600;
    assert_string_equal(outcomes(DAY), "failover-untested!");
    logs(A, EVENT_STORE_SLOW, 2000, 1)->took = 1600;
    fails_over(false);
    logs(A, EVENT_START_FAILED, 900, 0);
    assert_string_equal(outcomes(DAY), "unclean-takeover! store-slow!");
    logs(A, EVENT_START_FAILED, 800, 0);
    assert_string_equal(outcomes(DAY), "unclean-takeover! repeated-crashes! store-slow!");
    logs(A, EVENT_JOURNAL_DAMAGED, 700, 0);
    assert_contains(outcomes(DAY), "store-damaged!");
    assert_string_equal(outcomes(MINUTE), "failover-untested!");
}

static void a_check_without_its_evidence_does_not_pass(void **state)
{
    (void)state;
    begin_healthy(0, false);
    fails_over(true);
    assert_string_equal(outcomes(DAY), "store-slow?");
    world.snapshot.brokers[B].io = (StoreIo){"sdb", .write_ms = 1500};
    assert_string_equal(outcomes(DAY), "store-slow!");
    world.snapshot.brokers[B].io.write_ms = 3;
    assert_string_equal(outcomes(DAY), "");
    world.events[A].times_unreliable = true;
    assert_string_equal(outcomes(DAY), "was-split-brain?");
    world.observed[A] = (Observations){0};
    runs(A, ROLE_UNKNOWN, 0);
    assert_string_equal(outcomes(DAY), "split-brain? was-split-brain? unclean-takeover? "
                                       "store-damaged? repeated-crashes? store-slow?");
}

/* Brokers that take turns, however each turn ends, were never both active. */
static void turns_never_overlap(void **state)
{
    (void)state;
    Random random = {22};
    for (int round = 0; round < 300; round++) {
        begin(0);
        world.shared = round % 2;
        int unclean = 0, run = 0, found = 0;
        for (int ago = 4000; ago > 100; ago -= 100 + (int)random_below(&random, 500)) {
            size_t host = random_below(&random, PAIR_SIZE);
            logs(host, EVENT_BOOT, ago, 0);
            starts(host, ago - 1, ++run);
            if (random_below(&random, 2))
                stops(host, ago - 50, run);
            else
                unclean++;
        }
        const char *all = conclusions();
        assert_null(strstr(all, "both-active"));
        for (; (all = strstr(all, "unclean-stop")); all++)
            found++;
        assert_int_equal(found, unclean);
    }
}

static void a_quick_return_does_not_prolong_the_killed_broker(void **state)
{
    (void)state;
    begin_healthy(0, false);
    fails_over(false);
    waits(A, 996);
    stops(B, 995, 2);
    starts(A, 993, 3);
    runs(A, ROLE_ACTIVE, 997);
    runs(B, ROLE_DOWN, 0);
    Event active = event_new(EVENT_ROLE, FROM_AMQTOP, A, AGO(992), "active");
    active.count = ROLE_ACTIVE;
    *ARRAY_PUSH(test_arena(), world.remembered) = active;
    const char *concluded = conclusions();
    assert_null(strstr(concluded, "both"));
    assert_contains(concluded, "unclean-takeover");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quick_return_does_not_prolong_the_killed_broker),
        cmocka_unit_test(takeovers_are_told_apart_whatever_the_clocks),
        cmocka_unit_test(a_killed_broker_that_is_back_was_not_active_meanwhile),
        cmocka_unit_test(a_start_that_has_rotated_away_is_inferred),
        cmocka_unit_test(a_second_process_in_the_log_is_no_crash),
        cmocka_unit_test(a_store_opened_while_active_is_no_new_start),
        cmocka_unit_test(a_past_split_brain_is_found_in_the_logs),
        cmocka_unit_test(a_polled_overlap_outlives_a_kill),
        cmocka_unit_test(nothing_moves_or_doubles_between_polls_and_runs),
        cmocka_unit_test(findings_come_and_go),
        cmocka_unit_test(a_check_without_its_evidence_does_not_pass),
        cmocka_unit_test(turns_never_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
