#include "probes/checks/judge.h"

#include <math.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/recovery/recovery.h"
#include "probes/checks/roles/evidence.h"
#include "probes/checks/roles/role.h"
#include "probes/checks/roles/split_brain.h"
#include "probes/checks/roles/store_access.h"
#include "probes/checks/roles/verdict.h"
#include "probes/checks/timeline/overlap.h"

/* Only the host that wrote a beat has the clock to judge it by, and it finds the least silence. */
static bool is_newer(const ProcedureMarker *marker, const ProcedureMarker *other)
{
    if (marker->updated_at != other->updated_at)
        return marker->updated_at > other->updated_at;
    return known(marker->heartbeat_age) &&
           (!known(other->heartbeat_age) || marker->heartbeat_age < other->heartbeat_age);
}

static void add_procedure(Arena *arena, Markers *markers, const ProcedureMarker *marker)
{
    FOR_EACH (ProcedureMarker, other, markers->procedures) {
        if (!str_equal(other->name, marker->name))
            continue;
        if (is_newer(marker, other))
            *other = *marker;
        return;
    }
    *ARRAY_PUSH(arena, markers->procedures) = *marker;
}

static bool lives_at(const BrokerFacts *c, const HoldMarker *marker)
{
    const Installation *installation = c->table ? c->table->installation : NULL;
    return installation && c->store && marker->host &&
           str_equal(marker->host, c->store->host_name) &&
           str_equal(marker->base, installation->paths.base);
}

static const char *our_name_for(const BrokerFacts *cases, const HoldMarker *marker)
{
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (str_equal(cases[i].config->name, marker->broker))
            return marker->broker;
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (lives_at(&cases[i], marker) && !lives_at(&cases[pair_peer(i)], marker))
            return cases[i].config->name;
    return marker->broker;
}

static void add_hold(const BrokerFacts *cases, Markers *markers, HoldMarker marker)
{
    marker.broker = our_name_for(cases, &marker);
    if (!markers_find_hold(markers, marker.broker))
        *ARRAY_PUSH(cases->arena, markers->holds) = marker;
}

static Markers markers_join(const BrokerFacts cases[PAIR_SIZE])
{
    Markers joined = {0};
    for (const BrokerFacts *c = cases; c < cases + PAIR_SIZE; c++) {
        if (!c->store)
            continue;
        const Markers *markers = &c->store->markers;
        joined.known = joined.known || markers->known;
        joined.contested = joined.contested ? joined.contested : markers->contested;
        if (markers->repaired_at > joined.repaired_at)
            joined.repaired_at = markers->repaired_at;
        FOR_EACH (const ProcedureMarker, marker, markers->procedures)
            add_procedure(c->arena, &joined, marker);
        FOR_EACH (const HoldMarker, marker, markers->holds)
            add_hold(cases, &joined, *marker);
        FOR_EACH (const RotationMarker, marker, markers->rotations)
            if (!markers_find_rotation(&joined, marker->file))
                *ARRAY_PUSH(c->arena, joined.rotations) = *marker;
    }
    return joined;
}

static bool is_lock_inferred(const BrokerFacts *c)
{
    return (c->locker == LOCKER_DATABASE || !c->main.process) &&
           (c->main.since || c->role == ROLE_RECOVERING);
}

static bool owns_lock(const BrokerFacts *c)
{
    bool owns = c->main.has_lock || is_lock_inferred(c);
    FOR_EACH (const ProcessFacts, other, c->others)
        owns = owns || other->has_lock;
    return owns;
}

static LockState judge_lock(const BrokerFacts *cases)
{
    LockState lock = {.acquired_at = UNKNOWN};
    bool both_seen = true;
    for (const BrokerFacts *c = cases; c < cases + PAIR_SIZE; c++) {
        both_seen = both_seen && c->role != ROLE_UNKNOWN && (c->table || c->role == ROLE_STANDBY);
        if (!owns_lock(c))
            continue;
        lock.known = true;
        lock.inferred = lock.inferred || is_lock_inferred(c);
        if (c->store && !c->main.lock_deleted && c->store->lock_taken_at > lock.acquired_at)
            lock.acquired_at = c->store->lock_taken_at;
    }
    lock.known = lock.known || both_seen;
    return lock;
}

static BrokerPaths paths_of(const BrokerFacts *c)
{
    const ProcessTable *table = c->observed->table;
    BrokerPaths paths =
        table && table->installation ? table->installation->paths : (BrokerPaths){0};
    paths.store = observed_store(c->observed);
    paths.log = table ? table->log : NULL;
    if (c->config->start)
        paths.start = c->config->start;
    return paths;
}

static Tristate own_process_waits(const BrokerFacts *c)
{
    if (!c->main.process || c->main.process != c->table->own)
        return TRI_UNKNOWN;
    if (c->role == ROLE_STANDBY && c->waiting_seen)
        return YES;
    return c->main.since || c->phase >= LOG_OPENING ? NO : TRI_UNKNOWN;
}

static Broker broker_of(const BrokerFacts *c)
{
    return (Broker){
        .name = c->config->name,
        .role = c->role,
        .why = c->why,
        .pid = c->main.process ? c->main.process->pid
               : c->stats      ? c->stats->jvm_pid
                               : UNKNOWN,
        .has_store_open = c->main.since != 0,
        .owns_lock = owns_lock(c),
        .lockless = store_is_unlocked(c),
        .waits = own_process_waits(c),
        .clients = c->main.clients,
        .paths = paths_of(c),
        .filesystem = c->store ? c->store->filesystem
                               : (Filesystem){.total_bytes = UNKNOWN, .free_bytes = UNKNOWN},
        .unit = c->table ? c->table->unit : NULL,
        .stats = c->stats,
        .recovery = c->recovery,
        .diagnosis = c->diagnosis,
        .io = c->table ? c->table->io : (StoreIo){.read_ms = NAN, .write_ms = NAN},
    };
}

/* Whether a probe that is under way would still add to what is said of the broker. */
static bool is_settled(const BrokerFacts *c)
{
    const Observations *observed = c->observed;
    if (c->awaited || (c->config->ssh && !observed->table) ||
        (c->config->jolokia && !observed->stats))
        return false;
    /* A first look can be stale on arrival, if finding the broker took long. */
    if (!c->table)
        return !observed->table || observed->table->reading.error.kind;
    if (store_is_silent(c))
        return true;
    if (c->recovery && c->table->opening_since && observed_store(observed) &&
        !observed_journals(observed))
        return false;
    return !log_is_awaited(c) && (observed->store || !observed_store(observed));
}

static void keep_parts(Snapshot *snapshot, const Observations *observed)
{
    const void *parts[] = {observed->table, observed->store, observed->log, observed->stats};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        shared_keep(snapshot, parts[i]);
}

Snapshot *judge_pair(const PairConfig *pair, const Observations observed[PAIR_SIZE], Millis now,
                     WallTime wall_now)
{
    Snapshot *snapshot = SHARED_NEW(Snapshot);
    *snapshot = (Snapshot){.pair = pair->name, .at = now, .wall_at = wall_now};
    BrokerFacts cases[PAIR_SIZE];
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        keep_parts(snapshot, &observed[i]);
        cases[i] =
            broker_facts_new(shared_arena(snapshot), snapshot, &pair->brokers[i], &observed[i]);
        cases[i].selection = pair->selection;
    }
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        case_exclude_peer(&cases[i], &cases[pair_peer(i)]);
        role_judge(&cases[i], &cases[pair_peer(i)]);
    }
    for (size_t i = 0; i < PAIR_SIZE; i++)
        recovery_judge(&cases[i], &cases[pair_peer(i)], pair->thresholds.stall_after);
    verdict_judge(snapshot, cases);
    snapshot->lock = judge_lock(cases);
    snapshot->markers = markers_join(cases);
    snapshot->settled = snapshot->settled && !snapshot->wants_resample;
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        snapshot->brokers[i] = broker_of(&cases[i]);
        evidence_describe(snapshot->brokers[i].evidence, snapshot, &cases[i], &cases[pair_peer(i)]);
        snapshot->settled = snapshot->settled && is_settled(&cases[i]);
    }
    return snapshot;
}

void judge_with_timeline(const PairConfig *pair, Snapshot *snapshot,
                         const Observations observed[PAIR_SIZE])
{
    overlap_set_contested(pair, snapshot);
    split_brain_resolve_lock(pair, snapshot, observed);
}
