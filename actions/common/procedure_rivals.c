/* Which of the marks that are there is this task's own, which are in its way, and which may go. */
#include "actions/common/procedure_inside.h"
#include "probes/base/str.h"

typedef struct {
    const char *name;
    WallTime beat_at;
} Heard;

const char *procedure_target(Task *task)
{
    Strings names = {0};
    FOR_EACH (const Operand, operand, task->request->operands)
        *ARRAY_PUSH(task->arena, names) = operand->name;
    return str_join(task->arena, names, " ");
}

static bool is_brief(const ProcedureMark *mark)
{
    const Action *action = action_find(mark->name);
    return action && action->resume == &PROCEDURE_BRIEF;
}

const ProcedureMark *procedure_own_mark(Task *task)
{
    const Request *request = task->request;
    const ProcedureMark *mark = marks_procedure(&task->now.snapshot->marks, request->action->name);
    if (!mark || !mark->command || !mark->run || is_brief(mark))
        return NULL;
    bool undoes = procedure_rolls_back(task);
    if (str_equal(mark->command, mark->rollback) && !undoes)
        return NULL;
    bool same = str_equal(mark->target, procedure_target(task));
    return same || (undoes && !request->operands.count) ? mark : NULL;
}

bool procedure_excludes_rivals(const Task *task)
{
    for (const Guard *const *guard = task->request->action->guards; guard && *guard; guard++)
        if (*guard == &GUARD_NO_PROCEDURE)
            return true;
    return false;
}

static bool is_in_the_way(const Task *task, const ProcedureMark *mark)
{
    return mark->running &&
           (procedure_excludes_rivals(task) ||
            (str_equal(mark->name, task->request->action->name) && !is_brief(mark)));
}

static const ProcedureMark *running_rival(const Task *task)
{
    FOR_EACH (const ProcedureMark, mark, task->now.snapshot->marks.procedures)
        if (is_in_the_way(task, mark))
            return mark;
    return NULL;
}

static bool has_beaten_or_lapsed(Task *task, void *argument)
{
    const Heard *heard = argument;
    const ProcedureMark *mark = running_rival(task);
    return !mark || !str_equal(mark->name, heard->name) || mark->beat_at != heard->beat_at;
}

static bool refuse_for_running(Task *task, const ProcedureMark *mark)
{
    return TASK_FAIL(task, "%s. Wait for it to end, or have it cancelled",
                     procedure_mark_describe(task->arena, mark));
}

/* A link that went silent leaves its last beat behind, so only a new one proves that it runs. */
bool procedure_rivals_are_idle(Task *task)
{
    const ProcedureMark *mark = running_rival(task);
    if (!mark)
        return true;
    Heard heard = {arena_strdup(task->arena, mark->name), mark->beat_at};
    step_status(task, "Seeing whether anybody still runs %s", mark->name);
    if (!task_wait_until(task, has_beaten_or_lapsed, &heard, 2 * (Millis)MARKS_LEASE))
        return false;
    mark = running_rival(task);
    return !mark || refuse_for_running(task, mark);
}

static bool has_no_rival(Task *task)
{
    const ProcedureMark *own = procedure_own_mark(task);
    FOR_EACH (const ProcedureMark, mark, task->now.snapshot->marks.procedures) {
        if (mark->running)
            return refuse_for_running(task, mark);
        if (mark != own && !is_brief(mark))
            return TASK_FAIL(task, "%s; %s", procedure_mark_describe(task->arena, mark),
                             procedure_mark_advice(task->arena, mark));
    }
    return true;
}

const Guard GUARD_NO_PROCEDURE = {"procedure", GUARD_STATE, has_no_rival, true};

void procedure_add_stale(Task *task, Strings *arguments)
{
    const ProcedureMark *own = procedure_is_resumed(task) ? procedure_own_mark(task) : NULL;
    bool overridden = strings_contain(task->request->overrides, GUARD_NO_PROCEDURE.name);
    FOR_EACH (const ProcedureMark, mark, task->now.snapshot->marks.procedures) {
        bool replaced =
            !procedure_excludes_rivals(task) && str_equal(mark->name, task->request->action->name);
        if (mark->running || mark == own || !(overridden || replaced || is_brief(mark)))
            continue;
        *ARRAY_PUSH(task->arena, *arguments) =
            arena_printf(task->arena, "%s=%s", mark->name, mark->run ? mark->run : "");
        if (!is_brief(mark))
            step_note(task, TONE_WARNING, "Discarding a mark: %s",
                      procedure_mark_describe(task->arena, mark));
    }
}
