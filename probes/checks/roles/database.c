/* A broker asks its database something at least once in each period of its locker: the holder
 * renews the lock, and a standby tries for it. Each such request ends in one of three ways. It is
 * answered; it fails, which the broker logs; or it hangs, which shows on its connection. */
#include "probes/checks/roles/database.h"

#include "probes/base/format.h"
#include "probes/base/str.h"

enum {
    JDBC_KEEP_ALIVE = 30 * SECOND, /* the default */
    SLOW_ANSWER = SECOND / 2,
    FAILURE_OUTDATED_BY = 2 * SECOND, /* an answer this much later was not the error itself */
};

static const BrokerXml *xml_of(const BrokerFacts *c)
{
    return &c->table->installation->xml;
}

/* NULL unless the latest poll looked at this process's connections. */
static const DatabaseConnections *link_of(const BrokerFacts *c)
{
    const LockerState *state = case_locker_state(c);
    return state && state->polled_at == c->table->reading.asked ? &state->database : NULL;
}

/* "its database at 10.0.0.5:5432" */
static const char *title_of(const BrokerFacts *c)
{
    const char *address = c->table->locker.database.address;
    Ports ports = xml_of(c)->database_ports;
    return address       ? arena_printf(c->arena, "its database at %s", address)
           : ports.count ? arena_printf(c->arena, "its database on port %d", ports.items[0])
                         : "its database";
}

static Proof says(const BrokerFacts *c, Tristate answers, const char *words, const char *more)
{
    return (Proof){answers, .text = arena_printf(c->arena, "%s %s%s%s", words, title_of(c),
                                                 *more ? " " : "", more)};
}

static const char *lasting(const BrokerFacts *c, Millis duration)
{
    return arena_printf(c->arena, "for %s", format_duration(c->arena, (double)duration));
}

static bool was_answered_within(const DatabaseConnections *link, Millis limit)
{
    return known(link->answered_ago) && link->answered_ago <= limit;
}

/* The lease locker logs each failure as a warning. */
static bool would_log_failure(const BrokerFacts *c)
{
    return c->log && (c->log->coverage == LOG_COMPLETE || c->log->coverage == LOG_WARNINGS_ONLY);
}

/* A data source with no pool is connected only during a request. */
static bool is_between_requests(const BrokerFacts *c, const DatabaseConnections *link)
{
    return xml_of(c)->locking.lease && xml_of(c)->database_ports.count && !link->sockets;
}

static Proof unproved(const BrokerFacts *c, const DatabaseConnections *link, Millis due)
{
    const char *fix = "so look again in a moment";
    if (link && !link->sockets && !xml_of(c)->database_ports.count)
        fix = "whose port is not known; put its URL in activemq.xml, or in a properties file that "
              "this user may read";
    else if (link && link->connected.count && !known(link->answered_ago))
        fix = "since `ss` does not show its connections; install iproute2 on its host";
    else if (link && !link->sockets && !would_log_failure(c))
        fix = "since it keeps no connection and its log tells nothing; `amqtop doctor` says why";
    else if (link && case_watched_for(c) > due)
        fix = "which it has not asked lately; check lockKeepAlivePeriod, and its log";
    return (Proof){TRI_UNKNOWN,
                   arena_printf(c->arena, "is not seen to reach %s, %s", title_of(c), fix),
                   .pending = case_can_await(c, due)};
}

static Proof waits_for_answer(const BrokerFacts *c, const DatabaseConnections *link, Millis due)
{
    Proof proof = says(c, TRI_UNKNOWN, "has been waiting for", lasting(c, link->unanswered));
    proof.pending = case_can_await(c, due);
    return proof;
}

static bool has_just_failed(const BrokerFacts *c, const DatabaseConnections *link, Millis due)
{
    if (!c->log || !c->log->store_failure ||
        !case_is_logged_within(c, c->log->store_failed_at, due))
        return false;
    Millis age = c->table->clock - c->log->store_failed_at;
    return !link || !was_answered_within(link, age - FAILURE_OUTDATED_BY);
}

Proof database_answers_holder(const BrokerFacts *c)
{
    if (c->locker != LOCKER_DATABASE || !c->main.process)
        return (Proof){.holds = YES};
    const Locking *locking = &xml_of(c)->locking;
    const LockerState *state = &c->table->locker;
    const DatabaseConnections *link = link_of(c);
    bool renews = locking->keep_alive > 0 && locking->keep_alive < DAY;
    Millis due = (renews ? locking->keep_alive : JDBC_KEEP_ALIVE) +
                 observed_limit(c->observed, ANSWER_LIMIT);
    if (has_just_failed(c, link, due))
        return says(c, NO, "logs that it cannot write to", "");
    if (!link)
        return unproved(c, link, due);

    bool answered = was_answered_within(link, due);
    bool woke = state->keep_alive_woke && state->polled_at - state->keep_alive_woke <= due;
    bool stuck = renews && state->has_keep_alive && !woke && case_watched_for(c) > due;
    if (link->connecting >= observed_limit(c->observed, ANSWER_LIMIT) && !answered)
        return says(c, NO, "cannot connect to", "");
    if (locking->row_lock && link->closed_by_peer && !link->connected.count)
        return says(c, NO, "has lost its connection to", "");
    /* With no pool, one slow query looks the same while the lock is renewed beside it. */
    bool may_be_slow_query = !known(link->answered_ago) && state->has_keep_alive && !stuck &&
                             (woke || case_can_await(c, due));
    if (link->unanswered >= due && !may_be_slow_query)
        return says(c, NO, "has had no answer from", lasting(c, link->unanswered));
    if (stuck && !answered)
        return says(c, NO, "is stuck renewing its lock in", "");
    if (link->unanswered >= observed_limit(c->observed, ANSWER_LIMIT))
        return waits_for_answer(c, link, due);
    if (answered || (woke && (link->connected.count || would_log_failure(c))) ||
        (renews && is_between_requests(c, link) && would_log_failure(c)))
        return (Proof){YES, .pending = link->unanswered >= SLOW_ANSWER && case_can_await(c, due)};
    return unproved(c, link, due);
}

/* It waits within a statement, so silence is normal. When the database ends that wait, it sleeps
 * for an interval, and with no pool it has no connection meanwhile. */
static Proof answers_row_locker(const BrokerFacts *c, const DatabaseConnections *link,
                                const BrokerFacts *active, Millis due)
{
    if (link->connected_at && c->table->locker.polled_at - link->connected_at <= due)
        return (Proof){.holds = YES};
    const DatabaseConnections *of_active = link_of(active);
    if (case_watched_for(c) > due && of_active && of_active->connected.count)
        return says(c, NO, "has no connection to", "");
    return unproved(c, link, due);
}

Proof database_answers_standby(const BrokerFacts *c, const BrokerFacts *active)
{
    if (c->locker != LOCKER_DATABASE || !c->main.process)
        return (Proof){.holds = YES};
    const Locking *locking = &xml_of(c)->locking;
    const DatabaseConnections *link = link_of(c);
    Millis due = locking_interval(locking) + observed_limit(c->observed, ANSWER_LIMIT);
    /* It complains at every try, and does not log the database's return. */
    if (c->phase == LOG_DATABASE_FAILING && case_is_logged_within(c, c->log->at, due))
        return says(c, NO, "logs that it cannot reach", "");
    if (!link)
        return unproved(c, link, due);
    if (link->connecting >= observed_limit(c->observed, ANSWER_LIMIT))
        return says(c, NO, "cannot connect to", "");
    if (locking->row_lock)
        return answers_row_locker(c, link, active, due);
    if (link->unanswered >= due)
        return says(c, NO, "has had no answer from", lasting(c, link->unanswered));
    if (link->unanswered >= observed_limit(c->observed, ANSWER_LIMIT))
        return waits_for_answer(c, link, due);
    if (was_answered_within(link, due) ||
        (would_log_failure(c) && (is_between_requests(c, link) || c->table->locker.retries)))
        return (Proof){.holds = YES};
    return unproved(c, link, due);
}

bool database_is_shared(const BrokerFacts *a, const BrokerFacts *b)
{
    const DatabaseConnections *one = link_of(a), *other = link_of(b);
    return one && other && one->connected_at && other->connected_at &&
           (str_equal(one->address, other->address) ||
            strings_contain(one->connected, other->address));
}
