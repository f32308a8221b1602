#include "tests/unit/recorded.h"
#include "tests/unit/unit.h"

static const char ORPHAN[] = "orphaned-subscription", STALLED[] = "stalled-subscription";
static const Millis DAYS = DAY;

static const Review *review_after(const Recorded *recorded, const Review *last)
{
    return recorded_review(recorded, &(RecentHistory){.last_poll = last}, &SUBSCRIPTION_CHECKS);
}

static Recorded *offline(Millis now, Millis started, Number pending)
{
    Recorded *recorded = recorded_at(now, started);
    recorded_subscription(recorded, pending);
    return recorded;
}

/* The subscription already had one of its messages when the broker started. */
static Recorded *older_than_broker(Millis now, Millis started, Number pending)
{
    Recorded *recorded = offline(now, started, pending);
    recorded->destinations[0].enqueued = pending - 1;
    return recorded;
}

static bool warns(const Review *review)
{
    const Finding *finding = recorded_finding(review, ORPHAN);
    return finding && finding->severity == SEVERITY_WARNING;
}

static void a_first_run_goes_by_the_time_active(void **state)
{
    (void)state;
    const Review *review = review_after(older_than_broker(3 * DAYS, 0, 500), NULL);
    assert_true(warns(review));
    assert_string_equal(recorded_finding(review, ORPHAN)->subject, "c:n");
    assert_int_equal(review_idleness(review, "c", "n")->offline_since, RECORDED_EPOCH);

    Recorded *waited = offline(30 * DAYS, 0, 500);
    waited->snapshot.lock.acquired_at = waited->snapshot.wall_at - HOUR;
    assert_outcome(review_after(waited, NULL), ORPHAN, OUTCOME_PASSED);
    waited->destinations[0].enqueued = 20; /* the rest is from before the takeover */
    assert_outcome(review_after(waited, NULL), ORPHAN, OUTCOME_NOT_CHECKED);

    Recorded *consumed = offline(3 * DAYS, 0, 500);
    consumed->subscriptions[0].dispatched = consumed->subscriptions[0].dequeued = 1;
    assert_outcome(review_after(consumed, NULL), ORPHAN, OUTCOME_NOT_CHECKED);
}

static void what_is_not_proved_is_only_info(void **state)
{
    (void)state;
    Recorded *no_lock = offline(3 * DAYS, 0, 500), *younger = offline(3 * DAYS, 0, 500);
    no_lock->snapshot.lock.acquired_at = UNKNOWN;
    younger->destinations[0].enqueued = 9000;
    const Recorded *cases[] = {no_lock, younger, offline(3 * DAYS, 0, 500)};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Review *review = review_after(cases[i], NULL);
        assert_outcome(review, ORPHAN, OUTCOME_RAISED);
        assert_false(warns(review));
        assert_int_equal(review_idleness(review, "c", "n")->orphaned, TRI_UNKNOWN);
        assert_int_equal(review_idleness(review, "c", "n")->offline_since,
                         RECORDED_EPOCH + 3 * DAYS);
    }
}

static void the_first_message_on_a_quiet_topic_makes_no_orphan(void **state)
{
    (void)state;
    const Review *review =
        review_after(offline(5 * DAYS, 0, 1), review_after(offline(4 * DAYS, 0, 0), NULL));
    assert_false(warns(review));
    assert_true(warns(review_after(offline(7 * DAYS, 0, 1), review)));
}

static void an_orphan_outlasts_a_run_without_access_and_a_failover(void **state)
{
    (void)state;
    const Review *first = review_after(older_than_broker(HOUR, 0, 5), NULL);
    assert_false(warns(first));
    Recorded *unchecked = recorded_at(DAYS, 0);
    unchecked->catalog.subscriptions_state.known = false;
    const Review *lacks_access = review_after(unchecked, first);
    assert_true(recorded_result(lacks_access, ORPHAN)->lacks_access);
    assert_int_equal(lacks_access->subscriptions_at, first->subscriptions_at);
    assert_string_equal(lacks_access->broker_id, first->broker_id);

    const Review *review = review_after(offline(2 * DAYS, 0, 9), lacks_access);
    assert_true(warns(review));
    review = review_after(offline(3 * DAYS, 3 * DAYS - HOUR, 12), review);
    assert_true(warns(review));
    assert_int_equal(review_idleness(review, "c", "n")->offline_since, RECORDED_EPOCH);

    Recorded *visited = offline(4 * DAYS, 3 * DAYS - HOUR, 12);
    visited->subscriptions[0].dispatched = 12;
    assert_outcome(review_after(visited, review), ORPHAN, OUTCOME_PASSED);
}

/* Simulates a month, hour by hour. Messages arrive, the subscriber consumes them all at 02:00, and
 * a broker starts about every `restarts` hours. */
static size_t warnings_of_a_month(Random *random, Millis retires_at, size_t restarts)
{
    const Review *last = NULL;
    size_t warnings = 0, pace = 1 + random_below(random, 30);
    Millis started = 0;
    Number pending = 0, taken = 0, inherited = 0, sent = 0;
    for (Millis now = HOUR; now < 30 * DAYS; now += HOUR) {
        Number more = (Number)random_below(random, 3);
        pending += more;
        sent += more;
        if (now % DAYS == 2 * (Millis)HOUR && now < retires_at) {
            taken += pending;
            pending = 0;
        }
        if (!random_below(random, restarts)) {
            started = now;
            taken = sent = 0;
            inherited = pending;
        }
        if (random_below(random, pace))
            continue;
        Recorded *recorded = offline(now + MINUTE, started, pending);
        recorded->destinations[0].enqueued = sent;
        recorded->subscriptions[0].enqueued = inherited + sent;
        recorded->subscriptions[0].dispatched = recorded->subscriptions[0].dequeued = taken;
        last = review_after(recorded, last);
        warnings += warns(last);
    }
    return warnings;
}

static void a_nightly_subscriber_is_no_orphan_until_it_retires(void **state)
{
    (void)state;
    Random random = {7};
    for (int round = 0; round < 40; round++) {
        assert_int_equal(warnings_of_a_month(&random, 99 * DAYS, 5 + random_below(&random, 99)), 0);
        assert_true(warnings_of_a_month(&random, 5 * DAYS, 100) > 0);
    }
}

static Recorded *online(Millis now, Millis started, Number acknowledged)
{
    Recorded *recorded = offline(now, started, 0);
    recorded->subscriptions[0].online = YES;
    recorded->subscriptions[0].in_flight = 10;
    recorded->subscriptions[0].dequeued = acknowledged;
    return recorded;
}

static void a_stall_is_timed_from_when_it_was_seen_online(void **state)
{
    (void)state;
    const Review *first =
        review_after(online(DAYS, 0, 0), review_after(offline(HOUR, 0, 10), NULL));
    assert_outcome(first, STALLED, OUTCOME_NOT_CHECKED);
    assert_outcome(review_after(online(2 * DAYS, 0, 0), first), STALLED, OUTCOME_RAISED);
    assert_outcome(review_after(online(2 * DAYS, 0, 1), first), STALLED, OUTCOME_PASSED);
    assert_outcome(review_after(online(2 * DAYS, DAYS + HOUR, 0), first), STALLED,
                   OUTCOME_NOT_CHECKED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_first_run_goes_by_the_time_active),
        cmocka_unit_test(what_is_not_proved_is_only_info),
        cmocka_unit_test(the_first_message_on_a_quiet_topic_makes_no_orphan),
        cmocka_unit_test(an_orphan_outlasts_a_run_without_access_and_a_failover),
        cmocka_unit_test(a_nightly_subscriber_is_no_orphan_until_it_retires),
        cmocka_unit_test(a_stall_is_timed_from_when_it_was_seen_online),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
