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

static bool is_opening(const BrokerFacts *c)
{
    if (c->role == ROLE_HUNG)
        return c->table && c->table->opening_since && c->phase <= LOG_OPENING &&
               !run_first(runs_current(c), EVENT_STARTED) && !(c->stats && c->stats->active_since);
    return c->role == ROLE_RECOVERING;
}

/* No line tells when the lock was won, but the lock file does, by the winner's clock. */
static Millis time_opening(const BrokerFacts *c, BrokerRun run)
{
    WallTime since = c->store && c->main.has_lock ? c->store->lock_taken_at : UNKNOWN;
    const Event *first = run_first(run, EVENT_OPENING);
    first = first ? first : run_first(run, EVENT_REPLAY_BEGAN);
    if (!known(since) && first)
        since = first->at;
    return known(since) && c->table->clock >= since ? c->table->clock - since : UNKNOWN;
}

static void note_work(Recovery *recovery, Arena *arena, ProcessCounters from, ProcessCounters to)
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

/* Gives how long the process has been seen to rest. */
static Millis judge_effort(Recovery *recovery, const BrokerFacts *c, Millis stall_after)
{
    enum { WORTH_A_WORD = 5 * SECOND };
    Arena *arena = c->arena;
    const Activity *activity = &c->table->activity;
    size_t count = activity->samples.count;
    if (!count)
        return 0;
    ProcessCounters latest = activity->samples.items[count - 1]->counters;
    Millis rest = latest.uptime - activity->idle_since.uptime;
    if (rest > 0 && rest >= stall_after)
        recovery->state = RECOVERY_STALLED;
    if (recovery->state != RECOVERY_STALLED && rest < WORTH_A_WORD) {
        note_work(recovery, arena, activity->samples.items[count > 1 ? count - 2 : 0]->counters,
                  latest);
        return rest;
    }
    recovery->eta = UNKNOWN;
    recovery->rate = trend_of_counter(arena, (Trend){0}, 0, 0, rest);
    *ARRAY_PUSH(arena, recovery->evidence) = arena_printf(
        arena, "process: bytes read and CPU time flat for %s; `stall_after` is %s",
        format_duration(arena, (double)rest), format_duration(arena, (double)stall_after));
    return rest;
}

/* The figures come first, since the banner clips. */
static const char *why_it_recovers(const BrokerFacts *c, const Recovery *recovery, Millis rest)
{
    Arena *arena = c->arena;
    const char *name = c->config->name, *percent = format_percent(arena, floor(recovery->percent));
    if (recovery->state == RECOVERY_STALLED)
        return arena_printf(arena, "%s has stalled for %s%s while %s", name,
                            format_duration(arena, (double)rest),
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

static void judge_opening(BrokerFacts *c, Millis stall_after)
{
    Recovery *recovery = recovery_new(c->arena, RECOVERY_ADVANCING);
    c->recovery = recovery;
    if (!c->table || c->main.process != c->table->own)
        return;
    BrokerRun run = runs_current(c);
    progress_measure(recovery, c, run);
    recovery->elapsed = time_opening(c, run);
    Millis rest = judge_effort(recovery, c, stall_after);
    if (c->role == ROLE_RECOVERING)
        c->why = why_it_recovers(c, recovery, rest);
}

static void judge_failure(BrokerFacts *c, BrokerRun run)
{
    Recovery *recovery = recovery_new(c->arena, RECOVERY_FAILED);
    c->recovery = recovery;
    const Event *began = run_open_replay(run);
    if (!began)
        return;
    recovery->phase = "replaying the journal";
    const Event *progress = run_last(run, EVENT_REPLAY_PROGRESS);
    *ARRAY_PUSH(c->arena, recovery->evidence) =
        arena_printf(c->arena, "log: %s", (progress && progress > began ? progress : began)->text);
    if (c->table->installation && c->table->installation->xml.adapter == ADAPTER_MKAHADB)
        *ARRAY_PUSH(c->arena, recovery->evidence) = arena_printf(
            c->arena,
            "store: probably number %" PRId64 " in the log's `Using Persistence Adapter` line",
            progress_stores_begun(run));
}

void recovery_judge(BrokerFacts *c, const BrokerFacts *peer, Millis stall_after)
{
    BrokerRun failed = {0};
    if (is_opening(c))
        judge_opening(c, stall_after);
    diagnosis_judge(c, peer, &failed);
    if (failed.count && !c->recovery)
        judge_failure(c, failed);
}
