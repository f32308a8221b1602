/* Each by_*() function is one rule. A rule sets the role and returns true, or returns false to
 * leave the decision to the next rule. */
#include "probes/checks/roles/role.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/str.h"
#include "probes/checks/roles/store_access.h"

enum { START_LIMIT = 30 * SECOND }; /* a JVM reaches the lock within this time */

#define ARTEMIS "is ActiveMQ Artemis, which is unsupported: amqtop knows only ActiveMQ Classic"

static bool set_role(BrokerFacts *facts, Role role, const char *format, ...) PRINTF_LIKE(3, 4);
static bool set_role(BrokerFacts *facts, Role role, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    facts->role = role;
    facts->why = arena_printf(facts->arena, "%s %s", facts->config->name,
                              arena_vprintf(facts->arena, format, args));
    va_end(args);
    return true;
}

static bool await_answer(BrokerFacts *facts, const char *source)
{
    facts->awaits_answer = true;
    return set_role(facts, ROLE_UNKNOWN, "is being checked: no answer from %s yet", source);
}

/* A password prompt can delay Jolokia for ever, and must not delay the verdict. */
static bool is_stats_awaited(const BrokerFacts *facts)
{
    const BrokerStats *stats = last_jolokia_attempt(facts);
    if (!facts->config->jolokia || facts->observed->login_asked)
        return false;
    if (stats && stats->reading.error.kind == ERROR_TIMEOUT)
        return !jolokia_is_unresponsive(facts) && facts->table;
    if (stats && (stats->reading.error.kind || facts->stats || facts->foreign_stats))
        return false;
    Millis asked = facts->observed->stats_asked;
    return !asked || facts->now - asked < jolokia_timeout(facts->observed) + SECOND;
}

static bool is_store_awaited(const BrokerFacts *facts)
{
    const StoreSample *store = facts->observed->store;
    if (!observed_store(facts->observed))
        return false;
    return !store || store->pid != facts->table->own->pid ||
           !reading_is_recent(facts, &store->reading);
}

static bool is_connection_failure(ErrorKind failure)
{
    return failure == ERROR_UNREACHABLE || failure == ERROR_UNTRUSTED || failure == ERROR_LOGIN;
}

/* The process table may be a second older than the loss of the connection, and so prove little. */
static bool by_lost_connection(BrokerFacts *facts)
{
    const Reading *readings[] = {facts->observed->store ? &facts->observed->store->reading : NULL,
                                 facts->observed->log ? &facts->observed->log->reading : NULL};
    for (size_t i = 0; i < COUNT_OF(readings); i++)
        if (readings[i] && is_connection_failure(readings[i]->error.kind))
            return set_role(facts, ROLE_UNKNOWN, "is unreachable: %s", readings[i]->error.text);
    return false;
}

static bool logged_stop(const BrokerFacts *facts)
{
    return facts->phase == LOG_STOPPING || facts->phase == LOG_STOPPED ||
           facts->phase == LOG_FAILED;
}

/* The log contradicts the process table, and is newer. The line may be the process's last, or the
 * first of its successor, so the next process table decides. */
static bool by_newer_log(BrokerFacts *facts)
{
    bool contradicts_table =
        logged_stop(facts) || facts->phase == LOG_BOOTING || facts->phase == LOG_WAITING;
    facts->log_is_ahead = facts->main.open_since && contradicts_table &&
                          facts->log->since > facts->table->reading.asked;
    return facts->log_is_ahead && await_answer(facts, "its host");
}

static bool by_process_state(BrokerFacts *facts)
{
    const Process *process = facts->main.process;
    const char *lock_note = facts->main.has_lock ? " and keeps the lock" : "";
    if (process->id->installation->product == PRODUCT_ARTEMIS)
        return set_role(facts, ROLE_UNKNOWN, ARTEMIS);
    if (process->stopped)
        return set_role(facts, ROLE_HUNG,
                        "is stopped by a signal%s; `kill -CONT %" PRId64 "` resumes it", lock_note,
                        process->pid);
    if (store_is_unresponsive(facts))
        return set_role(facts, ROLE_HUNG, "gets no answer from its store%s; check the mount",
                        lock_note);
    if (process->exiting)
        return set_role(facts, ROLE_STOPPING, "is exiting%s", lock_note);
    if (jolokia_is_unresponsive(facts))
        return set_role(facts, ROLE_HUNG, "does not answer on its open Jolokia port%s", lock_note);
    if (log_is_awaited(facts))
        return await_answer(facts, "its log");
    return by_lost_connection(facts) || by_newer_log(facts);
}

static bool has_store_open(const BrokerFacts *peer)
{
    return peer && peer->main.open_since;
}

/* In a split-brain a broker with an open port keeps its role, because `contain` must still save the
 * messages in its memory. */
static bool by_failed_store(BrokerFacts *facts, const BrokerFacts *peer)
{
    StoreFailure failure = store_failure_while_open(facts);
    if (!failure.what || (has_store_open(peer) && facts->main.listening.count) ||
        logged_stop(facts))
        return false;
    return set_role(facts, ROLE_HUNG, "%s; %s", failure.what, failure.fix);
}

/* `active` and `standby` tell the operator that all is well, so they wait for every answer that
 * could contradict them. */
static bool set_role_when_confirmed(BrokerFacts *facts, Role role, const char *why)
{
    if (is_store_awaited(facts))
        return await_answer(facts, "its store");
    if (is_stats_awaited(facts))
        return await_answer(facts, "Jolokia");
    return set_role(facts, role, "%s", why);
}

static bool reported_started(const BrokerFacts *facts)
{
    Millis polled_at = facts->table->reading.asked;
    return (facts->phase == LOG_STARTED && polled_at >= facts->log->since) ||
           (facts->stats && facts->stats->active_since && polled_at >= facts->stats->active_since);
}

/* A shutdown can hang before it closes the port, and refuses every client meanwhile. A stop line
 * whose broker id is null comes from a standby that shares the log file. */
static bool is_stopping_with_port_open(const BrokerFacts *facts)
{
    return facts->phase == LOG_STOPPING && !strstr(facts->log->message, ", null)");
}

/* Jolokia can report a shutdown before the log and the host are read again. */
static bool was_active_before(const BrokerFacts *facts)
{
    return logged_stop(facts) || facts->observed->active_at >= facts->table->changed_at;
}

static bool by_open_port(BrokerFacts *facts)
{
    if (!facts->main.listening.count)
        return false;
    bool reports_slave = facts->stats && facts->stats->slave == YES &&
                         facts->stats->reading.asked >= facts->table->changed_at;
    if (is_stopping_with_port_open(facts) || (reports_slave && was_active_before(facts)))
        return set_role(facts, ROLE_STOPPING, "is shutting down");
    if (reports_slave)
        return set_role(facts, ROLE_STARTING,
                        "has opened its port, but does not accept clients yet");
    return set_role_when_confirmed(facts, ROLE_ACTIVE, "is active");
}

static bool by_open_store(BrokerFacts *facts)
{
    bool won_in_database = facts->locker == LOCKER_DATABASE && facts->phase == LOG_OPENING;
    if (!facts->main.open_since && !won_in_database)
        return false;
    if (logged_stop(facts) && !(facts->stats && facts->stats->active_since))
        return set_role(facts, ROLE_STOPPING, "is shutting down");
    if (reported_started(facts) && facts->main.ports.count)
        return set_role(facts, ROLE_STOPPING, "has closed its port but still has the store open");
    if (reported_started(facts))
        return set_role_when_confirmed(facts, ROLE_ACTIVE, "is active");
    if (facts->phase == LOG_STARTING || facts->phase == LOG_STARTED)
        return set_role(facts, ROLE_STARTING, "has opened the store and is starting");
    if (!facts->main.ports.count && facts->phase == LOG_SILENT && !facts->stats)
        return set_role(facts, ROLE_UNKNOWN, "has the store open, but its port is not known: %s",
                        "let this user read its activemq.xml or log, or set `sudo = yes`");
    /* Since the log was read, the broker may have started and then closed its port again. */
    if (facts->phase == LOG_OPENING && facts->log->reading.asked < facts->table->changed_at)
        return await_answer(facts, "its log");
    return set_role(facts, ROLE_RECOVERING, "holds the lock and is opening the store");
}

static bool has_just_started(const BrokerFacts *facts)
{
    const ProcessIdentity *id = facts->main.process->id;
    return known(id->started_at) && facts->table->reading.asked - id->started_monotonic <
                                        observed_limit(facts->observed, START_LIMIT);
}

static bool reported_waiting(const BrokerFacts *facts)
{
    return facts->phase == LOG_WAITING || facts->phase == LOG_DATABASE_FAILING ||
           (facts->stats && facts->stats->slave == YES && !facts->stats->store_open);
}

/* On its way to the lock, a young JVM may also sleep and wake, or talk to its database. */
static bool locker_proves_waiting(const BrokerFacts *facts)
{
    const LockerState *state = facts_locker_state(facts);
    if (!state || facts->phase > LOG_BOOTING)
        return false;
    bool row_lock = facts_xml(facts)->locking.row_lock;
    return state->proved_earlier ||
           (!has_just_started(facts) &&
            (row_lock ? state->database.connected.count > 0 : state->retries));
}

static bool by_closed_store(BrokerFacts *facts, const BrokerFacts *peer)
{
    if (facts->phase == LOG_FAILED)
        return set_role(facts, ROLE_STOPPING, "failed to start; see its log");
    if (logged_stop(facts) || reported_started(facts))
        return set_role(facts, ROLE_STOPPING, "is no longer active, but its JVM still runs");
    facts->proved_waiting = reported_waiting(facts) || locker_proves_waiting(facts);
    /* If the peer has the store open, the verdict reports this failure instead, as the reason why
     * the standby cannot take over. */
    StoreFailure failure = store_failure_while_waiting(facts, peer);
    if (facts->proved_waiting && failure.what && !has_store_open(peer))
        return set_role_when_confirmed(
            facts, ROLE_STANDBY, arena_printf(facts->arena, "%s (%s)", failure.what, failure.fix));
    if (facts->proved_waiting)
        return set_role_when_confirmed(facts, ROLE_STANDBY, "waits for the lock");
    if (facts->phase != LOG_SILENT || has_just_started(facts))
        return set_role(facts, ROLE_STARTING, "is starting");
    return set_role_when_confirmed(facts, ROLE_STANDBY, "is running without the lock");
}

/* An answer through the SSH tunnel can arrive just before the connection is lost, or just ahead of
 * the first process table. Used alone, the answer would then give a false `no-standby`. */
static bool is_tunnel_ahead_or_lost(const BrokerFacts *facts)
{
    if (facts->table || facts->config->jolokia_via != JOLOKIA_VIA_SSH)
        return false;
    ErrorKind failure =
        facts->observed->table ? facts->observed->table->reading.error.kind : ERROR_NONE;
    return !failure || is_connection_failure(failure);
}

static bool by_jolokia(BrokerFacts *facts, const BrokerFacts *peer)
{
    const BrokerStats *stats = facts->stats;
    if (!stats || stats->product == PRODUCT_NONE || is_tunnel_ahead_or_lost(facts))
        return false;
    if (stats->product == PRODUCT_ARTEMIS)
        return set_role(facts, ROLE_UNKNOWN, ARTEMIS);
    if (stats->active_since)
        return set_role(facts, ROLE_ACTIVE, "is active");
    if (stats->store_open)
        return set_role(facts, ROLE_STARTING, "has the store open, but does not accept clients");
    /* A broker that has the lock and is recovering also reports Slave=true. That is ruled out if
     * the peer has the store open. */
    facts->proved_waiting = stats->slave == YES && has_store_open(peer);
    if (facts->proved_waiting)
        return set_role(facts, ROLE_STANDBY, "waits for the lock");
    return set_role(facts, ROLE_UNKNOWN,
                    "%s or is recovering; Jolokia cannot tell which, but %s can",
                    peer ? "is a standby" : "waits for the lock", link_name(facts->config->link));
}

/* A JVM that was not recognised as a broker counts too: its files may be unreadable. */
static bool host_runs_jvms(const ProcessTable *table)
{
    FOR_EACH (const Process, process, table->processes)
        if (process->id)
            return true;
    return false;
}

static bool by_missing_process(BrokerFacts *facts)
{
    const ProcessTable *table = facts->table;
    const Installation *installation = table->installation;
    const FileLock *lock = facts_store_lock(facts);
    if (installation && installation->product == PRODUCT_ARTEMIS)
        return set_role(facts, ROLE_UNKNOWN, ARTEMIS);
    if (is_stats_awaited(facts))
        return await_answer(facts, "Jolokia");
    if (table->ambiguity && host_runs_jvms(table))
        return set_role(facts, ROLE_UNKNOWN, "could not be identified: %s", table->ambiguity);
    if (table->others_hidden && !(installation && str_equal(installation->account, table->user)))
        return set_role(facts, ROLE_UNKNOWN, "may be hidden from user %s by hidepid; %s",
                        table->user,
                        "set `sudo = yes` and `sudo_user`, or log in as the broker's user");
    if (lock && !find_broker_process(table, lock->pid))
        return set_role(facts, ROLE_UNKNOWN,
                        "has no broker process, but pid %" PRId64
                        " holds the store lock; find out what that process is",
                        lock->pid);
    FOR_EACH (const ProcessFacts, other, facts->others)
        if (other->open_since)
            return set_role(facts, ROLE_UNKNOWN,
                            "is not running from its `base`, but pid %" PRId64
                            " has its store open from another directory; correct `base`",
                            other->process->pid);
    return set_role(facts, ROLE_DOWN, "is not running");
}

static bool by_failed_connections(BrokerFacts *facts, const BrokerFacts *peer)
{
    const ProcessTable *table = facts->observed->table;
    const BrokerStats *stats = last_jolokia_attempt(facts);
    if (jolokia_is_unresponsive(facts))
        return set_role(facts, ROLE_HUNG, "does not answer on its open Jolokia port");
    const char *link = facts->config->link == LINK_SSH ? "SSH" : "its shell";
    if (facts->config->ssh && !table)
        return await_answer(facts, link);
    if (table && table->is_gone && reading_is_recent(facts, &table->reading))
        return set_role(facts, ROLE_DOWN, "is not running: its container is down");
    if (table && table->reading.error.kind)
        return set_role(facts, ROLE_UNKNOWN, "is unreachable: %s", table->reading.error.text);
    if (table && table->reading.asked < facts->observed->resumed_at)
        return await_answer(facts, link);
    if (table || (stats && !stats->reading.error.kind && !facts->stats))
        return set_role(facts, ROLE_UNKNOWN, "has not answered for %" PRId64 " s",
                        (facts->now - (table ? table->reading : stats->reading).answered) / SECOND);
    if (!stats)
        return await_answer(facts, "Jolokia");
    if (stats->reading.error.kind == ERROR_CLOSED)
        return set_role(facts, ROLE_UNKNOWN,
                        "has a closed Jolokia port, so it is %s or is down; SSH can tell which",
                        peer ? "a standby" : "starting");
    if (stats->reading.error.kind)
        return set_role(facts, ROLE_UNKNOWN, "is unreachable: %s", stats->reading.error.text);
    return set_role(facts, ROLE_UNKNOWN,
                    "answers on Jolokia, but has no broker MBean yet; SSH can tell its role");
}

void role_judge(BrokerFacts *facts, const BrokerFacts *peer)
{
    if (facts->main.process)
        (void)(by_process_state(facts) || by_failed_store(facts, peer) || by_open_port(facts) ||
               by_open_store(facts) || by_closed_store(facts, peer));
    else if (!by_jolokia(facts, peer))
        (void)(facts->table ? by_missing_process(facts) : by_failed_connections(facts, peer));
}
