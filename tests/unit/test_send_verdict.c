#include "tests/unit/unit.h"

#include "actions/messages/send_verdict.h"

enum { NOW = 1000 * SECOND };

/* A broker that keeps `kept` of the messages, while other clients send and consume. */
static SendEvidence observe(Random *random, Number sent, Number kept, bool journal)
{
    Number before = (Number)random_below(random, 50);
    Number others = random_below(random, 2) ? (Number)random_below(random, 200) : 0;
    Number consumed = (Number)random_below(random, (size_t)(before + others + kept) + 1);
    return (SendEvidence){.sent = sent,
                          .persistent = sent,
                          .enqueued = kept + others,
                          .dequeued = consumed,
                          .depth = kept + others - consumed,
                          .depth_before = before,
                          .backlog = UNKNOWN,
                          .stored = journal ? kept : UNKNOWN};
}

static Tristate arrived(SendEvidence evidence)
{
    return send_verdict(test_arena(), &evidence, NOW).arrived;
}

static void the_journal_decides_whatever_other_clients_do(void **state)
{
    (void)state;
    Random random = {1};
    for (int i = 0; i < 2000; i++) {
        Number sent = 1 + (Number)random_below(&random, 100);
        Number fewer = (Number)random_below(&random, (size_t)sent);
        assert_int_equal(arrived(observe(&random, sent, sent, true)), YES);
        assert_int_equal(arrived(observe(&random, sent, fewer, true)), NO);
        SendEvidence counted = observe(&random, sent, sent, false);
        assert_int_equal(arrived(counted), counted.enqueued == sent ? YES : TRI_UNKNOWN);
    }
}

static const SendEvidence QUIET = {
    10, 10, .enqueued = 10, .depth = 10, .backlog = UNKNOWN, .stored = 10, .browsed = YES};

/* A broker writes a duplicate to the journal before its index or its cursor drops it. */
static void what_is_written_and_then_dropped_is_not_verified(void **state)
{
    (void)state;
    SendEvidence uncounted = QUIET, not_kept = QUIET, not_shown = QUIET;
    assert_int_equal(arrived(QUIET), YES);
    uncounted.enqueued = uncounted.depth = 9;
    not_kept.depth = 9;
    not_shown.browsed = NO;
    assert_int_equal(arrived(uncounted), NO);
    assert_int_equal(arrived(not_kept), NO);
    assert_int_equal(arrived(not_shown), NO);
}

static void only_the_expiry_of_the_sent_messages_counts(void **state)
{
    (void)state;
    SendEvidence evidence = QUIET;
    evidence.depth_before = evidence.expired = evidence.dequeued = 5;
    evidence.depth = 5;
    assert_int_equal(arrived(evidence), YES);
    evidence.depth_before = 0;
    assert_int_equal(arrived(evidence), NO);

    evidence = QUIET;
    evidence.stored_expiry = NOW + SECOND;
    assert_int_equal(arrived(evidence), NO);
    evidence.sent_expiry = evidence.stored_expiry;
    assert_int_equal(arrived(evidence), YES);
}

static void without_evidence_nothing_is_verified(void **state)
{
    (void)state;
    SendEvidence evidence = {10, 10, .backlog = UNKNOWN, .stored = UNKNOWN};
    evidence.enqueued = evidence.dequeued = evidence.expired = evidence.depth = UNKNOWN;
    evidence.depth_before = UNKNOWN;
    assert_int_equal(arrived(evidence), TRI_UNKNOWN);
}

static void what_the_broker_may_remove_from_its_store_is_not_verified(void **state)
{
    (void)state;
    SendEvidence evidence = {10,          10,           .enqueued = 10,
                             .depth = 10, .stored = 10, .duplicates = UNKNOWN};
    assert_int_equal(arrived(evidence), YES);
    evidence.cache_overrun = true;
    assert_int_equal(arrived(evidence), TRI_UNKNOWN);
    evidence.cache_overrun = false;
    evidence.duplicates = 1;
    assert_int_equal(arrived(evidence), NO);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_journal_decides_whatever_other_clients_do),
        cmocka_unit_test(what_is_written_and_then_dropped_is_not_verified),
        cmocka_unit_test(only_the_expiry_of_the_sent_messages_counts),
        cmocka_unit_test(without_evidence_nothing_is_verified),
        cmocka_unit_test(what_the_broker_may_remove_from_its_store_is_not_verified),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
