#include "actions/engine/engine.h"

#include <assert.h>

#include "actions/engine/audit_log.h"
#include "actions/engine/run_state.h"
#include "actions/engine/task.h"
#include "probes/base/debug_log.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"

/* An engine is a shared value, and its arena is the task's. Each copy of the status retains the
 * engine, because the copy's strings are in that arena. */
struct Engine {
    Task task;
    RunState run;
    pthread_t thread;
};

/* The task's thread */

/* Whether the operator has overridden the failed guard. The plan shows each override once. */
static bool override_guard(Engine *engine, const Guard *guard)
{
    Task *task = &engine->task;
    if (!guard->overridable || !strings_contain(task->request->overrides, guard->name))
        return false;
    if (!strings_contain(engine->run.status.overridden, guard->name)) {
        plan_risk(task, TONE_CRITICAL, "overridden", "%s", task->error.text);
        ActionStatus *status = run_begin_change(&engine->run);
        *ARRAY_PUSH(task->arena, status->overridden) = guard->name;
        run_end_change(&engine->run);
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

/* Checks the action's guards whose kind is from `first` to `last`, in the action's order. */
static bool check_guards(Engine *engine, GuardKind first, GuardKind last)
{
    Task *task = &engine->task;
    for (const Guard *const *next = task->request->action->guards; next && *next; next++) {
        const Guard *guard = *next;
        if (guard->kind < first || guard->kind > last || guard_passes(task, guard) ||
            override_guard(engine, guard))
            continue;
        engine->run.guard = guard->name;
        return guard->overridable &&
               error_wrap(&task->error, "%s. To proceed anyway: --override %s", task->error.text,
                          guard->name);
    }
    return true;
}

static void enter_stage(Engine *engine, Stage stage)
{
    ActionStatus *status = run_begin_change(&engine->run);
    status->stage = stage;
    status->progress = (StepProgress){0};
    run_end_change(&engine->run);
}

static bool refresh(Task *task, const char *status)
{
    if (!task->watch)
        return true;
    step_status(task, "%s", status);
    return task_refresh(task, REFRESH_LISTS);
}

static void set_state(Engine *engine, ListedStep *listed, StepState state)
{
    run_begin_change(&engine->run)->progress = (StepProgress){0};
    listed->state = state;
    engine->run.running = state == STEP_RUNNING ? listed : NULL;
    run_end_change(&engine->run);
}

static bool plan_is_complete(const Engine *engine)
{
    ReportLines lines = engine->run.status.plan;
    return report_lines_find(lines, PART_EFFECT) && report_lines_find(lines, PART_OUTAGE) &&
           report_lines_find(lines, PART_RISK) && engine->run.confirming;
}

static bool plan(Engine *engine)
{
    Task *task = &engine->task;
    const Action *action = task->request->action;
    if (!refresh(task,
                 task->pair && task->pair->single ? "Polling the broker" : "Polling the pair"))
        return false;
    task->planned = task->now;
    step_status(task, "Making the plan");
    if ((action->resume && !action->resume->load(task)) ||
        !check_guards(engine, GUARD_ABILITY, GUARD_STATE) || !action->plan(task))
        return false;
    assert(plan_is_complete(engine));
    FOR_EACH (ListedStep, listed, engine->run.status.steps)
        if (action->resume && action->resume->was_done(task, &listed->step))
            set_state(engine, listed, STEP_DONE_BEFORE);
    enter_stage(engine, STAGE_PLANNED);
    return check_guards(engine, GUARD_PLAN, GUARD_PLAN) &&
           (action->read_only || (task_allows(task, action->name) && audit_log_check(task)));
}

static bool check_again(Engine *engine)
{
    Task *task = &engine->task;
    return task->request->action->read_only ||
           (refresh(task, "Checking the guards on fresh data") &&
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
    bool succeeded = (!resume || resume->note_start(task, step)) &&
                     step->run(task, step->argument) && (!resume || resume->note_done(task, step));
    debug_log(debug_event(task, "step", started, succeeded), "%s", step->id);
    set_state(engine, listed, succeeded ? STEP_DONE : STEP_FAILED);
    return succeeded;
}

static Result run_steps(Engine *engine)
{
    Task *task = &engine->task;
    FOR_EACH (ListedStep, listed, engine->run.status.steps) {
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

/* The operator can cancel the steps, but not the report on what they did. */
static void report(Engine *engine, Result result)
{
    Task *task = &engine->task;
    const Action *action = task->request->action;
    Error error = task->error;
    task->cancel = NULL;
    if (action->resume)
        action->resume->close(task, result == RESULT_DONE);
    if (!action->read_only)
        refresh(task, "Checking the result");
    if (action->report)
        action->report(task);
    task->error = error;
}

/* Readers ignore the result until STAGE_ENDED, so the audit log can be written first. */
static void record_result(Engine *engine, Result result)
{
    Task *task = &engine->task;
    while (engine->run.deferred.count) {
        const Deferred *last = &engine->run.deferred.items[--engine->run.deferred.count];
        last->release(last->resource);
    }
    json_end_object(&task->json);
    if (result == RESULT_DONE)
        report_next(task, NULL, "Nothing is left to do");
    ActionStatus *status = run_begin_change(&engine->run);
    status->result = result;
    if (result != RESULT_DONE && result != RESULT_PLANNED)
        status->error = arena_strdup(task->arena, task->error.text);
    status->guard = engine->run.guard;
    status->next = engine->run.next;
    if (status->next)
        status->next_command =
            arena_printf(task->arena, "%s %s", task->pair ? task->pair->command : "amqtop",
                         request_command(task->arena, status->next));
    status->details = buf_finish(&task->json.text, task->arena);
    run_end_change(&engine->run);
}

static void release_and_end(Engine *engine)
{
    Task *task = &engine->task;
    if (task->now.snapshot != task->planned.snapshot)
        pair_state_release(&task->now);
    pair_state_release(&task->planned);
    enter_stage(engine, STAGE_ENDED);
}

static void engine_end(Engine *engine, Result result)
{
    record_result(engine, result);
    release_and_end(engine);
}

static void execute_plan(Engine *engine)
{
    Task *task = &engine->task;
    AuditEntry entry = {0};
    bool audited = !task->request->action->read_only;
    if (audited && !audit_log_intent(task, &engine->run.status, &entry)) {
        engine_end(engine, RESULT_REFUSED);
        return;
    }
    enter_stage(engine, STAGE_RUNNING);
    Result result = run_steps(engine);
    report(engine, result);
    record_result(engine, result);
    if (audited && !audit_log_outcome(task, &engine->run.status, &entry))
        report_note(task, TONE_CRITICAL, "audit log", "%s", task->error.text);
    assert(result != RESULT_DONE || report_lines_find(engine->run.status.report, PART_RESULT));
    release_and_end(engine);
}

static void *run_task(void *argument)
{
    Engine *engine = argument;
    bool dry_run = engine->task.request->dry_run, planned = plan(engine);
    if (planned && dry_run)
        engine_end(engine, RESULT_PLANNED);
    else if (planned && task_confirm_plan(&engine->task) && check_again(engine))
        execute_plan(engine);
    else
        engine_end(engine, RESULT_REFUSED);
    return NULL;
}

/* The caller's thread */

static bool check_overrides(Task *task)
{
    const Action *action = task->request->action;
    Strings names = {0};
    for (const Guard *const *guard = action->guards; guard && *guard; guard++)
        if ((*guard)->overridable)
            *ARRAY_PUSH(task->arena, names) = (*guard)->name;
    FOR_EACH (const char *, name, task->request->overrides)
        if (!strings_contain(names, *name))
            return TASK_FAIL(task,
                             "--override does not accept \"%.40s\"; the guards of %s that can be "
                             "overridden are: %s",
                             *name, action->name,
                             names.count ? str_join(task->arena, names, ", ") : "none");
    return true;
}

static bool check_required_options(Task *task)
{
    const Action *action = task->request->action;
    for (const ActionOption *option = action->options; option && option->name; option++)
        if (option->required && !request_has(task->request, option->name))
            return TASK_FAIL(task, "%s needs %s %s, as in: amqtop %s", action->name, option->name,
                             option->value, action->example);
    return true;
}

static const char *default_confirmation(const Task *task)
{
    const Request *request = task->request;
    OperandKind kind = request->action->operand;
    if (request->action->read_only)
        return NULL;
    if (request->operands.count > 1)
        return arena_printf(task->arena, "%zu", request->operands.count);
    if (kind == OPERAND_NONE || kind == OPERAND_FILE || kind == OPERAND_STORE ||
        kind == OPERAND_TRANSACTION)
        return task->pair->name;
    const Operand *operand = request->operands.items;
    return operand->qualifier ? operand->qualifier : operand->name;
}

static bool has_brokers_for(Engine *engine)
{
    Task *task = &engine->task;
    const Action *action = task->request->action;
    if (!action->needs_peer || !task->pair->single)
        return true;
    engine->run.guard = "single";
    return TASK_FAIL(task,
                     "%s needs two brokers, and %s is a single broker. If it has a peer, name that "
                     "too, as a second host or in `brokers`",
                     action->name, task_broker_name(task, 0));
}

/* A dry run is refused only after its plan is shown, so that the operator can read the plan before
 * changing `allow`. */
static void validate_request(Engine *engine)
{
    Task *task = &engine->task;
    const Action *action = task->request->action;
    if (!check_overrides(task) || !check_required_options(task) ||
        (action->parse && !action->parse(task)))
        engine_end(engine, RESULT_USAGE);
    else if (!has_brokers_for(engine) ||
             (!action->read_only && !task->request->dry_run && !task_allows(task, action->name)))
        engine_end(engine, RESULT_REFUSED);
}

Engine *engine_new(const PairConfig *pair, const Request *request)
{
    Engine *engine = SHARED_NEW(Engine);
    Arena *arena = shared_arena(engine);
    Request *own = ARENA_NEW(arena, Request);
    *own = request_copy(arena, request);
    *engine = (Engine){
        .task = {arena, own, arena_alloc(arena, 1, own->action->state_size + 1), .pair = pair,
                 .cancel = &engine->run.cancel, .run = &engine->run},
        .run = {.cancel = wakeup_open(),
                .answered = wakeup_open(),
                .status = {.request = own, .pair = pair ? pair->name : NULL, .outage = UNKNOWN}},
    };
    pthread_mutex_init(&engine->run.mutex, NULL);
    json_begin_object(&engine->task.json, NULL);
    engine->task.confirmation = default_confirmation(&engine->task);
    validate_request(engine);
    return engine;
}

void engine_start(Engine *engine, Watch *watch, Wakeup changed)
{
    if (engine->run.status.stage == STAGE_ENDED)
        return;
    engine->task.watch = watch;
    engine->task.links = watch ? watch_links(watch) : NULL;
    engine->run.changed = changed;
    engine->run.has_thread = true;
    engine->thread = thread_start(run_task, engine);
}

/* The copy can share most arrays with the engine: they only grow, and the arena keeps the old items
 * when an array moves. Only the steps change in place, so only they are copied. */
static const ActionStatus *copy_status(Engine *engine)
{
    ActionStatus *copy = SHARED_NEW(ActionStatus);
    shared_keep(copy, engine);
    *copy = engine->run.status;
    copy->steps.count = 0;
    FOR_EACH (const ListedStep, listed, engine->run.status.steps)
        *ARRAY_PUSH(shared_arena(copy), copy->steps) = *listed;
    copy->cancelling = wakeup_is_signalled(engine->run.cancel);
    return copy;
}

const ActionStatus *engine_status(Engine *engine)
{
    pthread_mutex_lock(&engine->run.mutex);
    if (!engine->run.copy)
        engine->run.copy = copy_status(engine);
    const ActionStatus *status = shared_retain(engine->run.copy);
    pthread_mutex_unlock(&engine->run.mutex);
    return status;
}

void engine_answer(Engine *engine, const Prompt *prompt, const char *answer)
{
    ActionStatus *status = run_begin_change(&engine->run);
    if (prompt->text && status->prompt.text == prompt->text) {
        status->prompt = (Prompt){0};
        engine->run.answer = answer ? xstrdup(answer) : NULL;
        wakeup_signal(engine->run.answered);
    }
    run_end_change(&engine->run);
}

void engine_cancel(Engine *engine)
{
    run_begin_change(&engine->run);
    wakeup_signal(engine->run.cancel);
    run_end_change(&engine->run);
}

void engine_wait(Engine *engine)
{
    if (engine->run.has_thread)
        pthread_join(engine->thread, NULL);
    engine->run.has_thread = false;
}

void engine_free(Engine *engine)
{
    if (!engine)
        return;
    wakeup_signal(engine->run.cancel);
    engine_wait(engine);
    if (engine->run.status.stage != STAGE_ENDED) /* It was never started. */
        engine_end(engine, RESULT_PLANNED);
    shared_release(engine->run.copy);
    wakeup_close(engine->run.cancel);
    wakeup_close(engine->run.answered);
    pthread_mutex_destroy(&engine->run.mutex);
    shared_release(engine);
}

Task *engine_task(Engine *engine)
{
    assert(!engine->run.has_thread);
    return &engine->task;
}
