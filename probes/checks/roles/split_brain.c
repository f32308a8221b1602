#include "probes/checks/roles/split_brain.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/filesystem.h"

static WallTime process_start(const Snapshot *snapshot, size_t broker, const Process *process)
{
    Millis skew = snapshot->timeline ? snapshot->timeline->hosts[broker].skew : UNKNOWN;
    return process ? number_add(process->id->started_at, known(skew) ? -skew : 0) : UNKNOWN;
}

WallTime store_opening_time_in_log(const Snapshot *snapshot, size_t broker, WallTime latest)
{
    WallTime opened = UNKNOWN;
    bool is_open = false;
    FOR_EACH (const Event, event, snapshot_events(snapshot)) {
        if (event->broker != broker || event->source != FROM_LOG ||
            !event_is_lifecycle(event->kind))
            continue;
        bool opens = event->kind == EVENT_OPENING || event->kind == EVENT_REPLAY_BEGAN ||
                     event->kind == EVENT_STARTED;
        if (opens && !is_open && event->at <= latest)
            opened = event->at;
        is_open = event->kind != EVENT_STARTED && event->kind != EVENT_BOOT &&
                  event->kind != EVENT_WAITING && (is_open || opens);
    }
    return opened;
}

/* A process may wait for days before it opens the store, and may open it again. */
WallTime store_opening_time(const Snapshot *snapshot, size_t broker, const Process *process)
{
    WallTime started = process_start(snapshot, broker, process);
    WallTime opened = store_opening_time_in_log(snapshot, broker, INT64_MAX);
    return opened > started ? opened : started;
}

bool jolokia_describes_process(const Broker *broker, const Process *process)
{
    const BrokerStats *stats = broker->stats;
    return stats && (!process || (known(stats->jvm_pid) ? stats->jvm_pid == process->id->inner_pid
                                                        : broker->pid == process->pid));
}

TrafficTotals traffic_totals(const Inventory *inventory)
{
    if (!inventory || !inventory->has_destinations)
        return (TrafficTotals){UNKNOWN, UNKNOWN, UNKNOWN};
    TrafficTotals totals = {0};
    FOR_EACH (const Destination, destination, inventory->destinations) {
        if (destination->advisory)
            continue;
        totals.enqueued = number_add(totals.enqueued, destination->enqueued);
        totals.dequeued = number_add(totals.dequeued, destination->dequeued);
        totals.in_flight = number_add(totals.in_flight, destination->in_flight);
    }
    return totals;
}

static const char *store_problem_in(EventKind kind)
{
    switch (kind) {
    case EVENT_STORE_IO_ERROR:
    case EVENT_PERMISSION_DENIED:
        return "has failed to write to the store";
    case EVENT_INDEX_DAMAGED:
    case EVENT_JOURNAL_DAMAGED:
    case EVENT_JOURNAL_MISSING:
    case EVENT_STORE_DAMAGED:
        return "has failed to read the store";
    default:
        return NULL;
    }
}

static void count_errors(const Snapshot *snapshot, StoreWriter *writer)
{
    if (!snapshot->timeline || !known(snapshot->timeline->hosts[writer->broker].covered_since))
        return;
    writer->errors = 0;
    FOR_EACH (const Event, event, snapshot->timeline->events) {
        if (event->broker != writer->broker || event->at < writer->opened_at ||
            !store_problem_in(event->kind))
            continue;
        writer->errors++;
        writer->last_error = event->text;
        writer->store_problem = store_problem_in(event->kind);
    }
}

/* NFSv4 logs "lost 1 locks" or "Lock reclaim failed", and NFSv3 "failed to reclaim lock". */
static WallTime last_lock_loss(const Snapshot *snapshot, const StoreWriter *writer)
{
    WallTime lost_at = 0;
    FOR_EACH (const Event, event, snapshot_events(snapshot))
        if (event->kind == EVENT_NFS_ERROR && event->broker == writer->broker &&
            event->at >= writer->opened_at &&
            (strstr(event->text, ": lost ") || strstr(event->text, "reclaim")))
            lost_at = event->at;
    return lost_at;
}

static const char *current_store_problem(const BrokerFacts *facts, const ProcessFacts *jvm,
                                         const Broker *broker)
{
    if (store_is_unresponsive(facts))
        return "gets no answer from its store";
    if ((jvm->process && jvm->process->stopped) ||
        (jvm == &facts->main && broker->role == ROLE_HUNG))
        return "is hung";
    if (filesystem_has_option(facts->arena, &broker->filesystem, "ro"))
        return "has the store mounted read-only";
    if (jvm->process && jvm->ports.count && !jvm->listening.count)
        return "does not accept clients";
    return NULL;
}

StoreWriter store_writer_unknown(const Snapshot *snapshot, size_t broker)
{
    const char *name = snapshot->brokers[broker].name;
    return (StoreWriter){
        broker, name, .pid = UNKNOWN, .opened_at = UNKNOWN, .clients = UNKNOWN, .errors = UNKNOWN};
}

static StoreWriter store_writer_of(const Snapshot *snapshot, size_t index, const BrokerFacts *facts,
                                   const ProcessFacts *jvm)
{
    const Broker *broker = &snapshot->brokers[index];
    StoreWriter writer = store_writer_unknown(snapshot, index);
    writer.process = jvm->process;
    writer.pid = jvm->process ? jvm->process->pid : broker->pid;
    writer.has_lock = jvm->has_lock;
    writer.lock_deleted = jvm->lock_deleted;
    writer.clients = jvm->clients;
    if (jolokia_describes_process(broker, jvm->process))
        writer.inventory = snapshot->catalog->inventories[index];
    /* Two processes of one installation write to one log, which does not tell them apart. */
    bool has_own_log = jvm == &facts->main && !facts->others.count;
    writer.opened_at =
        (has_own_log ? store_opening_time : process_start)(snapshot, index, jvm->process);
    writer.opening_logged = writer.opened_at > process_start(snapshot, index, jvm->process);
    writer.lost_lock_at = last_lock_loss(snapshot, &writer);
    if (facts->table) {
        bool sampled = facts->store && facts->store->filesystem.type;
        const Filesystem *mount = sampled ? &facts->store->filesystem : &facts->table->mount;
        writer.locks_on_server = filesystem_locks_on_server(facts->arena, mount);
        writer.local_lock_option = filesystem_local_lock_option(facts->arena, mount);
        writer.store_unresponsive = store_is_unresponsive(facts);
    }
    if (has_own_log)
        count_errors(snapshot, &writer);
    const char *store_problem = current_store_problem(facts, jvm, broker);
    writer.store_problem = store_problem ? store_problem : writer.store_problem;
    return writer;
}

StoreWriters store_writers_find(Arena *arena, const PairConfig *pair, const Snapshot *snapshot,
                                const Observations observed[PAIR_SIZE])
{
    BrokerFacts both[PAIR_SIZE];
    for (size_t i = 0; i < BROKER_COUNT(pair); i++)
        both[i] = broker_facts_new(arena, snapshot, &pair->brokers[i], &observed[i]);
    StoreWriters writers = {0};
    for (size_t i = 0; i < BROKER_COUNT(pair); i++) {
        BrokerFacts *facts = &both[i];
        broker_facts_exclude_peer(facts, facts_peer(snapshot, both, i));
        if (facts->main.open_since)
            *ARRAY_PUSH(arena, writers) = store_writer_of(snapshot, i, facts, &facts->main);
        FOR_EACH (const ProcessFacts, other, facts->others)
            if (other->open_since)
                *ARRAY_PUSH(arena, writers) = store_writer_of(snapshot, i, facts, other);
    }
    size_t counts[PAIR_SIZE] = {0};
    FOR_EACH (const StoreWriter, writer, writers)
        counts[writer->broker]++;
    FOR_EACH (StoreWriter, writer, writers)
        if (counts[writer->broker] > 1)
            writer->name = arena_printf(arena, "%s:%" PRId64, writer->name, writer->pid);
    return writers;
}

enum { OUTAGE_WINDOW = 10 * MINUTE }; /* a file server revokes a lock within this time */

static const BrokerXml *xml_of(const StoreWriter *writer)
{
    const BrokerXml *xml = writer->process ? &writer->process->id->installation->xml : NULL;
    return xml && !xml->error.kind ? xml : NULL;
}

static bool has_locker(const StoreWriter *writer, Locker locker)
{
    return xml_of(writer) && xml_of(writer)->locker == locker;
}

Millis store_writer_keep_alive(const StoreWriter *writer)
{
    return xml_of(writer) ? xml_of(writer)->locking.keep_alive : UNKNOWN;
}

/* A deleted lock file is older than the file that replaced it, whatever the clocks say. */
static Tristate opened_before(const StoreWriter *a, const StoreWriter *b)
{
    if (a->has_lock && b->has_lock && a->lock_deleted != b->lock_deleted)
        return tristate(a->lock_deleted);
    if (!known(a->opened_at) || !known(b->opened_at) || a->opened_at == b->opened_at)
        return TRI_UNKNOWN;
    return tristate(a->opened_at < b->opened_at);
}

static bool lists_lock(const StoreWriter *writer)
{
    return writer->has_lock && !writer->lock_deleted;
}

/* A file server grants the lock to a second host only after revoking it from the first, whose lease
 * ran out or which did not reclaim the lock after a server restart. The first host still lists the
 * lock, and logs nothing while it is cut off. So the owner is the writer that took the lock
 * later. */
static const StoreWriter *later_to_lock(const StoreWriter *a, const StoreWriter *b)
{
    Tristate earlier = a->opening_logged && b->opening_logged ? opened_before(a, b) : TRI_UNKNOWN;
    if (earlier != TRI_UNKNOWN)
        return earlier == YES ? b : a;
    if (a->lost_lock_at != b->lost_lock_at)
        return a->lost_lock_at > b->lost_lock_at ? b : a;
    return a->store_unresponsive == b->store_unresponsive ? NULL : a->store_unresponsive ? b : a;
}

/* Whether the writer could own the lock on the file server, judging only by its own host. */
static bool may_own_lock(const StoreWriter *writer)
{
    return !writer->process || (lists_lock(writer) && !writer->local_lock_option);
}

const StoreWriter *split_brain_lock_owner(const StoreWriter *a, const StoreWriter *b)
{
    bool a_claims = lists_lock(a) && a->locks_on_server;
    bool b_claims = lists_lock(b) && b->locks_on_server;
    if (a->broker == b->broker)
        return NULL;
    if (a_claims && b_claims)
        return later_to_lock(a, b);
    return a_claims && !may_own_lock(b) ? a : b_claims && !may_own_lock(a) ? b : NULL;
}

/* Returns a clause that says why the writer does not own the lock. */
static const char *why_not_owner(Arena *arena, const StoreWriter *writer)
{
    if (writer->local_lock_option)
        return arena_printf(arena, "%s mounts the store with %s, so its lock stays within its host",
                            writer->name, writer->local_lock_option);
    return arena_printf(arena, "%s %s", writer->name,
                        writer->lock_deleted ? "holds the lock on a deleted file"
                        : writer->has_lock   ? "has lost the lock, although its host still lists it"
                                             : "holds no lock");
}

void split_brain_resolve_lock(const PairConfig *pair, Snapshot *snapshot,
                              const Observations observed[PAIR_SIZE])
{
    if (snapshot->verdict != VERDICT_SPLIT_BRAIN || snapshot->stores_differ || snapshot->single ||
        !snapshot->brokers[0].owns_lock || !snapshot->brokers[1].owns_lock)
        return;
    Arena *arena = shared_arena(snapshot);
    StoreWriters writers = store_writers_find(arena, pair, snapshot, observed);
    const StoreWriter *owner = writers.count == PAIR_SIZE
                                   ? split_brain_lock_owner(writers.items, writers.items + 1)
                                   : NULL;
    if (owner) {
        snapshot->reason = arena_printf(arena, "%s. %s holds the lock on the file server",
                                        snapshot->reason, owner->name);
        snapshot->brokers[owner->broker].evidence[EVIDENCE_LOCK] = (Evidence){
            arena_printf(arena, "held on the file server by pid %" PRId64, owner->pid), TONE_PLAIN};
    }
    FOR_EACH (const StoreWriter, writer, writers) {
        if (writer == owner || (!owner && !writer->local_lock_option))
            continue;
        Broker *broker = &snapshot->brokers[writer->broker];
        const char *why = why_not_owner(arena, writer);
        broker->owns_lock = false;
        broker->evidence[EVIDENCE_LOCK] =
            (Evidence){arena_printf(arena, "not held on the file server: %s", why), TONE_CRITICAL};
        snapshot->reason = arena_printf(arena, "%s; %s", snapshot->reason, why);
    }
}

/* Stopping an unused writer disconnects no client and strands no message. */
static bool is_unused(const StoreWriter *writer)
{
    TrafficTotals totals = traffic_totals(writer->inventory);
    return totals.enqueued == 0 && totals.dequeued == 0 && writer->clients <= 0;
}

/* Clients normally fail over to the lock's owner, which therefore has the newest messages. The
 * exception is an owner that no client has used. */
static const StoreWriter *better_by_lock(const StoreWriter *a, const StoreWriter *b)
{
    const StoreWriter *owner = split_brain_lock_owner(a, b), *other = owner == a ? b : a;
    return owner && is_unused(owner) && other->clients > 0 ? other : owner;
}

static const char *why_better_by_lock(Arena *arena, const StoreWriter *best,
                                      const StoreWriter *other)
{
    if (split_brain_lock_owner(best, other) != best)
        return arena_printf(arena,
                            "%s holds the lock on the file server, but has received no message "
                            "since it took the lock, and only %s has clients",
                            other->name, best->name);
    return arena_printf(arena, "it holds the lock on the file server%s; %s",
                        traffic_totals(best->inventory).enqueued > 0
                            ? " and has received messages since it took the lock"
                            : "",
                        why_not_owner(arena, other));
}

static int survivor_rank(const StoreWriter *writer)
{
    return writer->store_problem ? 0 : writer->process ? 2 : 1;
}

static bool is_better(const StoreWriter *a, const StoreWriter *b)
{
    if (survivor_rank(a) != survivor_rank(b))
        return survivor_rank(a) > survivor_rank(b);
    if (better_by_lock(a, b))
        return better_by_lock(a, b) == a;
    Tristate earlier = opened_before(a, b);
    return earlier == TRI_UNKNOWN ? a->clients > b->clients : earlier == YES;
}

const StoreWriter *split_brain_choose_loser(StoreWriters writers, const StoreWriter *survivor)
{
    const StoreWriter *worst = NULL;
    FOR_EACH (const StoreWriter, writer, writers)
        if (writer != survivor && (!worst || !is_better(writer, worst)))
            worst = writer;
    return worst;
}

static const char *why_better(Arena *arena, const StoreWriter *best, const StoreWriter *other)
{
    if (better_by_lock(best, other) == best)
        return why_better_by_lock(arena, best, other);
    if (survivor_rank(best) > survivor_rank(other))
        return other->store_problem
                   ? arena_printf(arena, "%s %s", other->name, other->store_problem)
                   : arena_printf(arena, "whether %s can use the store is unknown", other->name);
    const char *both = best->store_problem ? "both have store errors"
                       : best->process     ? "neither shows store errors"
                                           : "neither host is reachable";
    if (opened_before(best, other) == YES)
        return arena_printf(arena, "%s, and %s opened the store first", both, best->name);
    return arena_printf(arena,
                        "%s, it is unknown which opened the store first, and %s has %s clients",
                        both, best->name, best->clients > other->clients ? "more" : "no fewer");
}

SurvivorChoice split_brain_choose_survivor(Arena *arena, StoreWriters writers)
{
    const StoreWriter *best = writers.items;
    FOR_EACH (const StoreWriter, writer, writers)
        if (is_better(writer, best))
            best = writer;
    return (SurvivorChoice){best, why_better(arena, best, split_brain_choose_loser(writers, best))};
}

Tristate split_brain_is_lockless(const StoreWriter *writer, const StoreWriter *other)
{
    if (!writer->process || has_locker(writer, LOCKER_DATABASE))
        return TRI_UNKNOWN;
    if (!may_own_lock(writer))
        return YES;
    if (split_brain_lock_owner(writer, other))
        return tristate(split_brain_lock_owner(writer, other) != writer);
    if (writer->locks_on_server && other->locks_on_server && lists_lock(other))
        return TRI_UNKNOWN;
    return has_locker(other, LOCKER_NONE) ? NO : opened_before(writer, other);
}

typedef struct {
    const Snapshot *snapshot;
    const StoreWriter *first, *second; /* in the order in which they opened the store */
} Incident;

static bool is_second_process(const Incident *incident)
{
    return incident->first->broker == incident->second->broker ||
           (incident->second->process && !incident->second->process->own);
}

static bool is_lock_deleted(const Incident *incident)
{
    return incident->first->lock_deleted || incident->second->lock_deleted;
}

static bool is_locking_off(const Incident *incident)
{
    return has_locker(incident->first, LOCKER_NONE) || has_locker(incident->second, LOCKER_NONE);
}

static bool is_lease_shared(const Incident *incident)
{
    return has_locker(incident->first, LOCKER_DATABASE);
}

static bool is_lock_local(const Incident *incident)
{
    return incident->first->local_lock_option || incident->second->local_lock_option;
}

static bool is_lock_lost(const Incident *incident)
{
    const StoreWriter *first = incident->first;
    if (first->locks_on_server && incident->second->locks_on_server && incident->second->has_lock)
        return true;
    WallTime opened = incident->second->opened_at;
    if (known(opened))
        FOR_EACH (const Event, event, snapshot_events(incident->snapshot))
            if ((event->kind == EVENT_NFS_ERROR || event->kind == EVENT_KERNEL_IO_ERROR) &&
                event->broker == first->broker && event->at > opened - OUTAGE_WINDOW &&
                event->at < opened + OUTAGE_WINDOW)
                return true;
    return first->process && !first->has_lock && incident->second->has_lock;
}

static bool is_lock_shared(const Incident *incident)
{
    return incident->first->has_lock && incident->second->has_lock;
}

static bool is_keep_alive_off(const Incident *incident)
{
    return store_writer_keep_alive(incident->first) == 0;
}

/* The first row that fits is the most likely cause. The last row fits everything. */
static const struct {
    bool (*fits)(const Incident *incident);
    SplitBrainCause cause;
} CAUSES[] = {
    {is_lock_deleted,
     {"lock-deleted", "the lock file was deleted, so the second broker locked a new one",
      "Find out what deleted `lock`, such as a clean-up job, a restore or a runbook. Nothing but "
      "the brokers may touch that file."}},
    {is_second_process,
     {"second-process", "a second process on one host opened the store",
      "Find out what started the second process. Start brokers in one way only, and never with "
      "useLock=\"false\"."}},
    {is_locking_off,
     {"locking-off", "a broker takes no lock", "Remove useLock=\"false\" from its activemq.xml."}},
    {is_lease_shared,
     {"lease", "the database's lease was not renewed, or both brokers hold it under one name",
      "Give each broker its own leaseHolderId, and a lockKeepAlivePeriod shorter than the lease."}},
    {is_lock_local,
     {"local-locks", "a mount keeps locks within its host, so each broker got the lock",
      "Mount the store so that locks reach the server: NFSv4.1, without nolock or local_lock."}},
    {is_lock_lost,
     {"lock-lost",
      "the first broker lost its lock in a storage outage, as when its lease runs out, and did not "
      "notice",
      "Check the file server and the network at that time, and see the Timeline view."}},
    {is_lock_shared,
     {"lying-filesystem", "the filesystem granted the same lock to both hosts",
      "Mount the store so that locks reach the server: NFSv4.1, without nolock or local_lock."}},
    {is_keep_alive_off,
     {"keep-alive-off", "the first broker lost its lock, and keep-alive is off",
      "Find out how the broker lost the lock; the Timeline view may show it."}},
    {NULL,
     {"unknown", "the available evidence shows no cause",
      "Check the Timeline view and the file server, around the time when the second broker opened "
      "the store."}},
};

const SplitBrainCause *split_brain_cause(const Snapshot *snapshot, const StoreWriter *a,
                                         const StoreWriter *b)
{
    bool swap = opened_before(a, b) == NO;
    Incident incident = {snapshot, swap ? b : a, swap ? a : b};
    size_t row = 0;
    while (CAUSES[row].fits && !CAUSES[row].fits(&incident))
        row++;
    return &CAUSES[row].cause;
}

const SplitBrainCause *split_brain_cause_named(const char *word)
{
    size_t row = 0;
    while (CAUSES[row].fits && !str_equal(CAUSES[row].cause.word, word))
        row++;
    return &CAUSES[row].cause;
}
