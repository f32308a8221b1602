#include "actions/contain/contain_state.h"

const Process *contain_process_of(const Task *task, const ContainSide *side)
{
    return find_broker_process(task_host(task, side->broker), side->recorded->pid);
}

bool contain_loser_is_stuck(const Task *task)
{
    const ContainState *state = task->state;
    const ContainSide *loser = &state->loser;
    return state->cut_off && !task_broker(task, loser->broker)->has_store_open &&
           contain_process_of(task, loser);
}

bool contain_warn_and_continue(Task *task, const char *what)
{
    if (task_is_cancelled(task))
        return false;
    step_note(task, TONE_WARNING, "%s: %s", what, task->error.text);
    step_fell_short(task);
    return true;
}

bool contain_save_record(Task *task)
{
    const ContainState *state = task->state;
    if (!state->marked)
        return !task_is_cancelled(task);
    return contain_record_save(task, &state->record) ||
           contain_warn_and_continue(task, "amqtop repair will not find what was saved");
}
