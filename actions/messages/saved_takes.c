#include "actions/messages/saved_takes.h"

#include "actions/messages/take_plan.h"

static bool save_and_remove(Task *task, void *argument)
{
    SavedTakes *saved = task->state;
    FilteredTake *take = argument;
    bool closes = !saved->stays_open && take == &saved->takes.items[saved->takes.count - 1];
    if (backup_open_for_queues(&saved->backup, take->session.queue.broker) &&
        filtered_take_run(take, &saved->sink) && (!closes || backup_close(&saved->backup)))
        return true;
    filtered_takes_fail(task, &saved->takes);
    if (task->changed_nothing)
        backup_discard(&saved->backup);
    return false;
}

bool saved_takes_plan(Task *task, Selection selection)
{
    SavedTakes *saved = task->state;
    if (!filtered_takes_open(task, (TakeFilter){.selection = selection}, &saved->takes))
        return false;
    Number bytes = 0;
    FOR_EACH (FilteredTake, take, saved->takes) {
        if (!filtered_take_plan(take))
            return false;
        bytes = number_add(bytes, take->session.stats.stored_bytes);
        const char *name = take->session.queue.name;
        plan_step(task, (Step){arena_printf(task->arena, "purge %s", name),
                               arena_printf(task->arena, "Save and remove from %s", name),
                               .command = filtered_take_command(take),
                               .check = "each batch is synced to the backup before it is removed",
                               save_and_remove, take});
    }
    saved->sink = backup_sink(&saved->backup);
    const char *subject = saved->takes.count > 1 ? "several" : selection_queues(task);
    return backup_plan(task, subject, bytes, &saved->backup);
}
