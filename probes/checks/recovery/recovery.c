#include "probes/checks/recovery/recovery.h"

#include <inttypes.h>
#include <math.h>

#include "probes/base/format.h"
#include "probes/checks/recovery/diagnosis.h"
#include "probes/checks/recovery/progress.h"

static Recovery *recovery_new(Arena *arena, RecoveryState state)
{
    Recovery *recovery = ARENA_NEW(arena, Recovery);
    *recovery = (Recovery){state,
                           .phase = "opening the store",
                           .store_number = UNKNOWN,
                           .stores = UNKNOWN,
                           .percent = NAN,
                           .bytes_done = UNKNOWN,
                           .bytes_total = UNKNOWN,
                           .eta = UNKNOWN,
                           .elapsed = UNKNOWN};
    return recovery;
}

static bool is_opening(const BrokerFacts *facts)
{
    if (facts->role == ROLE_HUNG)
        return facts->table && facts->table->opening_since && facts->phase <= LOG_OPENING &&
               !run_first(runs_current(facts), EVENT_STARTED) &&
               !(facts->stats && facts->stats->active_since);
    return facts->role == ROLE_RECOVERING;
}

/* The log does not say when the broker took the lock, but the lock file does, by the broker's own
 * clock. */
static Millis time_spent_opening(const BrokerFacts *facts, BrokerRun run)
{
    WallTime since = facts->store && facts->main.has_lock ? facts->store->lock_taken_at : UNKNOWN;
    const Event *first = run_first(run, EVENT_OPENING);
    first = first ? first : run_first(run, EVENT_REPLAY_BEGAN);
    if (!known(since) && first)
        since = first->at;
    return known(since) && facts->table->clock >= since ? facts->table->clock - since : UNKNOWN;
}

static void add_activity_evidence(Recovery *recovery, Arena *arena, ProcessCounters from,
                                  ProcessCounters to)
{
    double seconds = (double)(to.uptime - from.uptime) / SECOND;
    double cpu = (figure_of(to.cpu) - figure_of(from.cpu)) / SECOND;
    double bytes = figure_of(to.bytes_read) - figure_of(from.bytes_read);
    *ARRAY_PUSH(arena, recovery->evidence) =
        seconds > 0 ? arena_printf(arena, "process: reads %s/s, and uses %s of a CPU",
                                   format_bytes(arena, bytes / seconds),
                                   format_percent(arena, 100 * cpu / seconds))
                    : arena_printf(arena, "process: has read %s, in %s of CPU time",
                                   format_bytes(arena, figure_of(to.bytes_read)),
                                   format_duration(arena, figure_of(to.cpu)));
}

/* Marks the recovery as stalled if the process has done no work for `stall_after`. Returns how long
 * the process has been idle. */
static Millis check_for_stall(Recovery *recovery, const BrokerFacts *facts, Millis stall_after)
{
    enum { IDLE_WORTH_REPORTING = 5 * SECOND };
    Arena *arena = facts->arena;
    const Activity *activity = &facts->table->activity;
    size_t count = activity->samples.count;
    if (!count)
        return 0;
    ProcessCounters latest = activity->samples.items[count - 1]->counters;
    Millis idle = latest.uptime - activity->idle_since.uptime;
    if (idle > 0 && idle >= stall_after)
        recovery->state = RECOVERY_STALLED;
    if (recovery->state != RECOVERY_STALLED && idle < IDLE_WORTH_REPORTING) {
        add_activity_evidence(recovery, arena,
                              activity->samples.items[count > 1 ? count - 2 : 0]->counters, latest);
        return idle;
    }
    recovery->eta = UNKNOWN;
    recovery->rate = trend_of_counter(arena, (Trend){0}, 0, 0, idle);
    *ARRAY_PUSH(arena, recovery->evidence) = arena_printf(
        arena, "process: bytes read and CPU time flat for %s; `stall_after` is %s",
        format_duration(arena, (double)idle), format_duration(arena, (double)stall_after));
    return idle;
}

/* The figures come first, because the banner cuts off a long reason. */
static const char *recovery_reason(const BrokerFacts *facts, const Recovery *recovery, Millis idle)
{
    Arena *arena = facts->arena;
    const char *name = facts->config->name,
               *percent = format_percent(arena, floor(recovery->percent));
    if (recovery->state == RECOVERY_STALLED)
        return arena_printf(arena, "%s has stalled for %s%s while %s", name,
                            format_duration(arena, (double)idle),
                            isnan(recovery->percent) ? "" : arena_printf(arena, " at %s", percent),
                            recovery->phase);
    if (isnan(recovery->percent))
        return arena_printf(arena, "%s holds the lock and is %s", name, recovery->phase);
    const char *left =
        known(recovery->eta)
            ? arena_printf(arena, ", %s left",
                           format_duration(arena, fmax((double)recovery->eta, SECOND)))
            : "";
    return arena_printf(arena, "%s is at %s%s (%s)", name, percent, left, recovery->phase);
}

static void describe_opening(BrokerFacts *facts, Millis stall_after)
{
    Recovery *recovery = recovery_new(facts->arena, RECOVERY_ADVANCING);
    facts->recovery = recovery;
    if (!facts->table || facts->main.process != facts->table->own)
        return;
    BrokerRun run = runs_current(facts);
    progress_measure(recovery, facts, run);
    recovery->elapsed = time_spent_opening(facts, run);
    Millis idle = check_for_stall(recovery, facts, stall_after);
    if (facts->role == ROLE_RECOVERING)
        facts->why = recovery_reason(facts, recovery, idle);
}

static void describe_failed_opening(BrokerFacts *facts, BrokerRun run)
{
    Recovery *recovery = recovery_new(facts->arena, RECOVERY_FAILED);
    facts->recovery = recovery;
    const Event *began = run_unfinished_replay(run);
    if (!began)
        return;
    recovery->phase = "replaying the journal";
    const Event *progress = run_last(run, EVENT_REPLAY_PROGRESS);
    *ARRAY_PUSH(facts->arena, recovery->evidence) = arena_printf(
        facts->arena, "log: %s", (progress && progress > began ? progress : began)->text);
    if (facts->table->installation && facts->table->installation->xml.adapter == ADAPTER_MKAHADB)
        *ARRAY_PUSH(facts->arena, recovery->evidence) = arena_printf(
            facts->arena,
            "store: probably number %" PRId64 " in the log's `Using Persistence Adapter` line",
            progress_stores_begun(run));
}

void recovery_judge(BrokerFacts *facts, Millis stall_after)
{
    BrokerRun failed = {0};
    if (is_opening(facts))
        describe_opening(facts, stall_after);
    diagnosis_judge(facts, &failed);
    if (failed.count && !facts->recovery)
        describe_failed_opening(facts, failed);
}
