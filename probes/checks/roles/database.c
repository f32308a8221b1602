/* A broker sends its database a request at least once in each period of its locker: the active
 * broker renews the lock, and a standby tries to take it. A request is answered; or it fails, which
 * the broker logs; or it hangs, which shows on the TCP connection. Below, `due` is one period plus
 * the time allowed for an answer, so a working broker has had an answer within the last `due`. */
#include "probes/checks/roles/database.h"

#include "probes/base/format.h"
#include "probes/base/str.h"

enum {
    JDBC_KEEP_ALIVE = 30 * SECOND, /* the default lockKeepAlivePeriod */
    SLOW_ANSWER = SECOND / 2,
    FAILURE_OUTDATED_BY = 2 * SECOND, /* an earlier answer may be the error itself */
};

/* Returns NULL unless the latest poll read this process's connections. */
static const DatabaseConnections *connections_of(const BrokerFacts *facts)
{
    const LockerState *state = facts_locker_state(facts);
    return state && state->polled_at == facts->table->reading.asked ? &state->database : NULL;
}

/* Returns, for example, "its database at 10.0.0.5:5432". */
static const char *database_title(const BrokerFacts *facts)
{
    const char *address = facts->table->locker.database.address;
    Ports ports = facts_xml(facts)->database_ports;
    return address       ? arena_printf(facts->arena, "its database at %s", address)
           : ports.count ? arena_printf(facts->arena, "its database on port %d", ports.items[0])
                         : "its database";
}

static Proof proof_that(const BrokerFacts *facts, Tristate answers, const char *verb,
                        const char *suffix)
{
    return (Proof){answers, .text = arena_printf(facts->arena, "%s %s%s", verb,
                                                 database_title(facts), suffix)};
}

static const char *for_duration(const BrokerFacts *facts, Millis duration)
{
    return arena_printf(facts->arena, " for %s", format_duration(facts->arena, (double)duration));
}

static bool was_answered_within(const DatabaseConnections *connections, Millis limit)
{
    return known(connections->answered_ago) && connections->answered_ago <= limit;
}

/* The lease locker logs each failure as a warning. */
static bool would_log_failure(const BrokerFacts *facts)
{
    return facts->log &&
           (facts->log->coverage == LOG_COMPLETE || facts->log->coverage == LOG_WARNINGS_ONLY);
}

/* A data source with no pool is connected only during a request. */
static bool is_between_requests(const BrokerFacts *facts, const DatabaseConnections *connections)
{
    return facts_xml(facts)->locking.lease && facts_xml(facts)->database_ports.count &&
           !connections->sockets;
}

static Proof unproved(const BrokerFacts *facts, const DatabaseConnections *connections, Millis due)
{
    const char *fix = "so try again in a moment";
    if (connections && !connections->sockets && !facts_xml(facts)->database_ports.count)
        fix = "whose port is not known; put its URL in activemq.xml, or in a properties file that "
              "this user may read";
    else if (connections && connections->connected.count && !known(connections->answered_ago))
        fix = "since `ss` does not show its connections; install iproute2 on its host";
    else if (connections && !connections->sockets && !would_log_failure(facts))
        fix = "since it keeps no connection and its log would not show a failure; `amqtop doctor` "
              "says why";
    else if (connections && locker_watched_for(facts) > due)
        fix = "which it has not queried recently; check lockKeepAlivePeriod, and its log";
    return (Proof){TRI_UNKNOWN,
                   .text = arena_printf(facts->arena, "is not proved to reach %s, %s",
                                        database_title(facts), fix),
                   .pending = can_wait_for_proof(facts, due)};
}

static Proof waits_for_answer(const BrokerFacts *facts, const DatabaseConnections *connections,
                              Millis due)
{
    Proof proof = proof_that(facts, TRI_UNKNOWN, "has been waiting for",
                             for_duration(facts, connections->unanswered));
    proof.pending = can_wait_for_proof(facts, due);
    return proof;
}

static bool has_just_failed(const BrokerFacts *facts, const DatabaseConnections *connections,
                            Millis due)
{
    if (!facts->log || !facts->log->store_failure ||
        !logged_within(facts, facts->log->store_failed_at, due))
        return false;
    Millis age = facts->table->clock - facts->log->store_failed_at;
    return !connections || !was_answered_within(connections, age - FAILURE_OUTDATED_BY);
}

Proof database_answers_active(const BrokerFacts *facts)
{
    if (facts->locker != LOCKER_DATABASE || !facts->main.process)
        return (Proof){.result = YES};
    const Locking *locking = &facts_xml(facts)->locking;
    const LockerState *state = &facts->table->locker;
    const DatabaseConnections *connections = connections_of(facts);
    bool renews = locking->keep_alive > 0 && locking->keep_alive < DAY;
    Millis due = (renews ? locking->keep_alive : JDBC_KEEP_ALIVE) +
                 observed_limit(facts->observed, ANSWER_LIMIT);
    if (has_just_failed(facts, connections, due))
        return proof_that(facts, NO, "logs that it cannot write to", "");
    if (!connections)
        return unproved(facts, connections, due);

    bool answered = was_answered_within(connections, due);
    bool woke = state->keep_alive_woke && state->polled_at - state->keep_alive_woke <= due;
    bool stuck = renews && state->has_keep_alive && !woke && locker_watched_for(facts) > due;
    if (connections->connecting >= observed_limit(facts->observed, ANSWER_LIMIT) && !answered)
        return proof_that(facts, NO, "cannot connect to", "");
    if (locking->row_lock && connections->closed_by_peer && !connections->connected.count)
        return proof_that(facts, NO, "has lost its connection to", "");
    /* Without a pool, a slow query looks like a hang, while another connection renews the lock. */
    bool may_be_slow_query = !known(connections->answered_ago) && state->has_keep_alive && !stuck &&
                             (woke || can_wait_for_proof(facts, due));
    if (connections->unanswered >= due && !may_be_slow_query)
        return proof_that(facts, NO, "has had no answer from",
                          for_duration(facts, connections->unanswered));
    if (stuck && !answered)
        return proof_that(facts, NO, "is stuck renewing its lock in", "");
    if (connections->unanswered >= observed_limit(facts->observed, ANSWER_LIMIT))
        return waits_for_answer(facts, connections, due);
    if (answered || (woke && (connections->connected.count || would_log_failure(facts))) ||
        (renews && is_between_requests(facts, connections) && would_log_failure(facts)))
        return (Proof){YES, .pending = connections->unanswered >= SLOW_ANSWER &&
                                       can_wait_for_proof(facts, due)};
    return unproved(facts, connections, due);
}

/* A standby with the row locker waits inside an SQL statement, so an unanswered request is normal.
 * When the database ends that wait, the standby sleeps for one interval. Without a pool it has no
 * connection meanwhile. */
static Proof answers_row_locker(const BrokerFacts *facts, const DatabaseConnections *connections,
                                const BrokerFacts *active, Millis due)
{
    if (connections->connected_at &&
        facts->table->locker.polled_at - connections->connected_at <= due)
        return (Proof){.result = YES};
    const DatabaseConnections *of_active = active ? connections_of(active) : NULL;
    if (locker_watched_for(facts) > due && of_active && of_active->connected.count)
        return proof_that(facts, NO, "has no connection to", "");
    return unproved(facts, connections, due);
}

Proof database_answers_standby(const BrokerFacts *facts, const BrokerFacts *active)
{
    if (facts->locker != LOCKER_DATABASE || !facts->main.process)
        return (Proof){.result = YES};
    const Locking *locking = &facts_xml(facts)->locking;
    const DatabaseConnections *connections = connections_of(facts);
    Millis due = locking_interval(locking) + observed_limit(facts->observed, ANSWER_LIMIT);
    /* The standby logs every failed attempt, but does not log that the database is back. */
    if (facts->phase == LOG_DATABASE_FAILING && logged_within(facts, facts->log->at, due))
        return proof_that(facts, NO, "logs that it cannot reach", "");
    if (!connections)
        return unproved(facts, connections, due);
    if (connections->connecting >= observed_limit(facts->observed, ANSWER_LIMIT))
        return proof_that(facts, NO, "cannot connect to", "");
    if (locking->row_lock)
        return answers_row_locker(facts, connections, active, due);
    if (connections->unanswered >= due)
        return proof_that(facts, NO, "has had no answer from",
                          for_duration(facts, connections->unanswered));
    if (connections->unanswered >= observed_limit(facts->observed, ANSWER_LIMIT))
        return waits_for_answer(facts, connections, due);
    if (was_answered_within(connections, due) ||
        (would_log_failure(facts) &&
         (is_between_requests(facts, connections) || facts->table->locker.retries)))
        return (Proof){.result = YES};
    return unproved(facts, connections, due);
}

bool database_is_shared(const BrokerFacts *a, const BrokerFacts *b)
{
    const DatabaseConnections *one = connections_of(a), *other = connections_of(b);
    return one && other && one->connected_at && other->connected_at &&
           (str_equal(one->address, other->address) ||
            strings_contain(one->connected, other->address));
}
