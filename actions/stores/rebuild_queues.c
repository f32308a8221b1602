/* A queue that is made and never used leaves no record in the journal, so a replay forgets it.
 * Where clients may not make queues, that would stop them. */
#include "actions/stores/rebuild_index.h"

#include "actions/common/mbeans.h"
#include "actions/common/procedure.h"
#include "probes/base/format.h"
#include "probes/model/names.h"

static const char ADD_QUEUE[] = "addQueue(java.lang.String)";

/* What is not made shows in the comparison, so a failure only ends the making. */
static void make_queues(Task *task, const JmxBroker *broker, DepthComparison found)
{
    Rebuild *rebuild = task->state;
    FOR_EACH (const DepthResult, queue, found.results) {
        if (queue->verdict != DEPTH_FORGOTTEN)
            continue;
        const char *name = queue_in_address(queue->entry->name);
        JmxChange change = {broker->stats->mbean, ADD_QUEUE, .arguments = {&name, 1}};
        if (!jolokia_check_change(&change, &(Error){0}))
            continue;
        if (task_is_cancelled(task) ||
            !mbeans_change(task, broker, &change, false, MBEAN_LIMIT, NULL)) {
            step_note(task, TONE_WARNING, "%s was not made: %s", queue->entry->name,
                      task->error.text);
            return;
        }
        step_progress(task, (Number)++rebuild->queues_made, (Number)found.counts[DEPTH_FORGOTTEN],
                      "queues");
    }
}

static bool run(Task *task, void *argument)
{
    const Rebuild *rebuild = argument;
    if (!known(procedure_get_number(task, "up_at")))
        procedure_set_number(task, "up_at", clock_wall());
    if (!depth_check_await_inventory(task))
        return false;
    const Inventory *inventory = depth_check_inventory(task);
    const JmxBroker *broker = inventory ? mbeans_open(task, active_broker(&task->now)) : NULL;
    if (!broker) {
        step_note(task, TONE_WARNING, "without Jolokia, no queue can be made");
        return true;
    }
    DepthComparison found = depth_compare(task->arena, &rebuild->record, NULL, inventory);
    make_queues(task, broker, found);
    step_note(task, TONE_PLAIN, "%s forgotten, %zu made again",
              format_plural(task->arena, (Number)found.counts[DEPTH_FORGOTTEN], "queue"),
              rebuild->queues_made);
    return !task_is_cancelled(task);
}

Step rebuild_queues_step(Task *task)
{
    return (Step){"queues",
                  "Make forgotten empty queues again",
                  "A replay makes only the queues that a journal names.",
                  arena_printf(task->arena, "Jolokia: the broker's %s, for each", ADD_QUEUE),
                  "The comparison finds them.",
                  run,
                  task->state};
}
