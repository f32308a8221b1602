/* Which of the marks that are there is this task's own, which are in its way, and which may go. */
#include "actions/common/procedure_inside.h"
#include "probes/base/str.h"

typedef struct {
    const char *name;
    WallTime heartbeat_at;
} Heard;

const char *procedure_target(Task *task)
{
    Strings names = {0};
    FOR_EACH (const Operand, operand, task->request->operands)
        *ARRAY_PUSH(task->arena, names) = operand->name;
    return str_join(task->arena, names, " ");
}

static bool is_brief(const ProcedureMarker *marker)
{
    const Action *action = action_find(marker->name);
    return action && action->resume == &PROCEDURE_BRIEF;
}

const ProcedureMarker *procedure_own_marker(Task *task)
{
    const Request *request = task->request;
    const ProcedureMarker *marker =
        markers_find_procedure(&task->now.snapshot->markers, request->action->name);
    if (!marker || !marker->command || !marker->run || is_brief(marker))
        return NULL;
    bool undoes = procedure_rolls_back(task);
    if (str_equal(marker->command, marker->rollback) && !undoes)
        return NULL;
    bool same = str_equal(marker->target, procedure_target(task));
    return same || (undoes && !request->operands.count) ? marker : NULL;
}

bool procedure_excludes_rivals(const Task *task)
{
    for (const Guard *const *guard = task->request->action->guards; guard && *guard; guard++)
        if (*guard == &GUARD_NO_PROCEDURE)
            return true;
    return false;
}

static bool is_in_the_way(const Task *task, const ProcedureMarker *marker)
{
    return marker->running &&
           (procedure_excludes_rivals(task) ||
            (str_equal(marker->name, task->request->action->name) && !is_brief(marker)));
}

static const ProcedureMarker *running_rival(const Task *task)
{
    FOR_EACH (const ProcedureMarker, marker, task->now.snapshot->markers.procedures)
        if (is_in_the_way(task, marker))
            return marker;
    return NULL;
}

static bool has_beaten_or_lapsed(Task *task, void *argument)
{
    const Heard *heard = argument;
    const ProcedureMarker *marker = running_rival(task);
    return !marker || !str_equal(marker->name, heard->name) ||
           marker->heartbeat_at != heard->heartbeat_at;
}

static bool refuse_for_running(Task *task, const ProcedureMarker *marker)
{
    return TASK_FAIL(task, "%s. Wait for it to end, or have it cancelled",
                     procedure_marker_describe(task->arena, marker));
}

/* A link that went silent leaves its last beat behind, so only a new one proves that it runs. */
bool procedure_rivals_are_idle(Task *task)
{
    const ProcedureMarker *marker = running_rival(task);
    if (!marker)
        return true;
    Heard heard = {arena_strdup(task->arena, marker->name), marker->heartbeat_at};
    step_status(task, "Seeing whether anybody still runs %s", marker->name);
    if (!task_wait_until(task, has_beaten_or_lapsed, &heard, 2 * (Millis)HEARTBEAT_TIMEOUT))
        return false;
    marker = running_rival(task);
    return !marker || refuse_for_running(task, marker);
}

static bool has_no_rival(Task *task)
{
    const ProcedureMarker *own = procedure_own_marker(task);
    FOR_EACH (const ProcedureMarker, marker, task->now.snapshot->markers.procedures) {
        if (marker->running)
            return refuse_for_running(task, marker);
        if (marker != own && !is_brief(marker))
            return TASK_FAIL(task, "%s; %s", procedure_marker_describe(task->arena, marker),
                             procedure_marker_advice(task->arena, marker));
    }
    return true;
}

const Guard GUARD_NO_PROCEDURE = {"procedure", GUARD_STATE, has_no_rival, true};

void procedure_add_stale(Task *task, Strings *arguments)
{
    const ProcedureMarker *own = procedure_is_resumed(task) ? procedure_own_marker(task) : NULL;
    bool overridden = strings_contain(task->request->overrides, GUARD_NO_PROCEDURE.name);
    FOR_EACH (const ProcedureMarker, marker, task->now.snapshot->markers.procedures) {
        bool replaced = !procedure_excludes_rivals(task) &&
                        str_equal(marker->name, task->request->action->name);
        if (marker->running || marker == own || !(overridden || replaced || is_brief(marker)))
            continue;
        *ARRAY_PUSH(task->arena, *arguments) =
            arena_printf(task->arena, "%s=%s", marker->name, marker->run ? marker->run : "");
        if (!is_brief(marker))
            step_note(task, TONE_WARNING, "Discarding a mark: %s",
                      procedure_marker_describe(task->arena, marker));
    }
}
