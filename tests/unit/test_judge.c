#include "tests/unit/unit.h"

#include "probes/base/shared.h"
#include "tests/unit/pair_fixture.h"

static void a_healthy_pair_turns_unknown_as_its_evidence_ages(void **state)
{
    (void)state;
    Fixture *pair = fixture_healthy();
    assert_int_equal(fixture_judge(pair, FIXTURE_START + EVIDENCE_MAX_AGE)->verdict,
                     VERDICT_HEALTHY);
    const Snapshot *snapshot = fixture_judge(pair, FIXTURE_START + EVIDENCE_MAX_AGE + 1);
    assert_int_equal(snapshot->verdict, VERDICT_UNKNOWN);
    assert_false(snapshot->lock.known);
    fixture_free(pair);
}

enum { STORE_SPOILS = 5, SPOILS = 19 + STORE_SPOILS };

static void spoil_store(Fixture *pair, size_t which, size_t either)
{
    switch (which) {
    case 0:
        pair->tables[0]->processes.items[0].unmounted = true;
        pair->stores[0]->device = "08:01";
        break;
    case 1:
        pair->stores[either]->directory_exists = NO;
        pair->stores[either]->content_stamp = pair->stores[either]->inode_stamp = NULL;
        break;
    case 2:
        pair->stores[0]->filesystem.options = "ro,hard";
        break;
    case 3:
        pair->logs[0]->phase = LOG_AWAITING_STORE;
        break;
    default:
        pair->logs[0]->store_failure = "Ignoring no space left exception";
        pair->logs[0]->store_failed_at = FIXTURE_WALL - SECOND;
        break;
    }
}

static void spoil(Fixture *pair, size_t which)
{
    size_t either = which / SPOILS % PAIR_SIZE;
    switch (which % SPOILS) {
    case 0:
        pair->tables[either]->reading.asked -= 2 * EVIDENCE_MAX_AGE;
        break;
    case 1:
        pair->tables[either]->reading.error.kind = ERROR_UNREACHABLE;
        break;
    case 2:
        pair->stores[either]->reading.asked -= 2 * EVIDENCE_MAX_AGE;
        break;
    case 3:
        pair->stores[either]->reading.error.kind = ERROR_FAILED;
        break;
    case 4:
        pair->stores[either]->content_stamp = either ? "one" : "another";
        break;
    case 5:
        pair->observed[either].store = NULL;
        break;
    case 6:
        pair->observed[either].store_asked = FIXTURE_START - ANSWER_LIMIT;
        break;
    case 7:
        pair->tables[either]->processes.items[0].stopped = true;
        break;
    case 8:
        pair->stores[1]->lock_writable = TRI_UNKNOWN;
        break;
    case 9:
        pair->logs[1]->reading.error.kind = ERROR_FORBIDDEN;
        break;
    case 10:
        pair->ids[1]->started_at = FIXTURE_WALL - MINUTE;
        pair->ids[1]->started_monotonic = FIXTURE_START - MINUTE;
        break; /* the line is older */
    case 11:
        pair->tables[0]->processes.items[0].open_locks.items[0].name = LOCK_DELETED;
        break;
    case 15:
        pair->observed[either].resumed_at = FIXTURE_START + 1;
        break;
    case 16: /* the line is from before the clock was set back, and before this process */
        pair->logs[1]->at = FIXTURE_WALL + HOUR;
        pair->logs[1]->since = pair->ids[1]->started_monotonic - 1;
        break;
    case 17:
        pair->logs[either]->reading.error.kind = ERROR_UNREACHABLE;
        break;
    case 14:
        pair->stores[either]->ignores_lock = true;
        pair->stores[!either]->ignores_lock = false;
        pair->stores[either]->unused_lock = "none";
        break;
    case 13:
        pair->logs[0]->phase = LOG_STOPPING; /* with its port still open */
        break;
    case 12:
        pair->tables[0]->processes.items[0].store_lock = NULL;
        break;
    case 18:
        pair->tables[0]->processes.items[0].listeners.items[0].owned = false;
        break;
    default:
        spoil_store(pair, SPOILS - 1 - which % SPOILS, either);
        break;
    }
}

static void no_spoilt_pair_is_healthy(void **state)
{
    (void)state;
    Random random = {1};
    for (size_t round = 0; round < 3000; round++) {
        Fixture *pair = fixture_healthy();
        spoil(pair, round);
        for (size_t more = round < SPOILS * PAIR_SIZE ? 0 : random_below(&random, 4); more; more--)
            spoil(pair, random_next(&random));
        const Snapshot *snapshot = fixture_judge(pair, FIXTURE_START);
        assert_int_not_equal(snapshot->verdict, VERDICT_HEALTHY);
        assert_int_not_equal(snapshot->verdict, VERDICT_SPLIT_BRAIN);
        fixture_free(pair);
    }
}

/* Samples both hosts at random. Each sample shows some instant between its request and its answer.
 * mq-a has the store open until `released`, and mq-b from `taken`. Returns when the verdict was
 * first split-brain, or 0. */
static Millis first_alarm(Random *random, Millis released, Millis taken)
{
    Fixture *pair = fixture_healthy();
    Millis asked[PAIR_SIZE] = {FIXTURE_START, FIXTURE_START}, alarm = 0;
    for (Millis now = FIXTURE_START; now < FIXTURE_START + 20 * SECOND && !alarm;) {
        now += 1 + (Millis)random_below(random, 400);
        size_t i = random_below(random, PAIR_SIZE);
        i = now - asked[!i] > SECOND ? !i : i;
        Millis instant = asked[i] + (Millis)random_below(random, (size_t)(now - asked[i]));
        bool holds = i ? instant >= taken : instant < released;
        fixture_sample(pair, i, holds ? LOOKS_ACTIVE : LOOKS_STANDBY, asked[i], now);
        asked[i] = now;
        alarm = fixture_judge(pair, now)->verdict == VERDICT_SPLIT_BRAIN ? now : 0;
    }
    fixture_free(pair);
    return alarm;
}

static void a_failover_is_never_a_split_brain_and_an_overlap_always_is(void **state)
{
    (void)state;
    Random random = {2};
    for (int round = 0; round < 200; round++) {
        Millis taken = FIXTURE_START + SECOND + (Millis)random_below(&random, 5 * SECOND);
        assert_int_equal(first_alarm(&random, taken, taken), 0);
        assert_in_range(first_alarm(&random, taken + MINUTE, taken), taken, taken + 6 * SECOND);
    }
}

static void a_lock_of_another_library_does_not_count(void **state)
{
    (void)state;
    Fixture *pair = fixture_healthy();
    ProcessTable *table = pair->tables[1];
    table->processes.items[0].files_visible = false;
    FileLock lock = {100, "08:01", "5", .whole_file = true, .since = FIXTURE_START};
    table->locks = (FileLocks){&lock, .count = 1};
    assert_int_equal(fixture_judge(pair, FIXTURE_START)->verdict, VERDICT_HEALTHY);
    lock.whole_file = false;
    assert_int_equal(fixture_judge(pair, FIXTURE_START)->verdict, VERDICT_SPLIT_BRAIN);
    fixture_free(pair);
}

static void a_slow_log_is_not_a_hung_store(void **state)
{
    (void)state;
    Fixture *pair = fixture_healthy();
    pair->observed[0].log = NULL;
    pair->observed[0].log_asked = FIXTURE_START - 2 * ANSWER_LIMIT;
    assert_false(fixture_judge(pair, FIXTURE_START)->settled);
    assert_int_equal(pair->snapshot->brokers[0].role, ROLE_UNKNOWN);
    pair->observed[0].log_asked = FIXTURE_START - MINUTE;
    assert_int_equal(fixture_judge(pair, FIXTURE_START)->verdict, VERDICT_HEALTHY);
    fixture_free(pair);
}

static void a_frozen_host_is_not_a_hung_broker(void **state)
{
    (void)state;
    Fixture *pair = fixture_healthy();
    pair->observed[0].store_asked = FIXTURE_START;
    assert_int_not_equal(fixture_judge(pair, FIXTURE_START + 4 * SECOND)->brokers[0].role,
                         ROLE_HUNG);
    assert_int_equal(fixture_judge(pair, FIXTURE_START + 6 * SECOND)->brokers[0].role,
                     ROLE_UNKNOWN);
    fixture_free(pair);
}

static void a_prompt_for_a_login_does_not_hold_up_the_verdict(void **state)
{
    (void)state;
    Fixture *pair = fixture_healthy();
    pair->config.brokers[0].jolokia = "http://127.0.0.1:8161/api/jolokia";
    pair->observed[0].stats_asked = FIXTURE_START;
    assert_int_equal(fixture_judge(pair, FIXTURE_START)->verdict, VERDICT_UNKNOWN);
    pair->observed[0].login_asked = true;
    assert_int_equal(fixture_judge(pair, FIXTURE_START)->verdict, VERDICT_HEALTHY);
    fixture_free(pair);
}

static void a_lost_connection_is_not_a_missing_standby(void **state)
{
    (void)state;
    Fixture *pair = fixture_healthy();
    pair->stores[1]->reading.error.kind = ERROR_UNREACHABLE;
    assert_int_equal(fixture_judge(pair, FIXTURE_START)->verdict, VERDICT_UNKNOWN);
    pair->stores[1]->reading.error.kind = ERROR_UNTRUSTED;
    assert_int_equal(fixture_judge(pair, FIXTURE_START)->verdict, VERDICT_UNKNOWN);
    fixture_free(pair);
}

static void a_store_is_unreadable_only_at_the_second_try(void **state)
{
    (void)state;
    Fixture *pair = fixture_healthy();
    StoreSample *store = pair->stores[0];
    store->content_stamp = store->inode_stamp = NULL;
    store->stamp_since = store->reading.asked + 1;
    assert_int_equal(fixture_judge(pair, FIXTURE_START)->verdict, VERDICT_UNKNOWN);
    assert_true(pair->snapshot->wants_resample);
    store->stamp_since = store->reading.asked - 1;
    assert_int_equal(fixture_judge(pair, FIXTURE_START)->verdict, VERDICT_UNKNOWN);
    assert_false(pair->snapshot->wants_resample);
    assert_contains(pair->snapshot->reason, "/mnt/kahadb cannot be read on mq-a");
    fixture_free(pair);
}

static void a_log_ahead_of_the_process_table_is_never_healthy(void **state)
{
    (void)state;
    static const LogPhase NEWS[] = {LOG_STOPPING, LOG_STOPPED, LOG_FAILED, LOG_BOOTING,
                                    LOG_WAITING};
    for (size_t i = 0; i < COUNT_OF(NEWS); i++) {
        Fixture *pair = fixture_healthy();
        pair->logs[0]->phase = NEWS[i];
        pair->logs[0]->since = pair->tables[0]->reading.asked + 1;
        assert_int_equal(fixture_judge(pair, FIXTURE_START)->verdict, VERDICT_UNKNOWN);
        assert_true(pair->snapshot->wants_resample);
        fixture_free(pair);
    }
}

static void a_standby_still_waits_after_its_clock_is_stepped(void **state)
{
    (void)state;
    Random random = {3};
    for (int round = 0; round < 200; round++) {
        Fixture *pair = fixture_healthy();
        pair->tables[1]->clock += (Millis)random_below(&random, 2 * DAY) - DAY;
        assert_int_equal(fixture_judge(pair, FIXTURE_START)->verdict, VERDICT_HEALTHY);
        fixture_free(pair);
    }
}

static void an_unmounted_store_hangs_its_broker_unless_it_is_back_or_contested(void **state)
{
    (void)state;
    Fixture *pair = fixture_healthy();
    pair->tables[0]->processes.items[0].unmounted = true;
    assert_int_equal(fixture_judge(pair, FIXTURE_START)->verdict, VERDICT_HEALTHY);
    pair->stores[0]->device = "08:01";
    assert_int_equal(fixture_judge(pair, FIXTURE_START)->verdict, VERDICT_NO_ACTIVE);
    assert_contains(pair->snapshot->reason, "mq-a has lost the mount");
    fixture_sample(pair, 1, LOOKS_ACTIVE, FIXTURE_START, FIXTURE_START);
    assert_int_equal(fixture_judge(pair, FIXTURE_START)->brokers[0].role, ROLE_ACTIVE);
    fixture_free(pair);
}

static void a_log_of_warnings_does_not_leave_a_broker_stopping(void **state)
{
    (void)state;
    Fixture *pair = fixture_healthy();
    LogTail *log = pair->logs[0];
    log->phase = LOG_STOPPING;
    log->message = "a, no longer able to keep the exclusive lock so giving up being a master";
    log->at = FIXTURE_WALL - SECOND;
    assert_int_equal(fixture_judge(pair, FIXTURE_START)->brokers[0].role, ROLE_STOPPING);
    log->at = FIXTURE_WALL - MINUTE;
    assert_int_equal(fixture_judge(pair, FIXTURE_START)->verdict, VERDICT_HEALTHY);
    fixture_free(pair);
}

/* Returns the role of mq-a when its Jolokia gives `answer`. Frees `pair`. */
static Role role_given(Fixture *pair, BrokerStats answer)
{
    BrokerStats *stats = SHARED_NEW(BrokerStats);
    *stats = answer;
    pair->observed[0].stats = stats;
    Role role = fixture_judge(pair, FIXTURE_START)->brokers[0].role;
    shared_release(stats);
    fixture_free(pair);
    return role;
}

static Role role_after_stats(ErrorKind failure, Millis age, Millis took, Millis round_trip)
{
    Fixture *pair = fixture_healthy();
    pair->config.brokers[0].jolokia = "http://127.0.0.1:8161/api/jolokia";
    pair->config.brokers[0].jolokia_via = JOLOKIA_VIA_SSH;
    pair->tables[0]->reading.asked -= round_trip;
    Reading reading = {FIXTURE_START - age - took, FIXTURE_START - age, {.kind = failure}};
    return role_given(pair, (BrokerStats){.reading = reading});
}

static void a_jolokia_failure_caused_by_the_connection_proves_nothing(void **state)
{
    (void)state;
    assert_int_equal(role_after_stats(ERROR_TIMEOUT, 0, ANSWER_LIMIT, 50), ROLE_HUNG);
    assert_int_equal(role_after_stats(ERROR_TIMEOUT, 0, ANSWER_LIMIT, SECOND), ROLE_UNKNOWN);
    assert_int_equal(role_after_stats(ERROR_TIMEOUT, 0, 10 * SECOND, SECOND), ROLE_HUNG);
    assert_int_equal(role_after_stats(ERROR_TIMEOUT, MINUTE, ANSWER_LIMIT, 50), ROLE_UNKNOWN);
    assert_int_equal(role_after_stats(ERROR_UNREACHABLE, 0, 0, 50), ROLE_UNKNOWN);
    assert_int_equal(role_after_stats(ERROR_CLOSED, 0, 0, 50), ROLE_ACTIVE);
}

static Role role_of_a_listening_slave(bool served)
{
    Fixture *pair = fixture_healthy();
    pair->tables[0]->changed_at = FIXTURE_START - SECOND;
    pair->observed[0].active_at = pair->tables[0]->changed_at + (served ? 1 : -1);
    return role_given(pair,
                      (BrokerStats){.reading = {.asked = FIXTURE_START, .answered = FIXTURE_START},
                                    .product = PRODUCT_CLASSIC,
                                    .slave = YES,
                                    .jvm_pid = UNKNOWN});
}

static void a_broker_that_was_active_on_its_port_is_not_starting(void **state)
{
    (void)state;
    assert_int_equal(role_of_a_listening_slave(true), ROLE_STOPPING);
    assert_int_equal(role_of_a_listening_slave(false), ROLE_STARTING);
}

static Role role_by_jolokia_alone(JolokiaVia via, ErrorKind failure_of_ssh)
{
    Fixture *pair = fixture_healthy();
    pair->config.brokers[0].jolokia = "http://127.0.0.1:8161/api/jolokia";
    pair->config.brokers[0].jolokia_via = via;
    pair->tables[0]->reading.error.kind = failure_of_ssh;
    return role_given(pair,
                      (BrokerStats){.reading = {.asked = FIXTURE_START, .answered = FIXTURE_START},
                                    .product = PRODUCT_CLASSIC,
                                    .active_since = FIXTURE_START});
}

static void jolokia_counts_only_while_its_tunnel_works(void **state)
{
    (void)state;
    assert_int_equal(role_by_jolokia_alone(JOLOKIA_VIA_SSH, ERROR_UNREACHABLE), ROLE_UNKNOWN);
    assert_int_equal(role_by_jolokia_alone(JOLOKIA_VIA_SSH, ERROR_UNTRUSTED), ROLE_UNKNOWN);
    assert_int_equal(role_by_jolokia_alone(JOLOKIA_VIA_SSH, ERROR_TOO_LARGE), ROLE_ACTIVE);
    assert_int_equal(role_by_jolokia_alone(JOLOKIA_VIA_DIRECT, ERROR_UNREACHABLE), ROLE_ACTIVE);
}

static void the_first_row_of_the_verdict_table_that_fits_wins(void **state)
{
    (void)state;
    static const Verdict VERDICTS[4][4] = {
        {VERDICT_NO_ACTIVE, VERDICT_NO_ACTIVE, VERDICT_RECOVERING, VERDICT_NO_STANDBY},
        {VERDICT_NO_ACTIVE, VERDICT_NO_ACTIVE, VERDICT_RECOVERING, VERDICT_HEALTHY},
        {VERDICT_RECOVERING, VERDICT_RECOVERING, VERDICT_SPLIT_BRAIN, VERDICT_SPLIT_BRAIN},
        {VERDICT_NO_STANDBY, VERDICT_HEALTHY, VERDICT_SPLIT_BRAIN, VERDICT_SPLIT_BRAIN},
    };
    for (Looks a = LOOKS_DOWN; a <= LOOKS_ACTIVE; a++) {
        for (Looks b = LOOKS_DOWN; b <= LOOKS_ACTIVE; b++) {
            Fixture *pair = fixture_healthy();
            fixture_sample(pair, 0, a, FIXTURE_START, FIXTURE_START);
            fixture_sample(pair, 1, b, FIXTURE_START, FIXTURE_START);
            assert_int_equal(fixture_judge(pair, FIXTURE_START)->verdict, VERDICTS[a][b]);
            fixture_free(pair);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_healthy_pair_turns_unknown_as_its_evidence_ages),
        cmocka_unit_test(no_spoilt_pair_is_healthy),
        cmocka_unit_test(a_failover_is_never_a_split_brain_and_an_overlap_always_is),
        cmocka_unit_test(a_lock_of_another_library_does_not_count),
        cmocka_unit_test(a_slow_log_is_not_a_hung_store),
        cmocka_unit_test(a_frozen_host_is_not_a_hung_broker),
        cmocka_unit_test(a_prompt_for_a_login_does_not_hold_up_the_verdict),
        cmocka_unit_test(a_lost_connection_is_not_a_missing_standby),
        cmocka_unit_test(a_store_is_unreadable_only_at_the_second_try),
        cmocka_unit_test(a_log_ahead_of_the_process_table_is_never_healthy),
        cmocka_unit_test(a_standby_still_waits_after_its_clock_is_stepped),
        cmocka_unit_test(an_unmounted_store_hangs_its_broker_unless_it_is_back_or_contested),
        cmocka_unit_test(a_log_of_warnings_does_not_leave_a_broker_stopping),
        cmocka_unit_test(a_jolokia_failure_caused_by_the_connection_proves_nothing),
        cmocka_unit_test(a_broker_that_was_active_on_its_port_is_not_starting),
        cmocka_unit_test(jolokia_counts_only_while_its_tunnel_works),
        cmocka_unit_test(the_first_row_of_the_verdict_table_that_fits_wins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
