#include "actions/common/procedure.h"

#include <string.h>

#include "actions/common/heartbeat.h"
#include "actions/common/shared_state.h"
#include "probes/base/str.h"
#include "probes/host/markers.h"

#define ROLLBACK "--rollback"
#define ROLLBACK_STEP "rollback/"

enum { MARK_LIMIT = 60000 }; /* the watch reads no more of one */

typedef struct {
    ProcedureMarker marker;
    const char *earlier_run; /* that this one carries on, or NULL */
    Strings repeated;
    const char *no_return; /* the step that only begins when it is too late to roll back */
    Heartbeat *heartbeat;
    bool claimed; /* the mark is this run's */
    bool unsaved; /* it has been given up on */
    bool ended;
} Progress;

static Progress *progress_of(const Task *task)
{
    return task->procedure;
}

static const ResumeOps *kind_of(const Task *task)
{
    return task->request->action->resume;
}

bool procedure_rolls_back(const Task *task)
{
    return request_has(task->request, ROLLBACK);
}

/* The markers of other runs */

typedef struct {
    const char *name;
    WallTime heartbeat_at;
} Heard;

static const char *procedure_target(Task *task)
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

static const ProcedureMarker *procedure_own_marker(Task *task)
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

static bool procedure_excludes_rivals(const Task *task)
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
static bool procedure_rivals_are_idle(Task *task)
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

static void procedure_add_stale(Task *task, Strings *arguments)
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

/* This run's marker */

static void add_once(Arena *arena, Strings *ids, const char *id)
{
    if (!strings_contain(*ids, id))
        *ARRAY_PUSH(arena, *ids) = arena_strdup(arena, id);
}

/* Carrying on must not discard anything a second time. */
static void name_commands(Task *task, ProcedureMarker *marker)
{
    Request again = request_copy(task->arena, task->request);
    again.overrides = (Strings){0};
    FOR_EACH (const char *, name, task->request->overrides)
        if (!str_equal(*name, GUARD_NO_PROCEDURE.name))
            *ARRAY_PUSH(task->arena, again.overrides) = *name;
    marker->command = request_command(task->arena, &again);
    if (!action_option(again.action, ROLLBACK))
        return;
    if (!procedure_rolls_back(task))
        request_add_option(task->arena, &again, ROLLBACK, "");
    marker->rollback = request_command(task->arena, &again);
}

static void take_over(Task *task, Progress *progress, const ProcedureMarker *earlier)
{
    Arena *arena = task->arena;
    ProcedureMarker *marker = &progress->marker;
    progress->earlier_run = arena_strdup(arena, earlier->run);
    marker->target = arena_strdup(arena, earlier->target);
    marker->started_at = earlier->started_at;
    FOR_EACH (const char *, id, earlier->begun)
        add_once(arena, &marker->begun, *id);
    FOR_EACH (const char *, id, earlier->done)
        add_once(arena, &marker->done, *id);
    FOR_EACH (const MarkerNote, note, earlier->notes)
        notes_set(arena, &marker->notes, note->key, note->value);
    plan_note(task, TONE_WARNING, procedure_rolls_back(task) ? "undoes" : "carries on", "%s%s%s",
              procedure_marker_describe(arena, earlier), earlier->problem ? ": " : "",
              earlier->problem ? earlier->problem : "");
}

static bool load(Task *task)
{
    Progress *progress = task->procedure = ARENA_NEW(task->arena, Progress);
    char run[TOKEN_SIZE];
    token_make(run);
    progress->marker = (ProcedureMarker){
        task->request->action->name, .by = task_operator(task), .started_at = clock_wall(),
        .run = arena_strdup(task->arena, run), .target = procedure_target(task)};
    name_commands(task, &progress->marker);
    if (!procedure_rivals_are_idle(task))
        return false;
    const ProcedureMarker *earlier = procedure_own_marker(task);
    if (earlier)
        take_over(task, progress, earlier);
    return true;
}

static const char *stored_id(Task *task, const char *id)
{
    return procedure_rolls_back(task) ? arena_printf(task->arena, ROLLBACK_STEP "%s", id) : id;
}

static bool has_begun_a_start(Task *task)
{
    FOR_EACH (const char *, id, progress_of(task)->marker.begun)
        if (str_starts(*id, stored_id(task, "release:")) ||
            str_starts(*id, stored_id(task, "start:")))
            return true;
    return false;
}

/* A broker may have come back while nobody was watching. */
static bool was_done(Task *task, const Step *step)
{
    const Progress *progress = progress_of(task);
    bool lapses = str_starts(step->id, "hold:") || str_starts(step->id, "stop:") ||
                  str_equal(step->id, "vacant");
    return strings_contain(progress->marker.done, stored_id(task, step->id)) &&
           !strings_contain(progress->repeated, step->id) && (!lapses || has_begun_a_start(task));
}

static bool claim(Task *task, Progress *progress, const char *text)
{
    Strings arguments = {0};
    *ARRAY_PUSH(task->arena, arguments) = progress->marker.name;
    *ARRAY_PUSH(task->arena, arguments) = progress->earlier_run;
    *ARRAY_PUSH(task->arena, arguments) = procedure_excludes_rivals(task) ? "yes" : "no";
    procedure_add_stale(task, &arguments);
    progress->heartbeat = heartbeat_start(task, progress->marker.run);
    progress->claimed = shared_state_call(task, "claim", arguments, text);
    if (!progress->claimed) {
        heartbeat_stop(progress->heartbeat);
        progress->heartbeat = NULL;
    }
    return progress->claimed;
}

static bool write_mark(Task *task, Progress *progress)
{
    ProcedureMarker *marker = &progress->marker;
    marker->updated_at = clock_wall();
    if (progress->no_return && procedure_has_begun(task, progress->no_return))
        marker->rollback = NULL;
    const char *text = procedure_marker_text(task->arena, marker);
    if (strlen(text) > MARK_LIMIT)
        return FAIL(&task->error, ERROR_TOO_LARGE, "the mark of %s would be over %d bytes",
                    marker->name, MARK_LIMIT);
    if (!progress->claimed)
        return claim(task, progress, text);
    return shared_state_call(task, "update", ARGUMENTS(marker->name, marker->run), text);
}

/* After a failure to save: whether the procedure goes on regardless. */
static bool go_on_unsaved(Task *task)
{
    if (kind_of(task) == &PROCEDURE || task->error.kind == ERROR_CANCELLED)
        return false;
    step_note(task, TONE_WARNING, "Going on with no mark for colleagues to see: %s",
              task->error.text);
    task->error = (Error){0};
    return progress_of(task)->unsaved = true;
}

bool procedure_save(Task *task)
{
    Progress *progress = progress_of(task);
    return progress->unsaved || write_mark(task, progress) || go_on_unsaved(task);
}

static bool note_start(Task *task, const Step *step)
{
    Progress *progress = progress_of(task);
    ProcedureMarker *marker = &progress->marker;
    marker->step = (Number)task_step_number(task, step);
    marker->steps = (Number)task_step_count(task);
    marker->title = step->title;
    add_once(task->arena, &marker->begun, stored_id(task, step->id));
    if (str_equal(step->id, STEP_FREE_SPACE) || procedure_save(task))
        return true;
    task->changed_nothing = !progress->claimed;
    return false;
}

/* The next step's start saves it, or else the closing does. */
static bool note_done(Task *task, const Step *step)
{
    add_once(task->arena, &progress_of(task)->marker.done, stored_id(task, step->id));
    return true;
}

static void remove_mark(Task *task, const ProcedureMarker *marker)
{
    if (!shared_state_call(task, "finish", ARGUMENTS(marker->name, marker->run), NULL))
        report_note(task, TONE_WARNING, "mark", "%s is still marked as unfinished: %s",
                    marker->name, task->error.text);
}

static void leave_mark(Task *task, Progress *progress)
{
    progress->marker.problem = arena_strdup(task->arena, task->error.text);
    if (!progress->unsaved)
        write_mark(task, progress);
    report_note(task, TONE_WARNING, "unfinished", "%s",
                procedure_marker_advice(task->arena, &progress->marker));
}

static void close_mark(Task *task, bool finished)
{
    Progress *progress = progress_of(task);
    Error error = task->error;
    bool untouched = task->changed_nothing && !progress->earlier_run;
    /* When every step was done before, none has begun, and the mark is still the earlier run's. */
    if (finished && !progress->claimed && progress->earlier_run && !progress->unsaved)
        write_mark(task, progress);
    if (!progress->claimed)
        return;
    if (finished || untouched || progress->ended || kind_of(task) == &PROCEDURE_BRIEF)
        remove_mark(task, &progress->marker);
    else
        leave_mark(task, progress);
    heartbeat_stop(progress->heartbeat);
    task->error = error;
}

const ResumeOps PROCEDURE = {load, was_done, note_start, note_done, close_mark};
const ResumeOps PROCEDURE_URGENT = {load, was_done, note_start, note_done, close_mark};
const ResumeOps PROCEDURE_BRIEF = {load, was_done, note_start, note_done, close_mark};

bool procedure_is_urgent(const Task *task)
{
    return task->request->action->resume == &PROCEDURE_URGENT;
}

bool procedure_is_resumed(const Task *task)
{
    return task->procedure && progress_of(task)->earlier_run;
}

bool procedure_has_begun_rollback(const Task *task)
{
    FOR_EACH (const char *, id, progress_of(task)->marker.begun)
        if (str_starts(*id, ROLLBACK_STEP))
            return true;
    return false;
}

bool procedure_has_begun(const Task *task, const char *step_id)
{
    return strings_contain(progress_of(task)->marker.begun, step_id);
}

bool procedure_has_done(const Task *task, const char *step_id)
{
    return strings_contain(progress_of(task)->marker.done, step_id);
}

void procedure_repeat(Task *task, const char *step_id)
{
    add_once(task->arena, &progress_of(task)->repeated, step_id);
}

void procedure_no_rollback_from(Task *task, const char *step_id)
{
    progress_of(task)->no_return = step_id;
}

void procedure_set(Task *task, const char *key, const char *value)
{
    notes_set(task->arena, &progress_of(task)->marker.notes, key, value);
}

void procedure_set_number(Task *task, const char *key, Number value)
{
    procedure_set(task, key, number_argument(task->arena, value));
}

const char *procedure_get(const Task *task, const char *key)
{
    return notes_get(progress_of(task)->marker.notes, key);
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
    return progress_of(task)->unsaved ||
           shared_state_save_record(task, record_name(task, name), text) || go_on_unsaved(task);
}

bool procedure_load_record(Task *task, const char *name, char **text)
{
    *text = NULL;
    return progress_of(task)->unsaved ||
           shared_state_load_record(task, record_name(task, name), text);
}

void procedure_end(Task *task)
{
    progress_of(task)->ended = true;
}
