#include "probes/checks/roles/broker_facts.h"

#include <string.h>
#include <sys/param.h>

#include "probes/base/str.h"

enum {
    CLOCK_STEP = 5 * SECOND,      /* a larger difference means that the clock was set */
    MAX_PROOF_WAIT = 13 * SECOND, /* the locker's default interval, plus a slow answer */
    FINAL_POLL = 2 * SECOND,      /* for the poll that follows the wait, and decides */
    STOP_LOGGED_WITHIN = 5 * SECOND,
    LOG_LIMIT = 15 * SECOND, /* the first reading includes the rotated log files */
    /* The most that a first Jolokia reading needs: for the SSH channels that open before its
     * tunnel, for TLS and for its requests. */
    STATS_ROUND_TRIPS = 9,
};

bool reading_is_recent(const BrokerFacts *facts, const Reading *reading)
{
    return reading->asked >= facts->observed->resumed_at &&
           facts->now - reading->asked <= observed_limit(facts->observed, EVIDENCE_MAX_AGE);
}

static bool is_fresh(const BrokerFacts *facts, const Reading *reading)
{
    return !reading->error.kind && reading_is_recent(facts, reading);
}

const Process *find_broker_process(const ProcessTable *table, Number pid)
{
    if (table)
        FOR_EACH (const Process, process, table->processes)
            if (process->pid == pid && process_is_broker(process))
                return process;
    return NULL;
}

const ProcessTable *observed_table(const Observations *observed)
{
    return observed->table && !observed->table->reading.error.kind ? observed->table : NULL;
}

const char *observed_store(const Observations *observed)
{
    const ProcessTable *table = observed_table(observed);
    if (!table)
        return NULL;
    return table->store || !observed->log ? table->store : observed->log->lock_dir;
}

const Journals *observed_journals(const Observations *observed)
{
    const Journals *journals = observed->journals;
    Millis since = observed->table ? observed->table->opening_since : 0;
    return since && journals && journals->reading.asked >= since ? journals : NULL;
}

static bool is_jvm_of(const BrokerStats *stats, const Process *process)
{
    return process_is_broker(process) && stats->jvm_pid == process->id->inner_pid;
}

/* Whether Jolokia answers for another JVM. An agent that reports no pid is trusted. */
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

static void select_stats(BrokerFacts *facts)
{
    const BrokerStats *stats = facts->observed->stats;
    if (!stats || !is_fresh(facts, &stats->reading))
        return;
    bool foreign = facts->table && is_foreign(stats, facts->table);
    /* The answer may come from a process that has exited since. */
    if (facts->table && (foreign || !facts->table->own) &&
        stats->reading.asked < facts->table->changed_at)
        return;
    *(foreign ? &facts->foreign_stats : &facts->stats) = stats;
}

/* The host's clock may have been set since the process started, so the start time gets a tolerance
 * of 1% of the process's age. */
bool logged_since_start(const BrokerFacts *facts, WallTime logged_at)
{
    const ProcessIdentity *id = facts->main.process->id;
    if (!facts->table || !known(id->started_at) || !known(logged_at) || !known(facts->table->clock))
        return false;
    WallTime by_current_clock =
        facts->table->clock - (facts->table->reading.asked - id->started_monotonic);
    bool set_back = by_current_clock < id->started_at - CLOCK_STEP;
    WallTime started = set_back ? by_current_clock : id->started_at;
    return logged_at >= started - (facts->table->clock - started) / 100;
}

bool logged_within(const BrokerFacts *facts, WallTime logged_at, Millis limit)
{
    return logged_since_start(facts, logged_at) && logged_at >= facts->table->clock - limit &&
           logged_at <= facts->table->clock + EVIDENCE_MAX_AGE + CLOCK_STEP;
}

const BrokerXml *facts_xml(const BrokerFacts *facts)
{
    return &facts->table->installation->xml;
}

Adapter facts_adapter(const BrokerFacts *facts)
{
    return facts->table && facts->table->installation ? facts_xml(facts)->adapter : ADAPTER_UNKNOWN;
}

const LockerState *facts_locker_state(const BrokerFacts *facts)
{
    bool is_own = facts->main.process && facts->main.process == facts->table->own;
    return is_own && facts->table->locker.watched_since ? &facts->table->locker : NULL;
}

Millis locker_watched_for(const BrokerFacts *facts)
{
    const LockerState *state = facts_locker_state(facts);
    return state ? state->polled_at - state->watched_since : 0;
}

bool can_wait_for_proof(const BrokerFacts *facts, Millis needed)
{
    const LockerState *state = facts_locker_state(facts);
    return state && needed <= observed_limit(facts->observed, MAX_PROOF_WAIT) &&
           locker_watched_for(facts) <= needed &&
           facts->now - state->watched_since <=
               needed + observed_limit(facts->observed, FINAL_POLL);
}

/* The broker logs the loss of its lock as an error, but the stop and the restart that follow at
 * INFO. If the log omits INFO, the broker would appear to be stopping for ever. */
static bool hides_restart(const BrokerFacts *facts)
{
    const LogTail *log = facts->log;
    return log->phase == LOG_STOPPING && log->message &&
           strstr(log->message, "no longer able to keep") &&
           !logged_within(facts, log->at, STOP_LOGGED_WITHIN);
}

static LogPhase select_log_phase(const BrokerFacts *facts)
{
    const LogTail *log = facts->log;
    if (!log || !facts->main.process || !logged_since_start(facts, log->at) || hides_restart(facts))
        return LOG_SILENT;
    if (log->since < facts->main.process->id->started_monotonic)
        return LOG_SILENT; /* the line is older than the process */
    /* The log says that the broker has the lock, and /proc says that it has not. A broker logs its
     * stop before it releases the lock, so the lines come from the peer, through a shared log. */
    bool claims_lock = log->phase >= LOG_OPENING && log->phase <= LOG_STARTED;
    if (claims_lock && facts->locker == LOCKER_FILE && !facts->main.open_since &&
        log->reading.asked >= facts->table->changed_at && facts->table->reading.asked >= log->since)
        return logged_since_start(facts, log->waited_at) ? LOG_WAITING : LOG_SILENT;
    return log->phase;
}

const FileLock *facts_store_lock(const BrokerFacts *facts)
{
    if (facts->table && facts->store && facts->store->lock_inode)
        FOR_EACH (const FileLock, lock, facts->table->locks)
            if (str_equal(lock->inode, facts->store->lock_inode) &&
                str_equal(lock->device, facts->store->device))
                return lock;
    return NULL;
}

/* A frozen host answers nothing at all, which proves nothing about its broker. */
static bool host_answered_during(const BrokerFacts *facts, Millis asked)
{
    return facts->table &&
           facts->table->reading.asked >= asked + observed_limit(facts->observed, ANSWER_LIMIT) / 2;
}

bool store_is_unresponsive(const BrokerFacts *facts)
{
    Millis asked = facts->observed->store_asked;
    return asked && facts->now - asked >= observed_limit(facts->observed, ANSWER_LIMIT) &&
           host_answered_during(facts, asked);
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

const BrokerStats *last_jolokia_attempt(const BrokerFacts *facts)
{
    const BrokerStats *stats = facts->observed->stats;
    if (!stats || stats->reading.asked < facts->observed->resumed_at)
        return NULL;
    bool tunnelled = facts->table && facts->config->jolokia_via == JOLOKIA_VIA_SSH;
    return tunnelled && stats->reading.error.kind == ERROR_UNREACHABLE ? NULL : stats;
}

bool jolokia_is_unresponsive(const BrokerFacts *facts)
{
    const BrokerStats *stats = last_jolokia_attempt(facts);
    if (!stats || stats->reading.error.kind != ERROR_TIMEOUT ||
        facts->now - stats->reading.answered > observed_limit(facts->observed, EVIDENCE_MAX_AGE))
        return false;
    if (facts->table)
        return host_answered_during(facts, stats->reading.asked) &&
               stats->reading.answered - stats->reading.asked >=
                   STATS_ROUND_TRIPS * round_trip(facts->observed);
    return facts->config->jolokia_via == JOLOKIA_VIA_DIRECT;
}

bool log_is_awaited(const BrokerFacts *facts)
{
    const LogTail *log = facts->observed->log;
    Millis asked = facts->observed->log_asked;
    if (!facts->table->log ||
        (asked && facts->now - asked > observed_limit(facts->observed, LOG_LIMIT)))
        return false;
    /* An open port proves the role without the log. The other roles depend on the log. */
    bool is_old = log && !log->reading.error.kind && !facts->log && !facts->main.listening.count;
    return !log || is_old || !str_equal(log->path, facts->table->log);
}

static void note_open_since(const BrokerFacts *facts, ProcessFacts *jvm, Millis since)
{
    if (!jvm->open_since || since < jvm->open_since)
        jvm->open_since = since;
    jvm->open_until = facts->table->reading.asked;
}

static bool is_current_lock(const BrokerFacts *facts, const FileLock *lock)
{
    return facts->store && str_equal(lock->inode, facts->store->lock_inode);
}

/* Plain ActiveMQ takes no byte-range lock before the store's, so any such lock counts. Under Karaf
 * the JVM has others. */
static const FileLock *find_lock(const BrokerFacts *facts, const Process *process)
{
    const FileLock *found = NULL;
    bool any_lock_counts = !process->id->installation->karaf || process->store_lock;
    FOR_EACH (const FileLock, lock, facts->table->locks) {
        if (lock->pid != process->pid || lock->whole_file)
            continue;
        if (is_current_lock(facts, lock))
            return lock;
        if (any_lock_counts && !found)
            found = lock;
    }
    return found;
}

/* When one NFS client deletes a file, /proc/PID/fd on another client does not show it as deleted.
 * So this compares the locked inode with the current `lock` file. */
static bool is_lock_replaced(const BrokerFacts *facts, const Process *process, const FileLock *lock)
{
    const StoreSample *store = facts->store;
    if (!store || store->lock_exists == TRI_UNKNOWN || store->reading.asked < lock->since ||
        !str_equal(process_store(process), store->path))
        return false;
    /* Some local filesystems show two inode numbers for one file. */
    bool comparable = !process->files_visible ||
                      (store->filesystem.type && str_starts(store->filesystem.type, "nfs"));
    return store->lock_exists == NO || (comparable && !is_current_lock(facts, lock));
}

static void add_lock(const BrokerFacts *facts, ProcessFacts *jvm)
{
    const Process *process = jvm->process;
    if (process->id->installation->xml.locker != LOCKER_FILE)
        return;
    const FileLock *lock = find_lock(facts, process);
    jvm->has_lock = process->files_visible ? process->store_lock != NULL : lock != NULL;
    if (!jvm->has_lock)
        return;
    jvm->lock_deleted = (process->store_lock && process->store_lock->name != LOCK_IN_PLACE) ||
                        (lock && is_lock_replaced(facts, process, lock));
    if (lock)
        note_open_since(facts, jvm, lock->since);
}

/* activemq.xml may have been edited since the broker started, so the ports that Jolokia and the log
 * report count too. */
static Ports transport_ports(const BrokerFacts *facts, const Process *process)
{
    Ports ports = {0};
    FOR_EACH (const int, port, process->id->installation->xml.ports)
        ports_add(facts->arena, &ports, *port);
    if (process->own && facts->stats)
        FOR_EACH (const char *, uri, facts->stats->transports)
            ports_add_uri(facts->arena, &ports, *uri);
    if (process->own && facts->log)
        FOR_EACH (const int, port, facts->log->ports)
            ports_add(facts->arena, &ports, *port);
    return ports;
}

static bool other_broker_uses_port(const BrokerFacts *facts, const Process *process, int port)
{
    FOR_EACH (const Process, other, facts->table->processes)
        if (other != process && process_is_broker(other) &&
            ports_contain(transport_ports(facts, other), port))
            return true;
    return false;
}

/* If the process's open files are not readable, a port counts as its own when no other broker could
 * have opened the port. */
static bool owns_listener(const BrokerFacts *facts, const ProcessFacts *jvm,
                          const Listener *listener)
{
    const Process *process = jvm->process;
    if (process->files_visible)
        return listener->owned;
    return listener->uid == process->id->uid &&
           (jvm->has_lock || !other_broker_uses_port(facts, process, listener->port));
}

static void add_ports(const BrokerFacts *facts, ProcessFacts *jvm)
{
    jvm->ports = transport_ports(facts, jvm->process);
    FOR_EACH (const Listener, listener, jvm->process->listeners) {
        if (!ports_contain(jvm->ports, listener->port) || !owns_listener(facts, jvm, listener) ||
            ports_contain(jvm->listening, listener->port))
            continue;
        jvm->clients = number_add(jvm->listening.count ? jvm->clients : 0, listener->clients);
        ports_add(facts->arena, &jvm->listening, listener->port);
        note_open_since(facts, jvm, listener->since);
    }
}

/* A killed JVM keeps its lock and its port while one of its threads waits in the kernel for a hung
 * mount. Such a JVM runs no more code, so it does not count as having the store open. */
static bool is_dead_but_stuck(const BrokerFacts *facts, const Process *process)
{
    return (process->exiting || process->threads == 1) && store_is_unresponsive(facts);
}

static ProcessFacts process_facts_of(const BrokerFacts *facts, const Process *process)
{
    ProcessFacts jvm = {.process = process, .clients = UNKNOWN};
    if (process->id->installation->product != PRODUCT_CLASSIC || is_dead_but_stuck(facts, process))
        return jvm;
    add_lock(facts, &jvm);
    if (process->store_file)
        note_open_since(facts, &jvm, process->store_file_since);
    add_ports(facts, &jvm);
    return jvm;
}

/* Equal paths are not enough: two containers may use the same path for different stores. */
static bool shares_store(const BrokerFacts *facts, const ProcessFacts *other)
{
    const FileLock *lock = facts_store_lock(facts);
    if (lock && lock->pid == other->process->pid)
        return true;
    bool locks_another =
        other->has_lock && !other->lock_deleted && facts->store && facts->store->lock_inode;
    return !locks_another && facts->table->store &&
           str_equal(process_store(other->process), facts->table->store);
}

static int main_process_rank(const BrokerFacts *facts, const ProcessFacts *jvm)
{
    return (jvm->listening.count ? 4 : 0) + (jvm->open_since ? 2 : 0) +
           (jvm->process == facts->table->own);
}

static void select_processes(BrokerFacts *facts)
{
    FOR_EACH (const Process, process, facts->table->processes) {
        if (!process_is_broker(process))
            continue;
        ProcessFacts jvm = process_facts_of(facts, process);
        if (process->own && (!facts->main.process || main_process_rank(facts, &jvm) >
                                                         main_process_rank(facts, &facts->main))) {
            ProcessFacts displaced = facts->main;
            facts->main = jvm;
            jvm = displaced;
        }
        if (jvm.process && (jvm.process->own || shares_store(facts, &jvm)))
            *ARRAY_PUSH(facts->arena, facts->others) = jvm;
    }
}

BrokerFacts broker_facts_new(Arena *arena, const Snapshot *snapshot, const BrokerConfig *config,
                             const Observations *observed)
{
    BrokerFacts facts = {arena, snapshot->at, snapshot->wall_at, config, .observed = observed};
    facts.main.clients = UNKNOWN;
    if (observed->table && is_fresh(&facts, &observed->table->reading)) {
        facts.table = observed->table;
        if (observed->store && is_fresh(&facts, &observed->store->reading))
            facts.store = observed->store;
        if (observed->log && is_fresh(&facts, &observed->log->reading))
            facts.log = observed->log;
        if (facts.table->installation)
            facts.locker = facts.table->installation->xml.locker;
    }
    select_stats(&facts);
    if (facts.table)
        select_processes(&facts);
    facts.phase = select_log_phase(&facts);
    /* Where /proc cannot decide, a broker that Jolokia reports as active has the store open. */
    if (facts.stats && facts.stats->active_since && !facts.main.open_since &&
        !facts.main.ports.count) {
        facts.main.open_since = facts.stats->active_since;
        facts.main.open_until = facts.stats->reading.asked;
        facts.main.clients = facts.stats->connections;
    }
    return facts;
}

static bool is_same_process(const BrokerFacts *a, const Process *in_a, const BrokerFacts *b,
                            const Process *in_b)
{
    return in_a && in_b && str_equal(a->table->boot_id, b->table->boot_id) &&
           in_a->start_ticks == in_b->start_ticks && in_a->id->inner_pid == in_b->id->inner_pid &&
           str_equal(in_a->id->installation->paths.base, in_b->id->installation->paths.base);
}

static bool belongs_to(const BrokerFacts *peer, const BrokerFacts *facts, const Process *process)
{
    if (!peer->table)
        return peer->stats && is_jvm_of(peer->stats, process) && !process->own;
    FOR_EACH (const Process, theirs, peer->table->processes)
        if (theirs->own && !process->own && is_same_process(facts, process, peer, theirs))
            return true;
    return false;
}

const BrokerFacts *facts_peer(const Snapshot *snapshot, const BrokerFacts *both, size_t index)
{
    size_t peer = PEER_OF(snapshot, index);
    return peer == NO_BROKER ? NULL : &both[peer];
}

void broker_facts_exclude_peer(BrokerFacts *facts, const BrokerFacts *peer)
{
    size_t kept = 0;
    FOR_EACH (const ProcessFacts, other, facts->others)
        if (!peer || !belongs_to(peer, facts, other->process))
            facts->others.items[kept++] = *other;
    facts->others.count = kept;
}

bool processes_coincide(const BrokerFacts *a, const ProcessFacts *in_a, const BrokerFacts *b,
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
