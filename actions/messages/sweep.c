#include "actions/messages/sweep.h"

#include "actions/messages/paging.h"
#include "probes/base/format.h"

enum { MISSES_ALONE = 10 }; /* rounds in which a match was seen and none came */

bool sweep_is_full(const Sweep *sweep)
{
    return known(sweep->most) && sweep->taken >= sweep->most;
}

/* `last` is the queue before the previous browse. */
static bool is_worth_paging(const QueueGrip *grip, const QueueGrip *last, const Sweep *sweep)
{
    const QueueGauge *now = &grip->gauge;
    if (now->broker_memory_percent >= CROWDED_PERCENT &&
        now->memory_bytes > last->gauge.memory_bytes)
        return false;
    if (grip_unseen(last) > 0)
        return grip_unseen(grip) < grip_unseen(last);
    return !sweep->taker->puts_back && grip_unpaged(grip) < grip_unpaged(last);
}

/* Each browse comes after a reading of the gauge, so it saw all that this counts as paged in. */
static bool seek(QueueGrip *grip, const Sweep *sweep, bool blind, Number *found)
{
    for (QueueGrip last = {0};; last = *grip) {
        if (!grip_measure(grip) || (sweep->partial && !paging_fill(grip)) ||
            !grip_count(grip, blind ? "FALSE" : sweep->selector, 1, found))
            return false;
        if (*found || grip_unpaged(grip) <= 0 ||
            (last.task && !is_worth_paging(grip, &last, sweep)))
            return true;
        Arena *scratch = arena_new();
        step_status(grip->task, "Looking further into the queue: %s to go",
                    format_plural(scratch, grip_unseen(grip), "message"));
        arena_free(scratch);
    }
}

/* A match that another consumer holds stays in sight. Once there is one, a browse can no longer
 * tell of new ones, so the sweep pages in all that it can before it consumes. */
bool sweep_run(QueueGrip *grip, Sweep *sweep)
{
    bool blind = false;
    for (int misses = 0; !sweep_is_full(sweep);) {
        Number found = 0, before = sweep->taken;
        sweep->read_failed = !seek(grip, sweep, blind, &found);
        if (sweep->read_failed)
            return false;
        if (!found && !blind)
            return true;
        bool company = grip->gauge.consumers != 0 || grip->gauge.paused == YES;
        step_status(grip->task, "%s", "");
        if (!sweep_take(grip, sweep, blind))
            return false;
        misses = sweep->taken > before ? 0 : misses + 1;
        if (misses && (blind || misses >= MISSES_ALONE))
            return true;
        blind = blind || (misses && company);
    }
    return true;
}
