#include "actions/common/procedure.h"

#include <string.h>

#include "actions/common/heartbeat.h"
#include "actions/common/shared_state.h"
#include "probes/base/str.h"
#include "probes/host/markers.h"

#define ROLLBACK "--rollback"
#define ROLLBACK_STEP "rollback/"

enum { MARKER_MAX_BYTES = 60000 }; /* A poll reads no more of a marker than this. */

typedef struct {
    ProcedureMarker marker;
    const char *earlier_run;      /* the id of the run that this one resumes, or NULL */
    Strings repeated;             /* the ids from procedure_repeat() */
    const char *no_rollback_from; /* a step id, or NULL */
    Heartbeat *heartbeat;
    bool claimed; /* The marker file belongs to this run. */
    bool unsaved; /* Saving has failed, and is not tried again. */
    bool ended;
} Procedure;

static Procedure *procedure_of(const Task *task)
{
    return task->procedure;
}

bool procedure_rolls_back(const Task *task)
{
    return request_has(task->request, ROLLBACK);
}

/* The markers of other runs */

typedef struct {
    const char *name;
    WallTime heartbeat_at;
} LastHeartbeat;

static const char *target_of(Task *task)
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

/* The marker of the run that this task resumes, as of the latest refresh; or NULL. */
static const ProcedureMarker *find_own_marker(Task *task)
{
    const Request *request = task->request;
    const ProcedureMarker *marker =
        markers_find_procedure(&task->now.snapshot->markers, request->action->name);
    if (!marker || !marker->command || !marker->run || is_brief(marker))
        return NULL;
    bool rolls_back = procedure_rolls_back(task);
    if (str_equal(marker->command, marker->rollback) && !rolls_back)
        return NULL;
    bool same = str_equal(marker->target, target_of(task));
    return same || (rolls_back && !request->operands.count) ? marker : NULL;
}

static bool is_exclusive(const Task *task)
{
    for (const Guard *const *guard = task->request->action->guards; guard && *guard; guard++)
        if (*guard == &GUARD_NO_PROCEDURE)
            return true;
    return false;
}

static bool blocks_this_run(const Task *task, const ProcedureMarker *marker)
{
    return marker->running &&
           (is_exclusive(task) ||
            (str_equal(marker->name, task->request->action->name) && !is_brief(marker)));
}

static const ProcedureMarker *find_blocking_run(const Task *task)
{
    FOR_EACH (const ProcedureMarker, marker, task->now.snapshot->markers.procedures)
        if (blocks_this_run(task, marker))
            return marker;
    return NULL;
}

static bool heartbeat_changed(Task *task, void *argument)
{
    const LastHeartbeat *last = argument;
    const ProcedureMarker *marker = find_blocking_run(task);
    return !marker || !str_equal(marker->name, last->name) ||
           marker->heartbeat_at != last->heartbeat_at;
}

static bool refuse_for_running(Task *task, const ProcedureMarker *marker)
{
    return TASK_FAIL(task, "%s. Wait for it to finish, or ask that operator to cancel it",
                     procedure_marker_describe(task->arena, marker));
}

/* A connection that hangs leaves its last heartbeat behind, so only a new heartbeat proves that the
 * other run is alive. This waits until there is a new one, or the old one has expired. */
static bool check_no_blocking_run(Task *task)
{
    const ProcedureMarker *marker = find_blocking_run(task);
    if (!marker)
        return true;
    LastHeartbeat last = {arena_strdup(task->arena, marker->name), marker->heartbeat_at};
    step_status(task, "Checking whether somebody is still running %s", marker->name);
    if (!task_wait_until(task, heartbeat_changed, &last, 2 * (Millis)HEARTBEAT_TIMEOUT))
        return false;
    marker = find_blocking_run(task);
    return !marker || refuse_for_running(task, marker);
}

static bool no_other_is_unfinished(Task *task)
{
    const ProcedureMarker *own = find_own_marker(task);
    FOR_EACH (const ProcedureMarker, marker, task->now.snapshot->markers.procedures) {
        if (marker->running)
            return refuse_for_running(task, marker);
        if (marker != own && !is_brief(marker))
            return TASK_FAIL(task, "%s; %s", procedure_marker_describe(task->arena, marker),
                             procedure_marker_advice(task->arena, marker));
    }
    return true;
}

const Guard GUARD_NO_PROCEDURE = {"procedure", GUARD_STATE, no_other_is_unfinished, true};

/* Adds NAME=RUN for each marker that is to be discarded when this procedure begins. */
static void add_markers_to_discard(Task *task, Strings *arguments)
{
    const ProcedureMarker *own = procedure_is_resumed(task) ? find_own_marker(task) : NULL;
    bool overridden = strings_contain(task->request->overrides, GUARD_NO_PROCEDURE.name);
    FOR_EACH (const ProcedureMarker, marker, task->now.snapshot->markers.procedures) {
        bool replaced = !is_exclusive(task) && str_equal(marker->name, task->request->action->name);
        if (marker->running || marker == own || !(overridden || replaced || is_brief(marker)))
            continue;
        *ARRAY_PUSH(task->arena, *arguments) =
            arena_printf(task->arena, "%s=%s", marker->name, marker->run ? marker->run : "");
        if (!is_brief(marker))
            step_note(task, TONE_WARNING, "Discarding an unfinished procedure: %s",
                      procedure_marker_describe(task->arena, marker));
    }
}

/* This run's marker */

static void add_once(Arena *arena, Strings *ids, const char *id)
{
    if (!strings_contain(*ids, id))
        *ARRAY_PUSH(arena, *ids) = arena_strdup(arena, id);
}

/* Leaves out `--override procedure`, so that resuming does not discard another procedure again. */
static Request request_to_resume(Task *task)
{
    Request again = request_copy(task->arena, task->request);
    again.overrides = (Strings){0};
    FOR_EACH (const char *, name, task->request->overrides)
        if (!str_equal(*name, GUARD_NO_PROCEDURE.name))
            *ARRAY_PUSH(task->arena, again.overrides) = *name;
    return again;
}

/* Sets the commands that resume and roll back this run. */
static void set_commands(Task *task, ProcedureMarker *marker)
{
    Request again = request_to_resume(task);
    marker->command = request_command(task->arena, &again);
    if (!action_option(again.action, ROLLBACK))
        return;
    if (!procedure_rolls_back(task))
        request_add_option(task->arena, &again, ROLLBACK, "");
    marker->rollback = request_command(task->arena, &again);
}

static void take_over(Task *task, Procedure *procedure, const ProcedureMarker *earlier)
{
    Arena *arena = task->arena;
    ProcedureMarker *marker = &procedure->marker;
    procedure->earlier_run = arena_strdup(arena, earlier->run);
    marker->target = arena_strdup(arena, earlier->target);
    marker->started_at = earlier->started_at;
    FOR_EACH (const char *, id, earlier->begun)
        add_once(arena, &marker->begun, *id);
    FOR_EACH (const char *, id, earlier->done)
        add_once(arena, &marker->done, *id);
    FOR_EACH (const MarkerNote, note, earlier->notes)
        notes_set(arena, &marker->notes, note->key, note->value);
    plan_note(task, TONE_WARNING, procedure_rolls_back(task) ? "undoes" : "resumes", "%s%s%s",
              procedure_marker_describe(arena, earlier), earlier->problem ? ": " : "",
              earlier->problem ? earlier->problem : "");
}

static bool load(Task *task)
{
    Procedure *procedure = task->procedure = ARENA_NEW(task->arena, Procedure);
    char run[TOKEN_SIZE];
    token_make(run);
    procedure->marker = (ProcedureMarker){
        task->request->action->name, .by = task_operator(task), .started_at = clock_wall(),
        .run = arena_strdup(task->arena, run), .target = target_of(task)};
    set_commands(task, &procedure->marker);
    if (!check_no_blocking_run(task))
        return false;
    const ProcedureMarker *earlier = find_own_marker(task);
    if (earlier)
        take_over(task, procedure, earlier);
    return true;
}

static const char *stored_id(Task *task, const char *id)
{
    return procedure_rolls_back(task) ? arena_printf(task->arena, ROLLBACK_STEP "%s", id) : id;
}

static bool has_begun_a_start(Task *task)
{
    FOR_EACH (const char *, id, procedure_of(task)->marker.begun)
        if (str_starts(*id, stored_id(task, "release:")) ||
            str_starts(*id, stored_id(task, "start:")))
            return true;
    return false;
}

/* A broker may have come back during the interruption, so the steps that keep it down run again. */
static bool was_done(Task *task, const Step *step)
{
    const Procedure *procedure = procedure_of(task);
    bool may_be_outdated = str_starts(step->id, "hold:") || str_starts(step->id, "stop:") ||
                           str_equal(step->id, "vacant");
    return strings_contain(procedure->marker.done, stored_id(task, step->id)) &&
           !strings_contain(procedure->repeated, step->id) &&
           (!may_be_outdated || has_begun_a_start(task));
}

static bool claim(Task *task, Procedure *procedure, const char *text)
{
    const char *exclusive = is_exclusive(task) ? "yes" : "no";
    Strings arguments = ARGUMENTS(procedure->marker.name, procedure->earlier_run, exclusive);
    add_markers_to_discard(task, &arguments);
    procedure->heartbeat = heartbeat_start(task, procedure->marker.run);
    procedure->claimed = shared_state_call(task, "claim", arguments, text);
    if (!procedure->claimed) {
        heartbeat_stop(procedure->heartbeat);
        procedure->heartbeat = NULL;
    }
    return procedure->claimed;
}

static bool write_marker(Task *task, Procedure *procedure)
{
    ProcedureMarker *marker = &procedure->marker;
    marker->updated_at = clock_wall();
    if (procedure->no_rollback_from && procedure_has_begun(task, procedure->no_rollback_from))
        marker->rollback = NULL;
    const char *text = procedure_marker_text(task->arena, marker);
    if (strlen(text) > MARKER_MAX_BYTES)
        return FAIL(&task->error, ERROR_TOO_LARGE, "the marker file of %s would be over %d bytes",
                    marker->name, MARKER_MAX_BYTES);
    if (!procedure->claimed)
        return claim(task, procedure, text);
    return shared_state_call(task, "update", ARGUMENTS(marker->name, marker->run), text);
}

/* Returns whether the procedure goes on after a failure to save. */
static bool continue_unsaved(Task *task)
{
    if (task->request->action->resume == &PROCEDURE || task->error.kind == ERROR_CANCELLED)
        return false;
    step_note(task, TONE_WARNING,
              "Continuing without a marker file, so other operators will not see this action: %s",
              task_take_error(task));
    return procedure_of(task)->unsaved = true;
}

bool procedure_save(Task *task)
{
    Procedure *procedure = procedure_of(task);
    return procedure->unsaved || write_marker(task, procedure) || continue_unsaved(task);
}

static bool note_start(Task *task, const Step *step)
{
    Procedure *procedure = procedure_of(task);
    ProcedureMarker *marker = &procedure->marker;
    marker->step = (Number)task_step_number(task, step);
    marker->steps = (Number)task_step_count(task);
    marker->title = step->title;
    add_once(task->arena, &marker->begun, stored_id(task, step->id));
    if (str_equal(step->id, STEP_FREE_SPACE) || procedure_save(task))
        return true;
    task->changed_nothing = !procedure->claimed;
    return false;
}

/* This is saved when the next step begins, or else by close_marker(). */
static bool note_done(Task *task, const Step *step)
{
    add_once(task->arena, &procedure_of(task)->marker.done, stored_id(task, step->id));
    return true;
}

/* The marker has kept the procedure's backups. If the store may lack their messages, something
 * else must do so from now on. */
static void remove_marker(Task *task, const ProcedureMarker *marker, bool finished)
{
    const char *file = arena_printf(task->arena, "procedure.%s", marker->name);
    bool is_sure = task->request->action->resume == &PROCEDURE_BRIEF ||
                   (finished && (procedure_rolls_back(task) || !task->request->overrides.count));
    if ((!is_sure && !shared_state_call(task, "unverified", ARGUMENTS(file), NULL)) ||
        !shared_state_call(task, "finish", ARGUMENTS(marker->name, marker->run), NULL))
        report_note(task, TONE_WARNING, "mark", "%s is still marked as unfinished: %s",
                    marker->name, task->error.text);
}

static void leave_marker(Task *task, Procedure *procedure)
{
    procedure->marker.problem = arena_strdup(task->arena, task->error.text);
    if (!procedure->unsaved)
        write_marker(task, procedure);
    *report_next(task, task->request->action, "Fix the cause, and then resume where this stopped") =
        request_to_resume(task);
    report_note(task, TONE_WARNING, "unfinished", "%s",
                procedure_marker_advice(task->arena, &procedure->marker));
}

static void close_marker(Task *task, bool finished)
{
    Procedure *procedure = procedure_of(task);
    Error error = task->error;
    bool untouched = task->changed_nothing && !procedure->earlier_run;
    /* If earlier runs did every step, no step has claimed the marker for this run yet. */
    if (finished && !procedure->claimed && procedure->earlier_run && !procedure->unsaved)
        write_marker(task, procedure);
    if (!procedure->claimed)
        return;
    if (finished || untouched || procedure->ended ||
        task->request->action->resume == &PROCEDURE_BRIEF)
        remove_marker(task, &procedure->marker, finished);
    else
        leave_marker(task, procedure);
    heartbeat_stop(procedure->heartbeat);
    task->error = error;
}

/* The three kinds differ only in their address. */
const ResumeOps PROCEDURE = {load, was_done, note_start, note_done, close_marker};
const ResumeOps PROCEDURE_URGENT = {load, was_done, note_start, note_done, close_marker};
const ResumeOps PROCEDURE_BRIEF = {load, was_done, note_start, note_done, close_marker};

bool procedure_is_urgent(const Task *task)
{
    return task->request->action->resume == &PROCEDURE_URGENT;
}

bool procedure_is_resumed(const Task *task)
{
    return task->procedure && procedure_of(task)->earlier_run;
}

bool procedure_has_begun_rollback(const Task *task)
{
    FOR_EACH (const char *, id, procedure_of(task)->marker.begun)
        if (str_starts(*id, ROLLBACK_STEP))
            return true;
    return false;
}

bool procedure_has_begun(const Task *task, const char *step_id)
{
    return strings_contain(procedure_of(task)->marker.begun, step_id);
}

bool procedure_has_done(const Task *task, const char *step_id)
{
    return strings_contain(procedure_of(task)->marker.done, step_id);
}

void procedure_repeat(Task *task, const char *step_id)
{
    add_once(task->arena, &procedure_of(task)->repeated, step_id);
}

void procedure_no_rollback_from(Task *task, const char *step_id)
{
    procedure_of(task)->no_rollback_from = step_id;
}

void procedure_set(Task *task, const char *key, const char *value)
{
    notes_set(task->arena, &procedure_of(task)->marker.notes, key, value);
}

void procedure_set_number(Task *task, const char *key, Number value)
{
    procedure_set(task, key, number_argument(task->arena, value));
}

const char *procedure_get(const Task *task, const char *key)
{
    return notes_get(procedure_of(task)->marker.notes, key);
}

Number procedure_get_number(const Task *task, const char *key)
{
    return number_parse(procedure_get(task, key), 10);
}

static const char *record_name(Task *task, const char *name)
{
    return arena_printf(task->arena, "%s.%s", task->request->action->name, name);
}

bool procedure_save_record(Task *task, const char *name, const char *text)
{
    return procedure_of(task)->unsaved ||
           shared_state_save_record(task, record_name(task, name), text) || continue_unsaved(task);
}

bool procedure_load_record(Task *task, const char *name, char **text)
{
    *text = NULL;
    return procedure_of(task)->unsaved ||
           shared_state_load_record(task, record_name(task, name), text);
}

void procedure_skip_marker(Task *task)
{
    procedure_of(task)->unsaved = true;
}

void procedure_end(Task *task)
{
    procedure_of(task)->ended = true;
}
