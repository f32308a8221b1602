#include "probes/checks/roles/broker_facts.h"

#include <string.h>

#include "probes/base/str.h"
#include "probes/checks/roles/holding.h"

enum {
    CLOCK_STEP = 5 * SECOND,    /* more than a slow answer could explain */
    LONGEST_WAIT = 13 * SECOND, /* the locker's default interval, and a slow answer */
    LAST_LOOK = 2 * SECOND,     /* which comes after the time is up, and decides */
    STOP_LOGGED_WITHIN = 5 * SECOND,
};

bool case_is_recent(const BrokerFacts *c, const Reading *reading)
{
    return reading->asked >= c->observed->resumed_at &&
           c->now - reading->asked <= observed_limit(c->observed, EVIDENCE_MAX_AGE);
}

static bool is_fresh(const BrokerFacts *c, const Reading *reading)
{
    return !reading->error.kind && case_is_recent(c, reading);
}

const char *observed_store(const Observations *observed)
{
    if (!observed->table || observed->table->reading.error.kind)
        return NULL;
    return observed->table->store ? observed->table->store
           : observed->log        ? observed->log->lock_dir
                                  : NULL;
}

const Journals *observed_journals(const Observations *observed)
{
    Millis since = observed->table ? observed->table->opening_since : 0;
    return since && observed->journals && observed->journals->reading.asked >= since
               ? observed->journals
               : NULL;
}

static bool is_jvm_of(const BrokerStats *stats, const Process *process)
{
    return process_is_broker(process) && stats->jvm_pid == process->id->inner_pid;
}

/* An agent that does not give its pid is taken at its word. */
static bool is_foreign(const BrokerStats *stats, const ProcessTable *table)
{
    if (!known(stats->jvm_pid))
        return false;
    bool another = table->own != NULL;
    FOR_EACH (const Process, process, table->processes) {
        if (is_jvm_of(stats, process) && process->own)
            return false;
        another = another || is_jvm_of(stats, process);
    }
    return another;
}

static void sift_stats(BrokerFacts *c)
{
    const BrokerStats *stats = c->observed->stats;
    if (!stats || !is_fresh(c, &stats->reading))
        return;
    bool foreign = c->table && is_foreign(stats, c->table);
    /* It may be the last word of a process that has gone since. */
    if (c->table && (foreign || !c->table->own) && stats->reading.asked < c->table->changed_at)
        return;
    *(foreign ? &c->foreign_stats : &c->stats) = stats;
}

/* Clocks get stepped, so the older a process is, the less its start time is trusted. */
bool case_is_since_start(const BrokerFacts *c, WallTime logged_at)
{
    const ProcessIdentity *id = c->main.process->id;
    if (!c->table || !known(id->started_at) || !known(logged_at) || !known(c->table->clock))
        return false;
    WallTime by_present_clock = c->table->clock - (c->table->reading.asked - id->started_monotonic);
    bool set_back = by_present_clock < id->started_at - CLOCK_STEP;
    WallTime started = set_back ? by_present_clock : id->started_at;
    return logged_at >= started - (c->table->clock - started) / 100;
}

bool case_is_logged_within(const BrokerFacts *c, WallTime logged_at, Millis limit)
{
    return case_is_since_start(c, logged_at) && logged_at >= c->table->clock - limit &&
           logged_at <= c->table->clock + EVIDENCE_MAX_AGE + CLOCK_STEP;
}

Adapter case_adapter(const BrokerFacts *c)
{
    return c->table && c->table->installation ? c->table->installation->xml.adapter
                                              : ADAPTER_UNKNOWN;
}

const LockerState *case_locker_state(const BrokerFacts *c)
{
    bool is_own = c->main.process && c->main.process == c->table->own;
    return is_own && c->table->locker.watched_since ? &c->table->locker : NULL;
}

Millis case_watched_for(const BrokerFacts *c)
{
    const LockerState *state = case_locker_state(c);
    return state ? state->polled_at - state->watched_since : 0;
}

bool case_can_await(const BrokerFacts *c, Millis needed)
{
    const LockerState *state = case_locker_state(c);
    return state && needed <= observed_limit(c->observed, LONGEST_WAIT) &&
           case_watched_for(c) <= needed &&
           c->now - state->watched_since <= needed + observed_limit(c->observed, LAST_LOOK);
}

/* The loss of the lock is logged as an error, and the stop and the restart that follow at INFO. A
 * log that leaves those out would have the broker stopping for ever. */
static bool hides_restart(const BrokerFacts *c)
{
    const LogTail *log = c->log;
    return log->phase == LOG_STOPPING && log->message &&
           strstr(log->message, "no longer able to keep") &&
           !case_is_logged_within(c, log->at, STOP_LOGGED_WITHIN);
}

static LogPhase sift_phase(const BrokerFacts *c)
{
    const LogTail *log = c->log;
    if (!log || !c->main.process || !case_is_since_start(c, log->at) || hides_restart(c))
        return LOG_SILENT;
    if (log->since <
        c->main.process->id->started_monotonic) /* read before its birth, whatever the date */
        return LOG_SILENT;
    /* A broker logs its stop before it lets go, so these lines are another's in a shared log. */
    bool claims_lock = log->phase >= LOG_OPENING && log->phase <= LOG_STARTED;
    if (claims_lock && c->locker == LOCKER_FILE && !c->main.since &&
        log->reading.asked >= c->table->changed_at && c->table->reading.asked >= log->since)
        return case_is_since_start(c, log->waited_at) ? LOG_WAITING : LOG_SILENT;
    return log->phase;
}

const FileLock *case_store_lock(const BrokerFacts *c)
{
    if (c->table && c->store && c->store->lock_inode)
        FOR_EACH (const FileLock, lock, c->table->locks)
            if (str_equal(lock->inode, c->store->lock_inode) &&
                str_equal(lock->device, c->store->device))
                return lock;
    return NULL;
}

/* Paths alone would not do: two containers may use one path for two stores. */
static bool shares_store(const BrokerFacts *c, const ProcessFacts *other)
{
    const FileLock *lock = case_store_lock(c);
    if (lock && lock->pid == other->process->pid)
        return true;
    bool locks_another =
        other->has_lock && !other->lock_deleted && c->store && c->store->lock_inode;
    return !locks_another && c->table->store &&
           str_equal(process_store(other->process), c->table->store);
}

static int weight(const BrokerFacts *c, const ProcessFacts *holding)
{
    return (holding->listening.count ? 4 : 0) + (holding->since ? 2 : 0) +
           (holding->process == c->table->own);
}

static void sift_processes(BrokerFacts *c)
{
    FOR_EACH (const Process, process, c->table->processes) {
        if (!process_is_broker(process))
            continue;
        ProcessFacts holding = holding_of(c, process);
        if (process->own && (!c->main.process || weight(c, &holding) > weight(c, &c->main))) {
            ProcessFacts displaced = c->main;
            c->main = holding;
            holding = displaced;
        }
        if (holding.process && (holding.process->own || shares_store(c, &holding)))
            *ARRAY_PUSH(c->arena, c->others) = holding;
    }
}

void case_open(BrokerFacts *c)
{
    const Observations *observed = c->observed;
    c->main.clients = UNKNOWN;
    if (observed->table && is_fresh(c, &observed->table->reading)) {
        c->table = observed->table;
        if (observed->store && is_fresh(c, &observed->store->reading))
            c->store = observed->store;
        if (observed->log && is_fresh(c, &observed->log->reading))
            c->log = observed->log;
        if (c->table->installation)
            c->locker = c->table->installation->xml.locker;
    }
    sift_stats(c);
    if (c->table)
        sift_processes(c);
    c->phase = sift_phase(c);
    holding_add_hearsay(c, &c->main);
}

static bool is_same_process(const BrokerFacts *a, const Process *in_a, const BrokerFacts *b,
                            const Process *in_b)
{
    return in_a && in_b && str_equal(a->table->boot_id, b->table->boot_id) &&
           in_a->start_ticks == in_b->start_ticks && in_a->id->inner_pid == in_b->id->inner_pid &&
           str_equal(in_a->id->installation->paths.base, in_b->id->installation->paths.base);
}

static bool belongs_to(const BrokerFacts *peer, const BrokerFacts *c, const Process *process)
{
    if (!peer->table)
        return peer->stats && is_jvm_of(peer->stats, process) && !process->own;
    FOR_EACH (const Process, theirs, peer->table->processes)
        if (theirs->own && !process->own && is_same_process(c, process, peer, theirs))
            return true;
    return false;
}

void case_exclude_peer(BrokerFacts *c, const BrokerFacts *peer)
{
    size_t kept = 0;
    FOR_EACH (const ProcessFacts, other, c->others)
        if (!belongs_to(peer, c, other->process))
            c->others.items[kept++] = *other;
    c->others.count = kept;
}

bool holdings_coincide(const BrokerFacts *a, const ProcessFacts *in_a, const BrokerFacts *b,
                       const ProcessFacts *in_b)
{
    if (in_a->process && in_b->process)
        return is_same_process(a, in_a->process, b, in_b->process) &&
               str_equal(in_a->process->id->pid_namespace, in_b->process->id->pid_namespace);
    if (in_a != &a->main || in_b != &b->main || !a->stats || !b->stats)
        return false;
    if (a->stats->jvm && b->stats->jvm)
        return str_equal(a->stats->jvm, b->stats->jvm) &&
               a->stats->jvm_started_at == b->stats->jvm_started_at;
    return a->stats->broker_id && str_equal(a->stats->broker_id, b->stats->broker_id);
}
