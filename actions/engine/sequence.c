/* The order in which every action is planned, guarded, confirmed, audited and run. */
#include "actions/engine/audit_log.h"
#include "actions/engine/inside.h"
#include "probes/base/debug_log.h"
#include "probes/base/str.h"

static bool lift(Engine *engine, const Guard *guard)
{
    Task *task = &engine->task;
    if (!guard->overridable || !strings_contain(task->request->overrides, guard->name))
        return false;
    if (!strings_contain(engine->status.overridden, guard->name)) {
        plan_note(task, TONE_CRITICAL, "overridden", "%s", task->error.text);
        ActionStatus *status = engine_begin_change(engine);
        *ARRAY_PUSH(task->arena, status->overridden) = guard->name;
        engine_end_change(engine);
    }
    task->error = (Error){0};
    return true;
}

static DebugEvent debug_event(const Task *task, const char *kind, Millis started, bool ok)
{
    return (DebugEvent){kind, task->pair ? task->pair->name : NULL, started,
                        .error = ok ? NULL : &task->error, .result = ok ? "ok" : "failed"};
}

static bool guard_passes(Task *task, const Guard *guard)
{
    Millis started = clock_now();
    bool passed = guard->passes(task);
    debug_log(debug_event(task, "guard", started, passed), "%s", guard->name);
    return passed;
}

/* Those of the action's guards that are of the kinds from `first` to `last`. */
static bool check_guards(Engine *engine, GuardKind first, GuardKind last)
{
    Task *task = &engine->task;
    for (const Guard *const *next = task->request->action->guards; next && *next; next++) {
        const Guard *guard = *next;
        if (guard->kind < first || guard->kind > last || guard_passes(task, guard) ||
            lift(engine, guard))
            continue;
        engine->guard = guard->name;
        return guard->overridable && TASK_FAIL(task, "%s. To go on regardless: --override %s",
                                               task->error.text, guard->name);
    }
    return true;
}

static void enter(Engine *engine, Stage stage)
{
    ActionStatus *status = engine_begin_change(engine);
    status->stage = stage;
    status->progress = (StepProgress){0};
    engine_end_change(engine);
}

static bool look(Task *task, const char *status)
{
    if (!task->watch)
        return true;
    step_status(task, "%s", status);
    return task_refresh(task, REFRESH_LISTS);
}

static void set_state(Engine *engine, ListedStep *listed, StepState state)
{
    engine_begin_change(engine)->progress = (StepProgress){0};
    listed->state = state;
    engine->running = state == STEP_RUNNING ? listed : NULL;
    engine_end_change(engine);
}

static bool plan(Engine *engine)
{
    Task *task = &engine->task;
    const Action *action = task->request->action;
    if (!look(task, "Looking at the pair"))
        return false;
    task->planned = task->now;
    step_status(task, "Making the plan");
    if ((action->resume && !action->resume->load(task)) ||
        !check_guards(engine, GUARD_ABILITY, GUARD_STATE) || !action->plan(task))
        return false;
    FOR_EACH (ListedStep, listed, engine->status.steps)
        if (action->resume && action->resume->was_done(task, &listed->step))
            set_state(engine, listed, STEP_DONE_BEFORE);
    enter(engine, STAGE_PLANNED);
    return check_guards(engine, GUARD_PLAN, GUARD_PLAN) &&
           (action->read_only || (task_allows(task, action->name) && audit_log_check(task)));
}

static bool check_again(Engine *engine)
{
    Task *task = &engine->task;
    return task->request->action->read_only ||
           (look(task, "Checking the guards on fresh data") &&
            check_guards(engine, GUARD_ABILITY, GUARD_PLAN) && !task_is_cancelled(task));
}

static bool run_step(Engine *engine, ListedStep *listed)
{
    Task *task = &engine->task;
    const ResumeOps *resume = task->request->action->resume;
    const Step *step = &listed->step;
    Millis started = clock_now();
    debug_log((DebugEvent){"step", task->pair ? task->pair->name : NULL, .result = "started"}, "%s",
              step->id);
    set_state(engine, listed, STEP_RUNNING);
    bool worked = (!resume || resume->note_start(task, step)) && step->run(task, step->argument) &&
                  (!resume || resume->note_done(task, step));
    debug_log(debug_event(task, "step", started, worked), "%s", step->id);
    set_state(engine, listed, worked ? STEP_DONE : STEP_FAILED);
    return worked;
}

static Result run_steps(Engine *engine)
{
    Task *task = &engine->task;
    FOR_EACH (ListedStep, listed, engine->status.steps) {
        if (listed->state == STEP_DONE_BEFORE)
            continue;
        if (task_is_cancelled(task)) {
            error_set(&task->error, ERROR_CANCELLED, "cancelled before the step \"%s\"",
                      listed->step.title);
            return RESULT_FAILED;
        }
        if (!run_step(engine, listed))
            return task->error.kind == ERROR_UNCERTAIN ? RESULT_UNKNOWN
                   : task->changed_nothing             ? RESULT_REFUSED
                                                       : RESULT_FAILED;
    }
    return RESULT_DONE;
}

/* The operator may cancel the work, but not being told what came of it. */
static void report(Engine *engine, Result result)
{
    Task *task = &engine->task;
    const Action *action = task->request->action;
    Error error = task->error;
    task->cancel = NULL;
    if (action->resume)
        action->resume->close(task, result == RESULT_DONE);
    if (!action->read_only)
        look(task, "Reading back");
    if (action->report)
        action->report(task);
    task->error = error;
}

/* Fills in the account's ending, which nobody reads before its stage says so. */
static void conclude(Engine *engine, Result result)
{
    Task *task = &engine->task;
    while (engine->deferred.count) {
        const Deferred *last = &engine->deferred.items[--engine->deferred.count];
        last->release(last->thing);
    }
    json_end_object(&task->json);
    ActionStatus *status = engine_begin_change(engine);
    status->result = result;
    if (result != RESULT_DONE && result != RESULT_PLANNED)
        status->error = arena_strdup(task->arena, task->error.text);
    status->guard = engine->guard;
    status->details = buf_finish(&task->json.text, task->arena);
    engine_end_change(engine);
}

static void let_go(Engine *engine)
{
    Task *task = &engine->task;
    if (task->now.snapshot != task->planned.snapshot)
        pair_state_release(&task->now);
    pair_state_release(&task->planned);
    enter(engine, STAGE_ENDED);
}

void engine_end(Engine *engine, Result result)
{
    conclude(engine, result);
    let_go(engine);
}

static void carry_out(Engine *engine)
{
    Task *task = &engine->task;
    AuditEntry entry = {0};
    bool audited = !task->request->action->read_only;
    if (audited && !audit_log_intent(task, &engine->status, &entry)) {
        engine_end(engine, RESULT_REFUSED);
        return;
    }
    enter(engine, STAGE_RUNNING);
    Result result = run_steps(engine);
    report(engine, result);
    conclude(engine, result);
    if (audited && !audit_log_outcome(task, &engine->status, &entry))
        report_note(task, TONE_CRITICAL, "audit log", "%s", task->error.text);
    let_go(engine);
}

void engine_perform(Engine *engine)
{
    bool dry_run = engine->task.request->dry_run, planned = plan(engine);
    if (planned && dry_run)
        engine_end(engine, RESULT_PLANNED);
    else if (planned && engine_confirm(engine) && check_again(engine))
        carry_out(engine);
    else
        engine_end(engine, RESULT_REFUSED);
}
