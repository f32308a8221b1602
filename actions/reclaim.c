#include "actions/reclaim.h"

enum { ROUNDS = 3 }; /* a file of acks can go only in the round after the files that they are for */

void reclaim_forecast(Task *task, Reclaim *reclaim, Ledger *ledger, Emptying emptying)
{
    JournalsForecast *forecast = journals_plan(task, ledger, emptying);
    if (forecast)
        *ARRAY_PUSH(task->arena, reclaim->forecasts) = forecast;
}

static JmxChange clean_up_of(const Reclaim *reclaim)
{
    return (JmxChange){reclaim->broker->pulse->mbean, .operation = "gc()"};
}

static bool clean_up(Task *task, void *argument)
{
    const Reclaim *reclaim = argument;
    JmxChange change = clean_up_of(reclaim);
    for (int round = 0; round < ROUNDS; round++)
        if (!mbeans_change(task, reclaim->broker, &change, false, MBEAN_LIMIT, NULL)) {
            step_say(task, TONE_WARNING, "The files go at its own next clean-up: %s",
                     task->error.text);
            break;
        }
    task->error = (Error){0};
    return true;
}

void reclaim_plan(Task *task, Reclaim *reclaim, const Managed *broker)
{
    reclaim->broker = broker;
    JmxChange change = clean_up_of(reclaim);
    if (reclaim->forecasts.count && task->now.snapshot->contested != YES)
        plan_step(task,
                  (Step){"clean-up", "Have the broker delete the freed journal files",
                         .command = arena_printf(task->arena, "%s, %d times",
                                                 jolokia_describe(task->arena, &change), ROUNDS),
                         .run = clean_up, .argument = reclaim});
}

void reclaim_report(Task *task, const Reclaim *reclaim)
{
    journals_report(task, reclaim->forecasts.items, reclaim->forecasts.count);
}
