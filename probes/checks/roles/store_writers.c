#include "probes/checks/roles/store_writers.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/str.h"
#include "probes/checks/filesystem.h"
#include "probes/checks/findings/setup.h"
#include "probes/checks/roles/role.h"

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
        cases[i] = setup_sift(arena, snapshot, &pair->brokers[i], &observed[i]);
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
