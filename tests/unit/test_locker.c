/* Tests the proofs that need no log line: a standby's start thread, and a broker's connections to
 * its database. A model of each produces the script's output, and the verdict is compared with the
 * model. */
#include "tests/unit/unit.h"

#include <inttypes.h>
#include <stdio.h>

#include "probes/base/shared.h"
#include "probes/base/state.h"
#include "probes/checks/judge.h"
#include "probes/host/locker.h"
#include "probes/host/xml/broker_xml.h"
#include "tests/unit/journal_fixture.h"
#include "tests/unit/pair_fixture.h"

enum { POLL = SECOND, INTERVAL = 10 * SECOND, KEEP_ALIVE = 30 * SECOND };

#define DATABASE "0500000A 5432" /* 10.0.0.5 */

typedef struct {
    Fixture *pair;
    LockerWatch *watches[PAIR_SIZE];
    Millis now;
    bool logs_waiting;
} Watched;

static const char *saved_file(const char *broker)
{
    return state_path(test_arena(), "test", arena_printf(test_arena(), "%s.standby", broker),
                      &(Error){0});
}

/* Simulates a new run of amqtop. */
static void run_again(Watched *it)
{
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        locker_watch_free(it->watches[i]);
        it->watches[i] = locker_watch_new("test", &it->pair->config.brokers[i]);
    }
}

static Watched watch(void)
{
    Watched it = {fixture_healthy(), .now = FIXTURE_START};
    remove(saved_file("mq-a"));
    remove(saved_file("mq-b"));
    for (size_t i = 0; i < PAIR_SIZE; i++)
        it.pair->installations[i]->xml.locking.acquire_interval = INTERVAL;
    run_again(&it);
    return it;
}

static void unwatch(Watched *it)
{
    for (size_t i = 0; i < PAIR_SIZE; i++)
        locker_watch_free(it->watches[i]);
    fixture_free(it->pair);
}

/* One poll of each host, whose locker script prints the given lines; then the judgement. */
static const Snapshot *poll_pair(Watched *it, const char *of_active, const char *of_standby)
{
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        fixture_sample(it->pair, i, i ? LOOKS_STANDBY : LOOKS_ACTIVE, it->now, it->now);
        locker_watch_parse(it->watches[i], it->pair->tables[i],
                           arena_printf(test_arena(), "uptime %.2f\n%s\nend\n",
                                        (double)it->now / SECOND, i ? of_standby : of_active));
    }
    if (!it->logs_waiting)
        it->pair->logs[1]->phase = LOG_SILENT;
    /* The snapshot gets no catalog, because an awaited list would keep it from being settled. */
    shared_release(it->pair->snapshot);
    const Snapshot *snapshot = it->pair->snapshot = judge_pair(
        &it->pair->config, it->pair->observed, it->now, FIXTURE_WALL + it->now - FIXTURE_START);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        locker_watch_set_waiting(it->watches[i], snapshot->brokers[i].waits);
    it->now += POLL;
    return snapshot;
}

/* The thread wakes every `period`, or never if that is 0, and uses `cpu_percent` of a CPU. */
typedef struct {
    Millis period, phase;
    Number wakeups_a_try, cpu_percent;
} Thread;

static const Snapshot *poll_thread(Watched *it, Thread thread)
{
    Number tries = thread.period ? (it->now + thread.phase) / thread.period : 0;
    return poll_pair(it, "",
                     arena_printf(test_arena(), "starter 101 S %" PRId64 " %" PRId64,
                                  500 + tries * thread.wakeups_a_try,
                                  it->now / 10 * thread.cpu_percent / 100));
}

static Thread retrying(Random *random)
{
    return (Thread){INTERVAL + (Millis)random_below(random, 200),
                    (Millis)random_below(random, INTERVAL), 1 + (Number)random_below(random, 20),
                    0};
}

static void one_command_proves_a_standby_within_an_interval(void **state)
{
    (void)state;
    Random random = {1};
    for (int round = 0; round < 50; round++) {
        Watched it = watch();
        Thread thread = retrying(&random);
        const Snapshot *snapshot;
        while (!(snapshot = poll_thread(&it, thread))->settled)
            assert_int_equal(snapshot->verdict, VERDICT_UNKNOWN);
        assert_int_equal(snapshot->verdict, VERDICT_HEALTHY);
        assert_in_range(it.now - FIXTURE_START, 0, INTERVAL + 3 * POLL);

        for (int run = 0; run < 4; run++) {
            it.now += (Millis)random_below(&random, run % 2 ? DAY : INTERVAL);
            run_again(&it);
            assert_int_equal(poll_thread(&it, thread)->verdict, VERDICT_HEALTHY);
        }
        unwatch(&it);
    }
}

static void a_thread_that_does_anything_else_proves_nothing(void **state)
{
    (void)state;
    Random random = {2};
    for (int round = 0; round < 60; round++) {
        Watched it = watch();
        Thread thread = retrying(&random);
        if (round % 3 == 0)
            thread.period = 0;
        else if (round % 3 == 1)
            thread.period = 50 + (Millis)random_below(&random, POLL - 50);
        else
            thread.cpu_percent = 20 + (Number)random_below(&random, 80);
        for (int i = 0; i < 40; i++)
            assert_int_equal(poll_thread(&it, thread)->verdict, VERDICT_UNKNOWN);
        assert_true(it.pair->snapshot->settled && it.pair->snapshot->unproved);
        unwatch(&it);
    }
}

static void a_young_process_is_not_proved_by_its_thread(void **state)
{
    (void)state;
    Watched it = watch();
    it.pair->ids[1]->started_monotonic = FIXTURE_START;
    for (int i = 0; i < 25; i++)
        assert_int_equal(poll_thread(&it, (Thread){INTERVAL, 0, 1, 0})->brokers[1].role,
                         ROLE_STARTING);
    unwatch(&it);
}

static void a_proof_lasts_as_long_as_its_process(void **state)
{
    (void)state;
    Watched it = watch();
    it.logs_waiting = true;
    assert_int_equal(poll_pair(&it, "", "")->verdict, VERDICT_HEALTHY);
    it.logs_waiting = false;
    it.now += 30 * (Millis)DAY;
    run_again(&it);
    assert_int_equal(poll_pair(&it, "", "")->verdict, VERDICT_HEALTHY);

    static const char *const OTHERS[] = {"1 host1 100 5001 1", "1 host1 101 5000 1",
                                         "1 reboot 100 5000 1", "2 host1 100 5000 1", ""};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++) {
        assert_true(state_write(saved_file("mq-b"), OTHERS[i], &(Error){0}));
        run_again(&it);
        assert_int_equal(poll_pair(&it, "", "")->verdict, VERDICT_UNKNOWN);
    }
    unwatch(&it);
}

static void a_proof_ends_when_the_process_takes_the_lock_or_stops_trying(void **state)
{
    (void)state;
    for (int seen_to_serve = 0; seen_to_serve < 2; seen_to_serve++) {
        Watched it = watch();
        while (poll_thread(&it, (Thread){INTERVAL, 0, 1, 0})->verdict != VERDICT_HEALTHY)
            assert_true(it.now < FIXTURE_START + MINUTE);
        const char *still =
            arena_printf(test_arena(), "starter 101 S %" PRId64 " 0", 500 + it.now / INTERVAL);
        if (seen_to_serve)
            locker_watch_set_waiting(it.watches[1], NO);
        else
            it.now += HOUR;
        run_again(&it);
        assert_int_equal(poll_pair(&it, "", still)->verdict, VERDICT_UNKNOWN);
        unwatch(&it);
    }
}

static Watched watch_database(bool row_lock)
{
    Watched it = watch();
    it.logs_waiting = true;
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        BrokerXml *xml = &it.pair->installations[i]->xml;
        xml->adapter = ADAPTER_JDBC;
        xml->locker = LOCKER_DATABASE;
        xml->locking = (Locking){KEEP_ALIVE, INTERVAL, .lease = !row_lock, .row_lock = row_lock};
    }
    return it;
}

static const char *connection(Millis sent_ago, Millis received_ago)
{
    return arena_printf(test_arena(), "connection 01 " DATABASE " 0 %" PRId64 " %" PRId64 " 1\n",
                        sent_ago, received_ago);
}

/* A pool whose first connection renews the lock, in a database that freezes at `frozen_at`. */
static const char *pool(Millis now, Millis frozen_at, bool timed)
{
    Millis answered = (now < frozen_at ? now : frozen_at - 1) / KEEP_ALIVE * KEEP_ALIVE;
    Millis sent = now >= answered + KEEP_ALIVE ? answered + KEEP_ALIVE : answered;
    return arena_printf(test_arena(), "keep-alive %" PRId64 "\n%s%s", sent / KEEP_ALIVE,
                        timed ? connection(now - sent, now - answered)
                              : "connection 01 " DATABASE " 0\n",
                        timed ? connection(HOUR, HOUR + 2) : "");
}

static void a_frozen_database_is_named_and_a_quiet_one_is_not(void **state)
{
    (void)state;
    Random random = {3};
    for (int round = 0; round < 20; round++) {
        Watched it = watch_database(true);
        bool timed = round % 2;
        Millis frozen_at = it.now + MINUTE + (Millis)random_below(&random, MINUTE);
        Millis asked_at = (frozen_at + KEEP_ALIVE - 1) / KEEP_ALIVE * KEEP_ALIVE;
        for (Millis now; (now = it.now) < asked_at + 2 * MINUTE;) {
            if (timed && !random_below(&random, 4))
                run_again(&it);
            const Snapshot *snapshot =
                poll_pair(&it, pool(now, frozen_at, timed), connection(HOUR, 2 * HOUR));
            if (now < asked_at && (timed || now > FIXTURE_START + KEEP_ALIVE))
                assert_int_equal(snapshot->verdict, VERDICT_HEALTHY);
            if (timed && now >= asked_at + ANSWER_LIMIT)
                assert_int_not_equal(snapshot->verdict, VERDICT_HEALTHY);
            if (now > asked_at + KEEP_ALIVE + ANSWER_LIMIT + POLL) {
                assert_int_equal(snapshot->verdict, VERDICT_NO_ACTIVE);
                assert_contains(snapshot->reason, "its database at 10.0.0.5:5432");
            }
        }
        unwatch(&it);
    }
}

static void a_broker_that_has_just_won_its_lock_is_not_stuck_renewing_it(void **state)
{
    (void)state;
    Watched it = watch_database(true);
    const char *untimed = "connection 01 " DATABASE " 0";
    for (int i = 0; i < 60; i++)
        poll_pair(&it, untimed, untimed);
    const char *renewing = arena_printf(test_arena(), "keep-alive 1\n%s", untimed);
    for (int i = 0; i < KEEP_ALIVE / POLL; i++)
        assert_int_equal(poll_pair(&it, renewing, untimed)->verdict, VERDICT_HEALTHY);
    unwatch(&it);
}

static void connections_decide_the_verdict(void **state)
{
    (void)state;
#define FINE "connection 01 " DATABASE " 0 900 899 1\n"
    static const struct {
        const char *active, *standby;
        bool row_lock;
        Verdict verdict;
    } CASES[] = {
        {FINE, FINE, false, VERDICT_HEALTHY},
        {FINE, "connection 01 0000000000000000FFFF00000500000A 5432 0", true, VERDICT_HEALTHY},
        /* One slow query, beside a connection that is answered. */
        {FINE "connection 01 " DATABASE " 0 90000 99000 1", FINE, false, VERDICT_HEALTHY},
        /* The last message of an exchange has no answer. */
        {"connection 01 " DATABASE " 0 20000 20004 1", FINE, true, VERDICT_HEALTHY},
        {"", "", false, VERDICT_UNKNOWN},
        {"", FINE, true, VERDICT_UNKNOWN},
        {"connection 01 " DATABASE " 0 5000 9000 1", FINE, true, VERDICT_UNKNOWN},
        {FINE, "connection 01 0600000A 5432 0 900 899 1", false, VERDICT_UNKNOWN},
        {FINE, "", true, VERDICT_NO_STANDBY},
        {FINE, "connection 02 " DATABASE " 3", true, VERDICT_NO_STANDBY},
        {FINE, "connection 01 " DATABASE " 0 60000 60000 0", true, VERDICT_NO_STANDBY},
        {FINE, "connection 01 " DATABASE " 0 60000 70000 1", false, VERDICT_NO_STANDBY},
        {"connection 08 " DATABASE " 0", FINE, true, VERDICT_NO_ACTIVE},
        {"connection 02 " DATABASE " 4", FINE, false, VERDICT_NO_ACTIVE},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Watched it = watch_database(CASES[i].row_lock);
        while (!poll_pair(&it, CASES[i].active, CASES[i].standby)->settled)
            assert_true(it.now < FIXTURE_START + 20 * SECOND);
        if (it.pair->snapshot->verdict != CASES[i].verdict)
            fail_msg("case %zu: %s", i, it.pair->snapshot->reason);
        unwatch(&it);
    }
}

static const char *no_property(void *context, const char *name, Strings files)
{
    (void)context, (void)name, (void)files;
    return NULL;
}

static void the_database_is_known_only_as_far_as_it_is_spelled_out(void **state)
{
    (void)state;
    static const struct {
        const char *url;
        bool named;
        int ports[2];
    } URLS[] = {
        {"jdbc:postgresql://db:6543/mq?password=a:77", true, {6543}},
        {"jdbc:mysql://a:3306,b:3307/mq", true, {3306, 3307}},
        {"jdbc:oracle:thin:mq/a:77:b@db:1522:mq", true, {1522}},
        {"jdbc:oracle:thin:@(ADDRESS=(HOST=db)(PORT=1523))", true, {1523}},
        {"jdbc:sqlserver://db:1444;password=a:77", true, {1444}},
        {"jdbc:postgresql://[fd00:1:2::5]:5433/mq", true, {5433}},
        {"jdbc:postgresql://db/mq", true, {0}},
        {"${db.url}", false, {0}},
        {"#{systemEnvironment['DB']}", false, {0}},
    };
    for (size_t i = 0; i < COUNT_OF(URLS); i++) {
        const char *text = arena_printf(
            test_arena(),
            "<beans><bean id='db'><property name='url' value=\"%s\"/></bean><broker>"
            "<persistenceAdapter><jdbcPersistenceAdapter dataSource='#db'/></persistenceAdapter>"
            "</broker></beans>",
            URLS[i].url);
        BrokerXml xml = broker_xml_read(test_arena(), test_arena(), text, strlen(text),
                                        &(Launch){0}, (PropertySource){.find = no_property});
        const int *ports = URLS[i].ports;
        assert_true(xml.locking.row_lock);
        assert_int_equal(xml.database != 0, URLS[i].named);
        assert_int_equal(xml.database_ports.count, (ports[0] != 0) + (ports[1] != 0));
        for (size_t j = 0; j < xml.database_ports.count; j++)
            assert_int_equal(xml.database_ports.items[j], ports[j]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_command_proves_a_standby_within_an_interval),
        cmocka_unit_test(a_thread_that_does_anything_else_proves_nothing),
        cmocka_unit_test(a_young_process_is_not_proved_by_its_thread),
        cmocka_unit_test(a_proof_lasts_as_long_as_its_process),
        cmocka_unit_test(a_proof_ends_when_the_process_takes_the_lock_or_stops_trying),
        cmocka_unit_test(a_frozen_database_is_named_and_a_quiet_one_is_not),
        cmocka_unit_test(a_broker_that_has_just_won_its_lock_is_not_stuck_renewing_it),
        cmocka_unit_test(connections_decide_the_verdict),
        cmocka_unit_test(the_database_is_known_only_as_far_as_it_is_spelled_out),
    };
    return cmocka_run_group_tests(tests, fixture_begin, fixture_end);
}
