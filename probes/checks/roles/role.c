/* Each rule gives a role and true, or false to leave the case to the next. */
#include "probes/checks/roles/role.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/str.h"
#include "probes/checks/roles/store_access.h"

enum { START_LIMIT = 30 * SECOND }; /* by then a JVM has reached the lock */

#define ARTEMIS "is ActiveMQ Artemis, which is unsupported: amqtop knows only ActiveMQ Classic"

static bool rule(BrokerFacts *c, Role role, const char *format, ...) PRINTF_LIKE(3, 4);
static bool rule(BrokerFacts *c, Role role, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    c->role = role;
    c->why =
        arena_printf(c->arena, "%s %s", c->config->name, arena_vprintf(c->arena, format, args));
    va_end(args);
    return true;
}

static bool await(BrokerFacts *c, const char *source)
{
    c->awaited = true;
    return rule(c, ROLE_UNKNOWN, "is being looked at: no answer from %s yet", source);
}

/* A prompt for a password can hold a pulse up for ever, and must not hold up the verdict. */
static bool is_stats_awaited(const BrokerFacts *c)
{
    const BrokerStats *stats = last_stats(c);
    if (!c->config->jolokia || c->observed->login_asked)
        return false;
    if (stats && stats->reading.error.kind == ERROR_TIMEOUT)
        return !jolokia_is_silent(c) && c->table;
    if (stats && (stats->reading.error.kind || c->stats || c->foreign_stats))
        return false;
    Millis asked = c->observed->stats_asked;
    return !asked || c->now - asked < jolokia_timeout(c->observed) + SECOND;
}

static bool is_store_awaited(const BrokerFacts *c)
{
    const StoreSample *store = c->observed->store;
    if (!observed_store(c->observed))
        return false;
    return !store || store->pid != c->table->own->pid || !case_is_recent(c, &store->reading);
}

static bool is_link_failure(ErrorKind failure)
{
    return failure == ERROR_UNREACHABLE || failure == ERROR_UNTRUSTED || failure == ERROR_LOGIN;
}

/* The host's last answer may be a second older than the break, and then proves too little. */
static bool by_broken_link(BrokerFacts *c)
{
    const Reading *readings[] = {c->observed->store ? &c->observed->store->reading : NULL,
                                 c->observed->log ? &c->observed->log->reading : NULL};
    for (size_t i = 0; i < COUNT_OF(readings); i++)
        if (readings[i] && is_link_failure(readings[i]->error.kind))
            return rule(c, ROLE_UNKNOWN, "cannot be seen: %s", readings[i]->error.text);
    return false;
}

static bool has_said_it_stops(const BrokerFacts *c)
{
    return c->phase == LOG_STOPPING || c->phase == LOG_STOPPED || c->phase == LOG_FAILED;
}

/* The line may be its last, or the first of the process that has taken its place. */
static bool by_newer_log(BrokerFacts *c)
{
    bool denies_holding =
        has_said_it_stops(c) || c->phase == LOG_BOOTING || c->phase == LOG_WAITING;
    c->overtaken = c->main.since && denies_holding && c->log->since > c->table->reading.asked;
    return c->overtaken && await(c, "its host");
}

static bool by_vital_signs(BrokerFacts *c)
{
    const Process *process = c->main.process;
    const char *keeping = c->main.has_lock ? " and keeps the lock" : "";
    if (process->id->installation->product == PRODUCT_ARTEMIS)
        return rule(c, ROLE_UNKNOWN, ARTEMIS);
    if (process->stopped)
        return rule(c, ROLE_HUNG, "is stopped by a signal%s; `kill -CONT %" PRId64 "` resumes it",
                    keeping, process->pid);
    if (store_is_silent(c))
        return rule(c, ROLE_HUNG, "gets no answer from its store%s; check the mount", keeping);
    if (process->exiting)
        return rule(c, ROLE_STOPPING, "is exiting%s", keeping);
    if (jolokia_is_silent(c))
        return rule(c, ROLE_HUNG, "does not answer on its open Jolokia port%s", keeping);
    if (log_is_awaited(c))
        return await(c, "its log");
    return by_broken_link(c) || by_newer_log(c);
}

/* Beside another holder it keeps its role, since what its memory has must still be saved. */
static bool by_failed_store(BrokerFacts *c, const BrokerFacts *peer)
{
    StoreFailure failure = store_failure_of_holder(c);
    if (!failure.what || (peer->main.since && c->main.listening.count) || has_said_it_stops(c))
        return false;
    return rule(c, ROLE_HUNG, "%s; %s", failure.what, failure.fix);
}

/* A role that reassures is given only once nothing is left that could contradict it. */
static bool reassure(BrokerFacts *c, Role role, const char *why)
{
    if (is_store_awaited(c))
        return await(c, "its store");
    if (is_stats_awaited(c))
        return await(c, "Jolokia");
    return rule(c, role, "%s", why);
}

static bool has_said_it_started(const BrokerFacts *c)
{
    Millis looked = c->table->reading.asked;
    return (c->phase == LOG_STARTED && looked >= c->log->since) ||
           (c->stats && c->stats->active_since && looked >= c->stats->active_since);
}

/* A stop can hang before it closes the port, refusing every client. A standby that writes to the
 * same log has no id. */
static bool is_stopping_with_port_open(const BrokerFacts *c)
{
    return c->phase == LOG_STOPPING && !strstr(c->log->message, ", null)");
}

/* Jolokia can tell of a stop before the log and the host are read again. */
static bool is_past_serving(const BrokerFacts *c)
{
    return has_said_it_stops(c) || c->observed->active_at >= c->table->changed_at;
}

static bool by_open_port(BrokerFacts *c)
{
    if (!c->main.listening.count)
        return false;
    if (is_stopping_with_port_open(c))
        return rule(c, ROLE_STOPPING, "is shutting down");
    bool says_slave = c->stats && c->stats->slave == YES;
    if (says_slave && c->stats->reading.asked >= c->table->changed_at)
        return is_past_serving(c) ? rule(c, ROLE_STOPPING, "is shutting down")
                                  : rule(c, ROLE_STARTING, "listens, and does not serve yet");
    return reassure(c, ROLE_ACTIVE, "serves");
}

static bool by_holding(BrokerFacts *c)
{
    bool won_in_database = c->locker == LOCKER_DATABASE && c->phase == LOG_OPENING;
    if (!c->main.since && !won_in_database)
        return false;
    if (has_said_it_stops(c) && !(c->stats && c->stats->active_since))
        return rule(c, ROLE_STOPPING, "is shutting down");
    if (has_said_it_started(c))
        return c->main.ports.count
                   ? rule(c, ROLE_STOPPING, "has closed its port but keeps the store")
                   : reassure(c, ROLE_ACTIVE, "serves");
    if (c->phase == LOG_STARTING || c->phase == LOG_STARTED)
        return rule(c, ROLE_STARTING, "has opened the store and is starting");
    if (!c->main.ports.count && c->phase == LOG_SILENT && !c->stats)
        return rule(c, ROLE_UNKNOWN, "holds the store, and its port is not known: %s",
                    "let this user read its activemq.xml or log, or set `sudo = yes`");
    /* Since that line it may have started, and closed its port again. */
    if (c->phase == LOG_OPENING && c->log->reading.asked < c->table->changed_at)
        return await(c, "its log");
    return rule(c, ROLE_RECOVERING, "holds the lock and is opening the store");
}

static bool is_young(const BrokerFacts *c)
{
    const ProcessIdentity *id = c->main.process->id;
    return known(id->started_at) && c->table->reading.asked - id->started_monotonic <
                                        observed_limit(c->observed, START_LIMIT);
}

static bool says_it_waits(const BrokerFacts *c)
{
    return c->phase == LOG_WAITING || c->phase == LOG_DATABASE_FAILING ||
           (c->stats && c->stats->slave == YES && !c->stats->store_open);
}

/* A young JVM may sleep and wake, or talk to its database, on its way to the lock. */
static bool is_seen_to_wait(const BrokerFacts *c)
{
    const LockerState *state = case_locker_state(c);
    if (!state || c->phase > LOG_BOOTING)
        return false;
    bool row_lock = c->table->installation->xml.locking.row_lock;
    return state->proved_earlier ||
           (!is_young(c) && (row_lock ? state->database.connected.count > 0 : state->retries));
}

static bool by_own_word(BrokerFacts *c, const BrokerFacts *peer)
{
    if (c->phase == LOG_FAILED)
        return rule(c, ROLE_STOPPING, "failed to start; see its log");
    if (has_said_it_stops(c) || has_said_it_started(c))
        return rule(c, ROLE_STOPPING, "has stopped serving, and its JVM still runs");
    c->waiting_seen = says_it_waits(c) || is_seen_to_wait(c);
    /* Beside a holder, the verdict gives the same failure as what keeps it from taking over. */
    StoreFailure failure = store_failure_of_waiter(c, peer);
    if (c->waiting_seen && failure.what && !peer->main.since)
        return reassure(c, ROLE_STANDBY,
                        arena_printf(c->arena, "%s (%s)", failure.what, failure.fix));
    if (c->waiting_seen)
        return reassure(c, ROLE_STANDBY, "waits for the lock");
    if (c->phase != LOG_SILENT || is_young(c))
        return rule(c, ROLE_STARTING, "is starting");
    return reassure(c, ROLE_STANDBY, "runs and holds nothing");
}

/* A word through the tunnel may be from just before the link broke, or just ahead of the host's.
 * Taken alone it would turn each such moment into `no-standby`. */
static bool is_tunnel_in_doubt(const BrokerFacts *c)
{
    if (c->table || c->config->jolokia_via != JOLOKIA_VIA_SSH)
        return false;
    ErrorKind failure = c->observed->table ? c->observed->table->reading.error.kind : ERROR_NONE;
    return !failure || is_link_failure(failure);
}

static bool by_jolokia(BrokerFacts *c, const BrokerFacts *peer)
{
    const BrokerStats *stats = c->stats;
    if (!stats || stats->product == PRODUCT_NONE || is_tunnel_in_doubt(c))
        return false;
    if (stats->product == PRODUCT_ARTEMIS)
        return rule(c, ROLE_UNKNOWN, ARTEMIS);
    if (stats->active_since)
        return rule(c, ROLE_ACTIVE, "serves");
    if (stats->store_open)
        return rule(c, ROLE_STARTING, "has the store open, and does not serve");
    /* Slave=true also covers recovering with the lock, unless the other has that. */
    c->waiting_seen = stats->slave == YES && peer->main.since;
    if (c->waiting_seen)
        return rule(c, ROLE_STANDBY, "waits for the lock");
    return rule(c, ROLE_UNKNOWN,
                "waits or recovers, which Jolokia cannot tell; SSH would settle it");
}

/* Even one that was not taken for a broker: its files may have been closed to this user. */
static bool host_runs_suspects(const ProcessTable *table)
{
    FOR_EACH (const Process, process, table->processes)
        if (process->id)
            return true;
    return false;
}

static bool is_broker_pid(const ProcessTable *table, Number pid)
{
    FOR_EACH (const Process, process, table->processes)
        if (process->pid == pid && process_is_broker(process))
            return true;
    return false;
}

static bool by_absence(BrokerFacts *c)
{
    const ProcessTable *table = c->table;
    const Installation *installation = table->installation;
    const FileLock *lock = case_store_lock(c);
    if (installation && installation->product == PRODUCT_ARTEMIS)
        return rule(c, ROLE_UNKNOWN, ARTEMIS);
    if (is_stats_awaited(c))
        return await(c, "Jolokia");
    if (table->ambiguity && host_runs_suspects(table))
        return rule(c, ROLE_UNKNOWN, "is unclear: %s", table->ambiguity);
    if (table->others_hidden && !(installation && str_equal(installation->account, table->user)))
        return rule(c, ROLE_UNKNOWN, "may be hidden from user %s by hidepid; %s", table->user,
                    "set `sudo = yes` and `sudo_user`, or log in as the broker's user");
    if (lock && !is_broker_pid(table, lock->pid))
        return rule(c, ROLE_UNKNOWN, "has no process that looks like a broker, %s %" PRId64 " %s",
                    "yet pid", lock->pid, "holds the store lock; see what that is");
    FOR_EACH (const ProcessFacts, other, c->others)
        if (other->since)
            return rule(c, ROLE_UNKNOWN, "does not run at its `base`, yet pid %" PRId64 " %s",
                        other->process->pid, "holds its store from another; correct `base`");
    return rule(c, ROLE_DOWN, "is not running");
}

static bool by_failed_links(BrokerFacts *c)
{
    const ProcessTable *table = c->observed->table;
    const BrokerStats *stats = last_stats(c);
    if (jolokia_is_silent(c))
        return rule(c, ROLE_HUNG, "does not answer on its open Jolokia port");
    if (c->config->ssh && !table)
        return await(c, "SSH");
    if (table && table->reading.error.kind)
        return rule(c, ROLE_UNKNOWN, "cannot be seen: %s", table->reading.error.text);
    if (table && table->reading.asked < c->observed->resumed_at)
        return await(c, "SSH");
    if (table || (stats && !stats->reading.error.kind && !c->stats))
        return rule(c, ROLE_UNKNOWN, "has not answered for %" PRId64 " s",
                    (c->now - (table ? table->reading.answered : stats->reading.answered)) /
                        SECOND);
    if (!stats)
        return await(c, "Jolokia");
    if (stats->reading.error.kind == ERROR_CLOSED)
        return rule(c, ROLE_UNKNOWN,
                    "has no Jolokia: it is a standby, or down; SSH would settle it");
    if (stats->reading.error.kind)
        return rule(c, ROLE_UNKNOWN, "cannot be seen: %s", stats->reading.error.text);
    return rule(c, ROLE_UNKNOWN, "has Jolokia, but no broker in it yet; SSH would settle it");
}

void role_judge(BrokerFacts *c, const BrokerFacts *peer)
{
    if (c->main.process)
        (void)(by_vital_signs(c) || by_failed_store(c, peer) || by_open_port(c) || by_holding(c) ||
               by_own_word(c, peer));
    else if (!by_jolokia(c, peer))
        (void)(c->table ? by_absence(c) : by_failed_links(c));
}
