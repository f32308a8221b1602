/* The verdict on a single broker, and the signs of a peer. */
#include "tests/unit/unit.h"

#include "probes/base/shared.h"
#include "probes/checks/findings/review.h"
#include "probes/checks/roles/peer_signs.h"
#include "probes/history/snapshot_codec.h"
#include "probes/notify/verdict_notices.h"
#include "tests/unit/pair_fixture.h"
#include "tests/unit/recorded.h"

#define STARTED_AT (FIXTURE_WALL - HOUR)

/* mq-a has its store on NFS, and took the lock 5 s after it started. */
static Fixture *fixture_single(Looks looks)
{
    Fixture *fixture = fixture_healthy();
    fixture->config.single = true;
    fixture->config.brokers[1] = (BrokerConfig){0};
    fixture->observed[1] = (Observations){0};
    fixture_sample(fixture, 0, looks, FIXTURE_START, FIXTURE_START);
    return fixture;
}

/* The events are 6 s apart, and the last EVENT_BOOT is at the start of the process. */
static void set_log(Fixture *fixture, const EventKind *kinds, size_t count)
{
    size_t boot = count - 1;
    while (kinds[boot] != EVENT_BOOT)
        boot--;
    HostEvents *log = ARENA_NEW(test_arena(), HostEvents);
    for (size_t i = 0; i < count; i++)
        *ARRAY_PUSH(test_arena(), log->events) = event_new(
            kinds[i], FROM_LOG, 0, STARTED_AT + ((Millis)i - (Millis)boot) * 6 * SECOND, "a line");
    fixture->logs[0]->events = log;
    fixture->logs[0]->coverage = LOG_COMPLETE;
}

#define SET_LOG(fixture, ...) \
    set_log(fixture, (EventKind[]){__VA_ARGS__}, COUNT_OF(((EventKind[]){__VA_ARGS__})))

static const Snapshot *expect(Fixture *fixture, Verdict verdict, const char *reason)
{
    const Snapshot *snapshot = fixture_judge(fixture, FIXTURE_START);
    assert_contains(snapshot->reason, reason);
    assert_string_equal(verdict_name(snapshot->verdict), verdict_name(verdict));
    return snapshot;
}

static void the_verdict_follows_the_role(void **state)
{
    (void)state;
    static const struct {
        Verdict verdict;
        int exit_code;
        const char *reason;
    } EXPECTED[] = {
        [LOOKS_DOWN] = {VERDICT_NO_ACTIVE, 2, "mq-a is not running"},
        [LOOKS_STANDBY] = {VERDICT_UNKNOWN, 3, "waits for the lock, so it seems to have a peer"},
        [LOOKS_RECOVERING] = {VERDICT_RECOVERING, 1, "mq-a "},
        [LOOKS_ACTIVE] = {VERDICT_SINGLE, 0, "mq-a is active"},
    };
    for (Looks looks = LOOKS_DOWN; looks <= LOOKS_ACTIVE; looks++) {
        Fixture *one = fixture_single(looks);
        const Snapshot *snapshot = expect(one, EXPECTED[looks].verdict, EXPECTED[looks].reason);
        assert_int_equal(snapshot_exit_code(snapshot), EXPECTED[looks].exit_code);
        assert_int_equal(snapshot->peer_sign != NULL, looks == LOOKS_STANDBY);
        assert_null(snapshot_peer(snapshot, 0));
        assert_int_equal(fixture_judge(one, FIXTURE_START + MINUTE)->verdict, VERDICT_UNKNOWN);
        fixture_free(one);
    }
}

static void a_lock_that_was_taken_at_another_time_is_never_single(void **state)
{
    (void)state;
    Random random = {17};
    for (int i = 0; i < 200; i++) {
        Fixture *one = fixture_single(LOOKS_ACTIVE);
        bool has_log = i % 2;
        if (has_log)
            SET_LOG(one, EVENT_BOOT, EVENT_STARTED);
        expect(one, VERDICT_SINGLE, "mq-a is active");
        Millis off = (Millis)random_below(&random, DAY);
        one->stores[0]->lock_taken_at = i % 4 < 2
                                            ? STARTED_AT + (has_log ? 8 * SECOND : 6 * MINUTE) + off
                                            : STARTED_AT - MINUTE - off;
        assert_false(expect(one, VERDICT_UNKNOWN, "name the other broker")->unproved);
        one->stores[0]->filesystem.type = "ext4";
        expect(one, VERDICT_SINGLE, "mq-a is active");
        fixture_free(one);
    }
}

static void a_lock_that_keeps_nobody_out_is_unknown(void **state)
{
    (void)state;
    Fixture *one = fixture_single(LOOKS_ACTIVE);
    one->stores[0]->filesystem.options = "rw,vers=3,nolock";
    assert_true(expect(one, VERDICT_UNKNOWN, "mounted with nolock")->unproved);
    one->stores[0]->filesystem.options = "rw";
    one->installations[0]->xml.locker = LOCKER_NONE;
    assert_true(expect(one, VERDICT_UNKNOWN, "holds no lock")->unproved);
    one->stores[0]->filesystem.type = "xfs";
    expect(one, VERDICT_SINGLE, "mq-a is active");
    fixture_free(one);
}

static void a_peer_that_is_not_ruled_out_passes_no_check_for_a_split_brain(void **state)
{
    (void)state;
    for (int locks = 0; locks <= 1; locks++) {
        Fixture *one = fixture_single(LOOKS_ACTIVE);
        one->stores[0]->filesystem.options = locks ? "rw" : "rw,vers=3,nolock";
        CheckInput input = {&one->config, fixture_judge(one, FIXTURE_START), one->observed,
                            &(RecentHistory){.covered_since = UNKNOWN}};
        const Review *review = review_run_group(&input, &INCIDENT_CHECKS);
        assert_int_equal(recorded_result(review, "split-brain")->outcome == OUTCOME_PASSED, locks);
        shared_release(review);
        fixture_free(one);
    }
}

static void an_open_index_shows_a_peer_unless_the_broker_crashed(void **state)
{
    (void)state;
    enum { STOPPED, NO_LOG, CRASHED };
    static const WallTime OLD = STARTED_AT - DAY, NEW = STARTED_AT + 5 * SECOND;
    const struct {
        const char *filesystem;
        WallTime lock_created_at;
        int last_run;
        Verdict verdict;
    } CASES[] = {
        {"fuse.glusterfs", OLD, STOPPED, VERDICT_UNKNOWN},
        {"fuse.glusterfs", OLD, CRASHED, VERDICT_SINGLE},
        {"nfs4", 0, NO_LOG, VERDICT_UNKNOWN},
        {"nfs4", OLD, STOPPED, VERDICT_SINGLE},
        {"nfs4", 0, CRASHED, VERDICT_SINGLE},
        {"ext4", NEW, NO_LOG, VERDICT_UNKNOWN},
        {"ext4", OLD, NO_LOG, VERDICT_SINGLE},
        {"ext4", 0, NO_LOG, VERDICT_SINGLE},
        {"ext4", 0, STOPPED, VERDICT_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Fixture *one = fixture_single(LOOKS_ACTIVE);
        if (CASES[i].last_run == STOPPED)
            SET_LOG(one, EVENT_BOOT, EVENT_STARTED, EVENT_STOPPED, EVENT_BOOT, EVENT_UNCLEAN_INDEX,
                    EVENT_STARTED);
        else if (CASES[i].last_run == CRASHED)
            SET_LOG(one, EVENT_BOOT, EVENT_STARTED, EVENT_BOOT, EVENT_UNCLEAN_INDEX, EVENT_STARTED);
        else
            SET_LOG(one, EVENT_BOOT, EVENT_UNCLEAN_INDEX, EVENT_STARTED);
        one->stores[0]->filesystem.type = CASES[i].filesystem;
        one->stores[0]->lock_created_at = CASES[i].lock_created_at;
        const Snapshot *snapshot = expect(one, CASES[i].verdict, "mq-a is active");
        assert_false(snapshot->unproved);
        assert_int_equal(strstr(snapshot->reason, "index open") != NULL,
                         CASES[i].verdict == VERDICT_UNKNOWN || CASES[i].last_run == STOPPED);
        fixture_free(one);
    }
}

static void a_takeover_shows_from_either_side(void **state)
{
    (void)state;
    Fixture *one = fixture_single(LOOKS_DOWN);
    SET_LOG(one, EVENT_BOOT, EVENT_STARTED, EVENT_STOPPING, EVENT_STOPPED);
    assert_null(expect(one, VERDICT_NO_ACTIVE, "not running")->peer_sign);
    one->stores[0]->lock_taken_at = STARTED_AT + 18 * SECOND;
    assert_non_null(expect(one, VERDICT_NO_ACTIVE, "after its last start")->peer_sign);
    fixture_free(one);

    one = fixture_single(LOOKS_ACTIVE);
    SET_LOG(one, EVENT_BOOT, EVENT_WAITING, EVENT_STARTED);
    assert_null(expect(one, VERDICT_SINGLE, "had to wait for the lock")->peer_sign);
    fixture_free(one);
}

static void a_database_lock_shows_a_peer_only_after_a_long_wait(void **state)
{
    (void)state;
    Fixture *one = fixture_single(LOOKS_ACTIVE);
    one->installations[0]->xml.locker = LOCKER_DATABASE;
    SET_LOG(one, EVENT_BOOT, EVENT_WAITING, EVENT_OPENING, EVENT_STARTED);
    const Snapshot *snapshot = fixture_judge(one, FIXTURE_START);
    BrokerFacts facts =
        broker_facts_new(test_arena(), snapshot, one->config.brokers, one->observed);
    assert_null(peer_sign_earlier(&facts, &snapshot->markers));
    FOR_EACH (Event, event, one->logs[0]->events->events)
        if (event->kind == EVENT_OPENING || event->kind == EVENT_STARTED)
            event->at += MINUTE;
    assert_contains(peer_sign_earlier(&facts, &snapshot->markers), "had to wait for the lock");
    fixture_free(one);
}

static void the_history_keeps_the_number_of_brokers(void **state)
{
    (void)state;
    Fixture *fixtures[] = {fixture_single(LOOKS_ACTIVE), fixture_healthy()};
    for (size_t i = 0; i < COUNT_OF(fixtures); i++) {
        ByteSpan bytes =
            snapshot_encode(test_arena(), fixture_judge(fixtures[i], FIXTURE_START), NULL);
        const Snapshot *read = snapshot_decode(bytes, DECODE_ALL);
        assert_int_equal(BROKER_COUNT(read), i + 1);
        assert_int_equal(read->verdict, i ? VERDICT_HEALTHY : VERDICT_SINGLE);
        shared_release(read);
        fixture_free(fixtures[i]);
    }
}

static void a_first_verdict_of_single_needs_no_notice(void **state)
{
    (void)state;
    Fixture *one = fixture_single(LOOKS_ACTIVE);
    Snapshot snapshot = *fixture_judge(one, FIXTURE_START);
    VerdictTracker tracker = verdict_tracker_new();
    for (; snapshot.at < FIXTURE_START + 5 * MINUTE; snapshot.at += SECOND)
        assert_false(verdict_tracker_update(&tracker, &snapshot, &(Notice){0}));
    assert_int_equal(tracker.reported.verdict, VERDICT_SINGLE);
    fixture_free(one);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_verdict_follows_the_role),
        cmocka_unit_test(a_lock_that_was_taken_at_another_time_is_never_single),
        cmocka_unit_test(a_lock_that_keeps_nobody_out_is_unknown),
        cmocka_unit_test(a_peer_that_is_not_ruled_out_passes_no_check_for_a_split_brain),
        cmocka_unit_test(an_open_index_shows_a_peer_unless_the_broker_crashed),
        cmocka_unit_test(a_takeover_shows_from_either_side),
        cmocka_unit_test(a_database_lock_shows_a_peer_only_after_a_long_wait),
        cmocka_unit_test(the_history_keeps_the_number_of_brokers),
        cmocka_unit_test(a_first_verdict_of_single_needs_no_notice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
