/* The timeline reveals a split-brain that has ended, and nothing else is mistaken for a
 * split-brain. */
#include "probes/base/shared.h"
#include "probes/checks/timeline/overlap.h"
#include "tests/unit/unit.h"

static const WallTime NOW = 100 * (WallTime)DAY;
static PairConfig pair = {"prod", .thresholds.incidents_within = 7 * DAY};

static Event ago(Millis age, EventKind kind, Millis took)
{
    Event event = event_new(kind, FROM_AMQTOP, WHOLE_PAIR, NOW - age, "writes overlap");
    event.took = took;
    return event;
}

/* The result is valid until the next call. */
static Snapshot *snapshot_with(Event *events, size_t count)
{
    static Snapshot *snapshot;
    static Timeline timeline;
    shared_release(snapshot);
    snapshot = SHARED_NEW(Snapshot);
    timeline = (Timeline){.events = {events, count}};
    *snapshot = (Snapshot){.wall_at = NOW,
                           .verdict = VERDICT_HEALTHY,
                           .reason = "mq-a is active",
                           .contested = NO,
                           .timeline = &timeline};
    return snapshot;
}

static bool is_contested(Snapshot *snapshot)
{
    overlap_set_contested(&pair, snapshot);
    return snapshot->contested == YES;
}

static void a_restart_does_not_shorten_the_overlap(void **state)
{
    (void)state;
    Event events[] = {ago(30 * SECOND, EVENT_BOTH_ACTIVE, 25 * SECOND),
                      ago(5 * SECOND, EVENT_STOPPING, UNKNOWN),
                      ago(2 * SECOND, EVENT_BOTH_ACTIVE, UNKNOWN)};
    Overlap overlap = overlap_find(&pair, snapshot_with(events, 3));
    assert_int_equal(overlap.from, NOW - 30 * SECOND);
    assert_int_equal(overlap.gaps, 3 * SECOND);
    assert_false(known(overlap.until));
    overlap = overlap_find(&pair, snapshot_with(events, 2));
    assert_true(overlap.until == NOW - 5 * SECOND && overlap.end_is_logged);
    assert_false(overlap_find(&pair, snapshot_with(events, 1)).end_is_logged);
}

static void the_store_is_contested_until_it_is_repaired(void **state)
{
    (void)state;
    Event signs[] = {ago(HOUR, EVENT_BOTH_ACTIVE, 0),
                     ago(HOUR, EVENT_JOURNALS_OVERWRITTEN, UNKNOWN)};
    for (Event *sign = signs; sign < signs + COUNT_OF(signs); sign++) {
        Snapshot *snapshot = snapshot_with(sign, 1);
        snapshot->markers.repaired_at = NOW - DAY;
        assert_true(is_contested(snapshot) && snapshot_needs_containment(snapshot));
        const char *reason = snapshot->reason;
        assert_true(is_contested(snapshot) && snapshot->reason == reason);

        snapshot = snapshot_with(sign, 1);
        snapshot->markers.repaired_at = NOW - MINUTE;
        assert_false(is_contested(snapshot));
        snapshot = snapshot_with(sign, 1);
        snapshot->stores_differ = true;
        assert_false(is_contested(snapshot));
        snapshot = snapshot_with(sign, 1);
        snapshot->wall_at += 7 * DAY;
        assert_false(is_contested(snapshot));

        Mute mute = {.id = "was-split-brain", .until = NOW + DAY};
        pair.mutes = (Mutes){&mute, .count = 1};
        assert_false(is_contested(snapshot_with(sign, 1)));
        mute.until = NOW;
        assert_true(is_contested(snapshot_with(sign, 1)));
        pair.mutes = (Mutes){0};
    }
}

static void the_journals_are_checked_once_after_a_crash(void **state)
{
    (void)state;
    Event events[] = {ago(DAY, EVENT_TAKEOVER, UNKNOWN), ago(HOUR, EVENT_UNCLEAN_TAKEOVER, UNKNOWN),
                      ago(MINUTE, EVENT_JOURNALS_CHECKED, UNKNOWN)};
    assert_false(known(overlap_unchecked_since(&pair, snapshot_with(events, 1), NOW - DAY)));
    assert_int_equal(overlap_unchecked_since(&pair, snapshot_with(events, 2), UNKNOWN), NOW - HOUR);
    assert_false(known(overlap_unchecked_since(&pair, snapshot_with(events, 3), NOW - HOUR)));
    assert_false(is_contested(snapshot_with(events, 3)));

    Snapshot *snapshot = snapshot_with(NULL, 0);
    snapshot->timeline = &(Timeline){.hosts[1].covered_since = UNKNOWN};
    assert_int_equal(overlap_unchecked_since(&pair, snapshot, NOW - HOUR), NOW - HOUR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_restart_does_not_shorten_the_overlap),
        cmocka_unit_test(the_store_is_contested_until_it_is_repaired),
        cmocka_unit_test(the_journals_are_checked_once_after_a_crash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
