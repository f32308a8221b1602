#include "probes/checks/judge.h"

#include <math.h>

#include "probes/base/shared.h"
#include "probes/checks/recovery/recovery.h"
#include "probes/checks/roles/evidence.h"
#include "probes/checks/roles/markers.h"
#include "probes/checks/roles/role.h"
#include "probes/checks/roles/store_access.h"
#include "probes/checks/roles/verdict.h"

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
        cases[i] = (BrokerFacts){shared_arena(snapshot), now, wall_now, &pair->brokers[i],
                                 .observed = &observed[i]};
        cases[i].selection = pair->selection;
        case_open(&cases[i]);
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
