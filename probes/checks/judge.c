#include "probes/checks/judge.h"

#include <math.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/recovery/diagnosis.h"
#include "probes/checks/recovery/recovery.h"
#include "probes/checks/roles/evidence.h"
#include "probes/checks/roles/role.h"
#include "probes/checks/roles/split_brain.h"
#include "probes/checks/roles/store_access.h"
#include "probes/checks/roles/verdict.h"
#include "probes/checks/timeline/overlap.h"

/* Both hosts read the same marker file. Only the host that wrote a heartbeat has the right clock to
 * measure its age, and that host finds the smaller age. */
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

static bool is_hold_on(const BrokerFacts *facts, const HoldMarker *marker)
{
    const Installation *installation = facts && facts->table ? facts->table->installation : NULL;
    return installation && facts->store && marker->host &&
           str_equal(marker->host, facts->store->host_name) &&
           str_equal(marker->base, installation->paths.base);
}

/* Another operator's config may have other names for the same brokers. */
static const char *local_broker_name(const Snapshot *snapshot, const BrokerFacts *both,
                                     const HoldMarker *marker)
{
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
        if (str_equal(both[i].config->name, marker->broker))
            return marker->broker;
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
        if (is_hold_on(&both[i], marker) && !is_hold_on(facts_peer(snapshot, both, i), marker))
            return both[i].config->name;
    return marker->broker;
}

/* Joins what the two hosts read in `.amqtop/`. The result borrows from their store samples. */
static Markers markers_join(const Snapshot *snapshot, const BrokerFacts both[PAIR_SIZE])
{
    Markers joined = {0};
    for (const BrokerFacts *facts = both; facts < both + BROKER_COUNT(snapshot); facts++) {
        if (!facts->store)
            continue;
        const Markers *markers = &facts->store->markers;
        joined.known = joined.known || markers->known;
        joined.contested = joined.contested ? joined.contested : markers->contested;
        if (markers->repaired_at > joined.repaired_at)
            joined.repaired_at = markers->repaired_at;
        FOR_EACH (const ProcedureMarker, marker, markers->procedures)
            add_procedure(facts->arena, &joined, marker);
        FOR_EACH (const HoldMarker, marker, markers->holds) {
            HoldMarker hold = *marker;
            hold.broker = local_broker_name(snapshot, both, marker);
            if (!markers_find_hold(&joined, hold.broker))
                *ARRAY_PUSH(facts->arena, joined.holds) = hold;
        }
        FOR_EACH (const RotationMarker, marker, markers->rotations)
            if (!markers_find_rotation(&joined, marker->file))
                *ARRAY_PUSH(facts->arena, joined.rotations) = *marker;
    }
    return joined;
}

/* The role stands in for a lock that is in a database, or on a host without SSH. */
static bool is_lock_inferred(const BrokerFacts *facts)
{
    return (facts->locker == LOCKER_DATABASE || !facts->main.process) &&
           (facts->main.open_since || facts->role == ROLE_RECOVERING);
}

static bool owns_lock(const BrokerFacts *facts)
{
    bool owns = facts->main.has_lock || is_lock_inferred(facts);
    FOR_EACH (const ProcessFacts, other, facts->others)
        owns = owns || other->has_lock;
    return owns;
}

static LockState judge_lock(const Snapshot *snapshot, const BrokerFacts *both)
{
    LockState lock = {.acquired_at = UNKNOWN};
    bool both_known = true;
    for (const BrokerFacts *facts = both; facts < both + BROKER_COUNT(snapshot); facts++) {
        both_known = both_known && facts->role != ROLE_UNKNOWN &&
                     (facts->table || facts->role == ROLE_STANDBY);
        if (!owns_lock(facts))
            continue;
        lock.known = true;
        lock.inferred = lock.inferred || is_lock_inferred(facts);
        if (facts->store && !facts->main.lock_deleted &&
            facts->store->lock_taken_at > lock.acquired_at)
            lock.acquired_at = facts->store->lock_taken_at;
    }
    lock.known = lock.known || both_known;
    return lock;
}

static BrokerPaths paths_of(const BrokerFacts *facts)
{
    const ProcessTable *table = facts->observed->table;
    BrokerPaths paths =
        table && table->installation ? table->installation->paths : (BrokerPaths){0};
    paths.store = observed_store(facts->observed);
    paths.log = table ? table->log : NULL;
    if (facts->config->start)
        paths.start = facts->config->start;
    return paths;
}

static Tristate own_process_waits(const BrokerFacts *facts)
{
    if (!facts->main.process || facts->main.process != facts->table->own)
        return TRI_UNKNOWN;
    if (facts->role == ROLE_STANDBY && facts->proved_waiting)
        return YES;
    return facts->main.open_since || facts->phase >= LOG_OPENING ? NO : TRI_UNKNOWN;
}

static Broker broker_from_facts(const BrokerFacts *facts)
{
    return (Broker){
        .name = facts->config->name,
        .role = facts->role,
        .why = facts->why,
        .pid = facts->main.process ? facts->main.process->pid
               : facts->stats      ? facts->stats->jvm_pid
                                   : UNKNOWN,
        .has_store_open = facts->main.open_since != 0,
        .owns_lock = owns_lock(facts),
        .lockless = store_is_unlocked(facts),
        .waits = own_process_waits(facts),
        .clients = facts->main.clients,
        .paths = paths_of(facts),
        .filesystem = facts->store ? facts->store->filesystem
                                   : (Filesystem){.total_bytes = UNKNOWN, .free_bytes = UNKNOWN},
        .unit = facts->table ? facts->table->unit : NULL,
        .stats = facts->stats,
        .recovery = facts->recovery,
        .diagnosis = facts->diagnosis,
        .io = facts->table ? facts->table->io : (StoreIo){.read_ms = NAN, .write_ms = NAN},
    };
}

/* False while a probe in progress could still change what is reported about the broker. */
static bool is_settled(const BrokerFacts *facts)
{
    const Observations *observed = facts->observed;
    if (facts->awaits_answer || (facts->config->ssh && !observed->table) ||
        (facts->config->jolokia && !observed->stats))
        return false;
    /* A first poll can be too old on arrival, if finding the broker took long. */
    if (!facts->table)
        return !observed->table || observed->table->reading.error.kind;
    if (store_is_unresponsive(facts))
        return true;
    if (facts->recovery && facts->table->opening_since && observed_store(observed) &&
        !observed_journals(observed))
        return false;
    return !log_is_awaited(facts) && (observed->store || !observed_store(observed));
}

Snapshot *judge_pair(const PairConfig *pair, const Observations observed[PAIR_SIZE], Millis now,
                     WallTime wall_now)
{
    Snapshot *snapshot = SHARED_NEW(Snapshot);
    *snapshot =
        (Snapshot){.pair = pair->name, .at = now, .wall_at = wall_now, .single = pair->single};
    BrokerFacts both[PAIR_SIZE] = {0};
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        shared_keep(snapshot, observed[i].table);
        shared_keep(snapshot, observed[i].store);
        shared_keep(snapshot, observed[i].log);
        shared_keep(snapshot, observed[i].stats);
        both[i] =
            broker_facts_new(shared_arena(snapshot), snapshot, &pair->brokers[i], &observed[i]);
    }
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        broker_facts_exclude_peer(&both[i], facts_peer(snapshot, both, i));
        role_judge(&both[i], facts_peer(snapshot, both, i));
    }
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
        recovery_judge(&both[i], pair->thresholds.stall_after);
    snapshot->markers = markers_join(snapshot, both);
    verdict_judge(snapshot, both);
    snapshot->lock = judge_lock(snapshot, both);
    snapshot->settled = snapshot->settled && !snapshot->wants_resample;
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        snapshot->brokers[i] = broker_from_facts(&both[i]);
        evidence_describe(snapshot->brokers[i].evidence, snapshot, &both[i],
                          facts_peer(snapshot, both, i));
        snapshot->settled = snapshot->settled && is_settled(&both[i]);
    }
    recovery_options_update(pair, snapshot, observed);
    return snapshot;
}

void judge_with_timeline(const PairConfig *pair, Snapshot *snapshot,
                         const Observations observed[PAIR_SIZE])
{
    overlap_set_contested(pair, snapshot);
    split_brain_resolve_lock(pair, snapshot, observed);
    diagnosis_note_stops_by_actions(snapshot);
    recovery_options_update(pair, snapshot, observed);
}
