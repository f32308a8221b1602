#include "probes/checks/roles/broker_facts.h"

#include <string.h>
#include <sys/param.h>

#include "probes/base/str.h"

enum {
    CLOCK_STEP = 5 * SECOND,    /* more than a slow answer could explain */
    LONGEST_WAIT = 13 * SECOND, /* the locker's default interval, and a slow answer */
    LAST_LOOK = 2 * SECOND,     /* which comes after the time is up, and decides */
    STOP_LOGGED_WITHIN = 5 * SECOND,
    LOG_LIMIT = 15 * SECOND, /* a first reading goes through the rotated files too */
    /* At most: the channels that open before its tunnel, TLS, and a first pulse's requests. */
    STATS_ROUND_TRIPS = 9,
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

/* A frozen host is silent too, and that says nothing about its broker. */
static bool host_answered_during(const BrokerFacts *c, Millis asked)
{
    return c->table &&
           c->table->reading.asked >= asked + observed_limit(c->observed, ANSWER_LIMIT) / 2;
}

bool store_is_silent(const BrokerFacts *c)
{
    Millis asked = c->observed->store_asked;
    return asked && c->now - asked >= observed_limit(c->observed, ANSWER_LIMIT) &&
           host_answered_during(c, asked);
}

static Millis round_trip(const Observations *observed)
{
    const Reading *reading = observed->table ? &observed->table->reading : NULL;
    bool measured = reading && !reading->error.kind && reading->asked >= observed->resumed_at;
    return measured ? reading->answered - reading->asked : 0;
}

Millis jolokia_timeout(const Observations *observed)
{
    return MAX(observed_limit(observed, ANSWER_LIMIT),
               (STATS_ROUND_TRIPS + 1) * round_trip(observed));
}

/* NULL if a suspend or the loss of its tunnel has made the last one say nothing of the broker. */
const BrokerStats *last_stats(const BrokerFacts *c)
{
    const BrokerStats *stats = c->observed->stats;
    if (!stats || stats->reading.asked < c->observed->resumed_at)
        return NULL;
    bool tunnelled = c->table && c->config->jolokia_via == JOLOKIA_VIA_SSH;
    return tunnelled && stats->reading.error.kind == ERROR_UNREACHABLE ? NULL : stats;
}

bool jolokia_is_silent(const BrokerFacts *c)
{
    const BrokerStats *stats = last_stats(c);
    if (!stats || stats->reading.error.kind != ERROR_TIMEOUT ||
        c->now - stats->reading.answered > observed_limit(c->observed, EVIDENCE_MAX_AGE))
        return false;
    if (c->table)
        return host_answered_during(c, stats->reading.asked) &&
               stats->reading.answered - stats->reading.asked >=
                   STATS_ROUND_TRIPS * round_trip(c->observed);
    return c->config->jolokia_via == JOLOKIA_VIA_DIRECT;
}

bool log_is_awaited(const BrokerFacts *c)
{
    const LogTail *log = c->observed->log;
    Millis asked = c->observed->log_asked;
    if (!c->table->log || (asked && c->now - asked > observed_limit(c->observed, LOG_LIMIT)))
        return false;
    /* An open port speaks for itself; the other roles rest on the log. */
    bool is_old = log && !log->reading.error.kind && !c->log && !c->main.listening.count;
    return !log || is_old || !str_equal(log->path, c->table->log);
}

static void hold_since(const BrokerFacts *c, ProcessFacts *holding, Millis since)
{
    if (!holding->since || since < holding->since)
        holding->since = since;
    holding->until = c->table->reading.asked;
}

static bool is_present_lock(const BrokerFacts *c, const FileLock *lock)
{
    return c->store && str_equal(lock->inode, c->store->lock_inode);
}

/* Any of its kind will do for plain ActiveMQ, which takes no other before the store's. */
static const FileLock *find_lock(const BrokerFacts *c, const Process *process)
{
    const FileLock *found = NULL;
    bool any_will_do = !process->id->installation->karaf || process->store_lock;
    FOR_EACH (const FileLock, lock, c->table->locks) {
        if (lock->pid != process->pid || lock->whole_file)
            continue;
        if (is_present_lock(c, lock))
            return lock;
        if (any_will_do && !found)
            found = lock;
    }
    return found;
}

/* Deleting a file on one NFS client does not show in the links of another. */
static bool is_lock_replaced(const BrokerFacts *c, const Process *process, const FileLock *lock)
{
    const StoreSample *store = c->store;
    if (!store || store->lock_exists == TRI_UNKNOWN || store->reading.asked < lock->since ||
        !str_equal(process_store(process), store->path))
        return false;
    /* Some local filesystems show two inode numbers for one file. */
    bool comparable = !process->files_visible ||
                      (store->filesystem.type && str_starts(store->filesystem.type, "nfs"));
    return store->lock_exists == NO || (comparable && !is_present_lock(c, lock));
}

static void add_lock(const BrokerFacts *c, ProcessFacts *holding)
{
    const Process *process = holding->process;
    if (process->id->installation->xml.locker != LOCKER_FILE)
        return;
    const FileLock *lock = find_lock(c, process);
    holding->has_lock = process->files_visible ? process->store_lock != NULL : lock != NULL;
    if (!holding->has_lock)
        return;
    holding->lock_deleted = (process->store_lock && process->store_lock->name != LOCK_IN_PLACE) ||
                            (lock && is_lock_replaced(c, process, lock));
    if (lock)
        hold_since(c, holding, lock->since);
}

/* The running broker's word counts beside the file's, which may have been edited since. */
static Ports transport_ports(const BrokerFacts *c, const Process *process)
{
    Ports ports = {0};
    FOR_EACH (const int, port, process->id->installation->xml.ports)
        ports_add(c->arena, &ports, *port);
    if (process->own && c->stats)
        FOR_EACH (const char *, uri, c->stats->transports)
            ports_add_uri(c->arena, &ports, *uri);
    if (process->own && c->log)
        FOR_EACH (const int, port, c->log->ports)
            ports_add(c->arena, &ports, *port);
    return ports;
}

static bool has_rival_for(const BrokerFacts *c, const Process *process, int port)
{
    FOR_EACH (const Process, other, c->table->processes)
        if (other != process && process_is_broker(other) &&
            ports_contain(transport_ports(c, other), port))
            return true;
    return false;
}

/* Without its open files, a port is a process's if nothing else could have opened it. */
static bool owns(const BrokerFacts *c, const ProcessFacts *holding, const Listener *listener)
{
    const Process *process = holding->process;
    if (process->files_visible)
        return listener->owned;
    return listener->uid == process->id->uid &&
           (holding->has_lock || !has_rival_for(c, process, listener->port));
}

static void add_ports(const BrokerFacts *c, ProcessFacts *holding)
{
    holding->ports = transport_ports(c, holding->process);
    FOR_EACH (const Listener, listener, holding->process->listeners) {
        if (!ports_contain(holding->ports, listener->port) || !owns(c, holding, listener) ||
            ports_contain(holding->listening, listener->port))
            continue;
        holding->clients =
            number_add(holding->listening.count ? holding->clients : 0, listener->clients);
        ports_add(c->arena, &holding->listening, listener->port);
        hold_since(c, holding, listener->since);
    }
}

/* A killed JVM keeps its lock and its port while one of its threads waits in the kernel for a hung
 * mount, but it runs no more code. */
static bool is_dead_but_stuck(const BrokerFacts *c, const Process *process)
{
    return (process->exiting || process->threads == 1) && store_is_silent(c);
}

static ProcessFacts holding_of(const BrokerFacts *c, const Process *process)
{
    ProcessFacts holding = {.process = process, .clients = UNKNOWN};
    if (process->id->installation->product != PRODUCT_CLASSIC || is_dead_but_stuck(c, process))
        return holding;
    add_lock(c, &holding);
    if (process->store_file)
        hold_since(c, &holding, process->store_file_since);
    add_ports(c, &holding);
    return holding;
}

static void holding_add_hearsay(const BrokerFacts *c, ProcessFacts *holding)
{
    if (!c->stats || !c->stats->active_since || holding->since || holding->ports.count)
        return;
    holding->since = c->stats->active_since;
    holding->until = c->stats->reading.asked;
    holding->clients = c->stats->connections;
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

static void case_open(BrokerFacts *c)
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

BrokerFacts broker_facts_new(Arena *arena, const Snapshot *snapshot, const BrokerConfig *config,
                             const Observations *observed)
{
    BrokerFacts c = {arena, snapshot->at, snapshot->wall_at, config, .observed = observed};
    case_open(&c);
    return c;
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
