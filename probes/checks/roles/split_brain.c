#include "probes/checks/roles/split_brain.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/filesystem.h"
#include "probes/checks/roles/broker_facts.h"

static Events events_of(const Snapshot *snapshot)
{
    return snapshot->timeline ? snapshot->timeline->events : (Events){0};
}

const Process *find_broker_process(const ProcessTable *table, Number pid)
{
    if (table)
        FOR_EACH (const Process, process, table->processes)
            if (process->pid == pid && process_is_broker(process))
                return process;
    return NULL;
}

static WallTime process_start(const Snapshot *snapshot, size_t broker, const Process *process)
{
    Millis skew = snapshot->timeline ? snapshot->timeline->hosts[broker].skew : UNKNOWN;
    return process ? number_add(process->id->started_at, known(skew) ? -skew : 0) : UNKNOWN;
}

WallTime store_opening_time_in_log(const Snapshot *snapshot, size_t broker, WallTime latest)
{
    WallTime opened = UNKNOWN;
    bool is_open = false;
    FOR_EACH (const Event, event, events_of(snapshot)) {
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

static const char *handicap_in(EventKind kind)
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
            !handicap_in(event->kind))
            continue;
        writer->errors++;
        writer->last_error = event->text;
        writer->store_problem = handicap_in(event->kind);
    }
}

/* NFSv4 logs "lost 1 locks" or "Lock reclaim failed", and NFSv3 "failed to reclaim lock". */
static WallTime last_lock_loss(const Snapshot *snapshot, const StoreWriter *writer)
{
    WallTime lost_at = 0;
    FOR_EACH (const Event, event, events_of(snapshot))
        if (event->kind == EVENT_NFS_ERROR && event->broker == writer->broker &&
            event->at >= writer->opened_at &&
            (strstr(event->text, ": lost ") || strstr(event->text, "reclaim")))
            lost_at = event->at;
    return lost_at;
}

static void describe_mount(const BrokerFacts *c, StoreWriter *writer)
{
    if (!c->table)
        return;
    const Filesystem *mount =
        c->store && c->store->filesystem.type ? &c->store->filesystem : &c->table->mount;
    writer->locks_on_server = filesystem_locks_on_server(c->arena, mount);
    writer->local_lock_option = filesystem_local_lock_option(c->arena, mount);
    writer->store_unresponsive = store_is_silent(c);
}

static const char *present_handicap(const BrokerFacts *c, const ProcessFacts *holding,
                                    const Broker *broker)
{
    const char *options = broker->filesystem.options;
    if (store_is_silent(c))
        return "gets no answer from its store";
    if ((holding->process && holding->process->stopped) ||
        (holding == &c->main && broker->role == ROLE_HUNG))
        return "is hung";
    if (options && strings_contain(str_split(c->arena, options, ","), "ro"))
        return "has the store mounted read-only";
    if (holding->process && holding->ports.count && !holding->listening.count)
        return "does not serve";
    return NULL;
}

StoreWriter store_writer_unknown(const Snapshot *snapshot, size_t broker)
{
    return (StoreWriter){broker,
                         snapshot->brokers[broker].name,
                         .pid = UNKNOWN,
                         .opened_at = UNKNOWN,
                         .clients = UNKNOWN,
                         .errors = UNKNOWN};
}

static StoreWriter rival_of(const Snapshot *snapshot, size_t index, const BrokerFacts *c,
                            const ProcessFacts *holding)
{
    const Broker *broker = &snapshot->brokers[index];
    StoreWriter writer = store_writer_unknown(snapshot, index);
    writer.process = holding->process;
    writer.pid = holding->process ? holding->process->pid : broker->pid;
    writer.has_lock = holding->has_lock;
    writer.lock_deleted = holding->lock_deleted;
    writer.clients = holding->clients;
    if (jolokia_describes_process(broker, holding->process))
        writer.inventory = snapshot->catalog->inventories[index];
    /* Two processes of one installation write to one log, which does not tell them apart. */
    bool log_is_its_own = holding == &c->main && !c->others.count;
    writer.opened_at =
        (log_is_its_own ? store_opening_time : process_start)(snapshot, index, holding->process);
    writer.opening_logged = writer.opened_at > process_start(snapshot, index, holding->process);
    writer.lost_lock_at = last_lock_loss(snapshot, &writer);
    describe_mount(c, &writer);
    if (log_is_its_own)
        count_errors(snapshot, &writer);
    const char *store_problem = present_handicap(c, holding, broker);
    writer.store_problem = store_problem ? store_problem : writer.store_problem;
    return writer;
}

static void tell_apart(Arena *arena, StoreWriters writers)
{
    size_t counts[PAIR_SIZE] = {0};
    FOR_EACH (const StoreWriter, writer, writers)
        counts[writer->broker]++;
    FOR_EACH (StoreWriter, writer, writers)
        if (counts[writer->broker] > 1)
            writer->name = arena_printf(arena, "%s:%" PRId64, writer->name, writer->pid);
}

StoreWriters store_writers_find(Arena *arena, const PairConfig *pair, const Snapshot *snapshot,
                                const Observations observed[PAIR_SIZE])
{
    BrokerFacts cases[PAIR_SIZE];
    for (size_t i = 0; i < PAIR_SIZE; i++)
        cases[i] = broker_facts_new(arena, snapshot, &pair->brokers[i], &observed[i]);
    StoreWriters writers = {0};
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        BrokerFacts *c = &cases[i];
        case_exclude_peer(c, &cases[pair_peer(i)]);
        if (c->main.since)
            *ARRAY_PUSH(arena, writers) = rival_of(snapshot, i, c, &c->main);
        FOR_EACH (const ProcessFacts, other, c->others)
            if (other->since)
                *ARRAY_PUSH(arena, writers) = rival_of(snapshot, i, c, other);
    }
    tell_apart(arena, writers);
    return writers;
}

enum { OUTAGE_REACH = 10 * MINUTE }; /* a file server gives a silent client's lock away by then */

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

/* A lock that was deleted is older than the one in its place, whatever the clocks say. */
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

/* A server grants a lock to a second host only when it has taken it from the first, whose lease ran
 * out or which did not claim it again after the server's restart. The first host goes on listing
 * the lock, and while it is cut off it logs nothing. So the owner is whichever took it later. */
static const StoreWriter *later_taker(const StoreWriter *a, const StoreWriter *b)
{
    Tristate earlier = a->opening_logged && b->opening_logged ? opened_before(a, b) : TRI_UNKNOWN;
    if (earlier != TRI_UNKNOWN)
        return earlier == YES ? b : a;
    if (a->lost_lock_at != b->lost_lock_at)
        return a->lost_lock_at > b->lost_lock_at ? b : a;
    return a->store_unresponsive == b->store_unresponsive ? NULL : a->store_unresponsive ? b : a;
}

/* Whether the server may have granted it the lock, for all that its own host shows. */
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
        return later_taker(a, b);
    return a_claims && !may_own_lock(b) ? a : b_claims && !may_own_lock(a) ? b : NULL;
}

/* A clause about a rival that is not the owner. */
static const char *why_not_owner(Arena *arena, const StoreWriter *writer)
{
    if (writer->local_lock_option)
        return arena_printf(arena, "%s mounts the store with %s, so its lock stays within its host",
                            writer->name, writer->local_lock_option);
    return arena_printf(arena, "%s %s", writer->name,
                        writer->lock_deleted ? "holds one that was deleted"
                        : writer->has_lock   ? "has lost it, though its host still lists it"
                                             : "holds none");
}

static void disown(Snapshot *snapshot, const StoreWriter *writer)
{
    Arena *arena = shared_arena(snapshot);
    Broker *broker = &snapshot->brokers[writer->broker];
    const char *why = why_not_owner(arena, writer);
    broker->owns_lock = false;
    broker->evidence[EVIDENCE_LOCK] =
        (Evidence){arena_printf(arena, "not held on the file server: %s", why), TONE_CRITICAL};
    snapshot->reason = arena_printf(arena, "%s; %s", snapshot->reason, why);
}

void split_brain_resolve_lock(const PairConfig *pair, Snapshot *snapshot,
                              const Observations observed[PAIR_SIZE])
{
    if (snapshot->verdict != VERDICT_SPLIT_BRAIN || snapshot->stores_differ ||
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
    FOR_EACH (const StoreWriter, writer, writers)
        if (writer != owner && (owner || writer->local_lock_option))
            disown(snapshot, writer);
}

/* Its stop would cut off no client, and would strand no message. */
static bool is_unused(const StoreWriter *writer)
{
    TrafficTotals totals = traffic_totals(writer->inventory);
    return totals.enqueued == 0 && totals.dequeued == 0 && writer->clients <= 0;
}

/* Clients follow the lock, so its owner has the newest messages, unless they have stayed away. */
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
                            "%s holds the lock on the file server, but has taken no message since, "
                            "and only %s has clients",
                            other->name, best->name);
    return arena_printf(
        arena, "it holds the lock on the file server%s; %s",
        traffic_totals(best->inventory).enqueued > 0 ? " and has taken messages since" : "",
        why_not_owner(arena, other));
}

static int fitness(const StoreWriter *writer)
{
    return writer->store_problem ? 0 : writer->process ? 2 : 1;
}

static bool is_better(const StoreWriter *a, const StoreWriter *b)
{
    if (fitness(a) != fitness(b))
        return fitness(a) > fitness(b);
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
    if (fitness(best) > fitness(other))
        return other->store_problem
                   ? arena_printf(arena, "%s %s", other->name, other->store_problem)
                   : arena_printf(arena, "whether %s can use the store is not seen", other->name);
    const char *both = best->store_problem ? "both have trouble with the store"
                       : best->process     ? "neither shows trouble writing or reading the store"
                                           : "neither host is seen";
    if (opened_before(best, other) == YES)
        return arena_printf(arena, "%s, and %s opened it first", both, best->name);
    return arena_printf(arena, "%s, which opened it first is not seen, and %s has %s clients", both,
                        best->name, best->clients > other->clients ? "more" : "no fewer");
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
    const StoreWriter *first, *second; /* to open the store */
} Inquiry;

static bool is_second_process(const Inquiry *inquiry)
{
    return inquiry->first->broker == inquiry->second->broker ||
           (inquiry->second->process && !inquiry->second->process->own);
}

static bool is_lock_deleted(const Inquiry *inquiry)
{
    return inquiry->first->lock_deleted || inquiry->second->lock_deleted;
}

static bool is_locking_off(const Inquiry *inquiry)
{
    return has_locker(inquiry->first, LOCKER_NONE) || has_locker(inquiry->second, LOCKER_NONE);
}

static bool is_lease_shared(const Inquiry *inquiry)
{
    return has_locker(inquiry->first, LOCKER_DATABASE);
}

static bool is_lock_local(const Inquiry *inquiry)
{
    return inquiry->first->local_lock_option || inquiry->second->local_lock_option;
}

static bool is_lock_lost(const Inquiry *inquiry)
{
    const StoreWriter *first = inquiry->first;
    if (first->locks_on_server && inquiry->second->locks_on_server && inquiry->second->has_lock)
        return true;
    WallTime dequeued = inquiry->second->opened_at;
    if (inquiry->snapshot->timeline && known(dequeued))
        FOR_EACH (const Event, event, inquiry->snapshot->timeline->events)
            if ((event->kind == EVENT_NFS_ERROR || event->kind == EVENT_KERNEL_IO_ERROR) &&
                event->broker == first->broker && event->at > dequeued - OUTAGE_REACH &&
                event->at < dequeued + OUTAGE_REACH)
                return true;
    return first->process && !first->has_lock && inquiry->second->has_lock;
}

static bool is_lock_shared(const Inquiry *inquiry)
{
    return inquiry->first->has_lock && inquiry->second->has_lock;
}

static bool is_keep_alive_off(const Inquiry *inquiry)
{
    return store_writer_keep_alive(inquiry->first) == 0;
}

/* The first row that fits is the likeliest. */
static const struct {
    bool (*fits)(const Inquiry *inquiry);
    SplitBrainCause cause;
} CAUSES[] = {
    {is_lock_deleted,
     {"lock-deleted", "the lock file was deleted, so the second broker locked a new one",
      "Find what deleted `lock`: a clean-up job, a restore, a runbook. Nothing may touch it."}},
    {is_second_process,
     {"second-process", "a second process on one host opened the store",
      "Find what started it. Start brokers in one way only, and never with useLock=\"false\"."}},
    {is_locking_off,
     {"locking-off", "a broker takes no lock", "Remove useLock=\"false\" from its activemq.xml."}},
    {is_lease_shared,
     {"lease", "the database's lease was not renewed, or both brokers hold it under one name",
      "Give each its own leaseHolderId, and a lockKeepAlivePeriod shorter than the lease."}},
    {is_lock_local,
     {"local-locks", "a mount keeps locks within its host, so each broker got the lock",
      "Mount the store so that locks reach the server: NFSv4.1, without nolock or local_lock."}},
    {is_lock_lost,
     {"lock-lost",
      "the first broker lost its lock in a storage outage, as when its lease runs out, and did "
      "not notice",
      "Look at the file server and the network at that time, and in Timeline."}},
    {is_lock_shared,
     {"lying-filesystem", "a lying filesystem: it gave the one lock to both hosts",
      "Mount the store so that locks reach the server: NFSv4.1, without nolock or local_lock."}},
    {is_keep_alive_off,
     {"keep-alive-off", "the first broker lost its lock, and keep-alive is off",
      "Find out how it lost the lock; Timeline may show it."}},
    {NULL,
     {"unknown", "what can be seen does not show one",
      "Look in Timeline and at the file server, around when the second broker opened the store."}},
};

const SplitBrainCause *split_brain_cause(const Snapshot *snapshot, const StoreWriter *a,
                                         const StoreWriter *b)
{
    bool swap = opened_before(a, b) == NO;
    Inquiry inquiry = {snapshot, swap ? b : a, swap ? a : b};
    size_t row = 0;
    while (CAUSES[row].fits && !CAUSES[row].fits(&inquiry))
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
