/* The engine as the console and the command line see it. sequence.c has what its thread does. */
#include "actions/engine/inside.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"

const char *action_why_not_allowed(Arena *arena, const PairConfig *pair, const char *word)
{
    if (strings_contain(pair->allow, word))
        return NULL;
    if (pair->read_only)
        return arena_printf(arena, "%s is not allowed under --read-only; leave that out", word);
    return arena_printf(
        arena, "%s is not allowed on %s; add it to `allow` in the config file%s", word, pair->name,
        pair->allow.count ? "" : arena_printf(arena, ", or give -o allow=%s", word));
}

static bool check_overrides(Task *task)
{
    const Action *action = task->request->action;
    Strings names = {0};
    for (const Guard *const *guard = action->guards; guard && *guard; guard++)
        if ((*guard)->overridable)
            *ARRAY_PUSH(task->arena, names) = (*guard)->name;
    FOR_EACH (const char *, name, task->request->overrides)
        if (!strings_contain(names, *name))
            return TASK_FAIL(task, "--override cannot lift \"%.40s\"; for %s it takes %s", *name,
                             action->name,
                             names.count ? str_join(task->arena, names, " or ") : "nothing");
    return true;
}

static const char *usual_word(const Task *task)
{
    const Request *request = task->request;
    OperandKind kind = request->action->operand;
    if (request->action->read_only)
        return NULL;
    if (request->operands.count > 1)
        return arena_printf(task->arena, "%zu", request->operands.count);
    if (kind == OPERAND_NONE || kind == OPERAND_FILE || kind == OPERAND_STORE)
        return task->pair->name;
    const Operand *operand = request->operands.items;
    return operand->qualifier ? operand->qualifier : operand->name;
}

/* A dry run shows its plan first, so that it can be read before `allow` is widened. */
static void vet(Engine *engine)
{
    Task *task = &engine->task;
    const Action *action = task->request->action;
    if (!check_overrides(task) || (action->parse && !action->parse(task)))
        engine_end(engine, RESULT_USAGE);
    else if (!action->read_only && !task->request->dry_run && !task_allows(task, action->name))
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
                 .cancel = &engine->cancel, .engine = engine},
        .cancel = wakeup_open(),
        .answered = wakeup_open(),
        .status = {.request = own, .pair = pair ? pair->name : NULL},
    };
    pthread_mutex_init(&engine->mutex, NULL);
    json_begin_object(&engine->task.json, NULL);
    engine->task.word = usual_word(&engine->task);
    vet(engine);
    return engine;
}

static void *run(void *engine)
{
    engine_perform(engine);
    return NULL;
}

void engine_start(Engine *engine, Watch *watch, Wakeup news)
{
    if (engine->status.stage == STAGE_ENDED)
        return;
    engine->task.watch = watch;
    engine->task.links = watch ? watch_links(watch) : NULL;
    engine->news = news;
    engine->started = true;
    engine->thread = thread_start(run, engine);
}

ActionStatus *engine_begin_change(Engine *engine)
{
    pthread_mutex_lock(&engine->mutex);
    return &engine->status;
}

void engine_end_change(Engine *engine)
{
    shared_release(engine->copy);
    engine->copy = NULL;
    pthread_mutex_unlock(&engine->mutex);
    if (engine->started)
        wakeup_signal(engine->news);
}

/* An array only grows, and moves when it does, so what the copy counts of it stays as it is. Only
 * the steps change in place. */
static const ActionStatus *copy_account(Engine *engine)
{
    ActionStatus *copy = SHARED_NEW(ActionStatus);
    shared_keep(copy, engine);
    *copy = engine->status;
    copy->steps.count = 0;
    FOR_EACH (const ListedStep, listed, engine->status.steps)
        *ARRAY_PUSH(shared_arena(copy), copy->steps) = *listed;
    copy->cancelling = wakeup_is_signalled(engine->cancel);
    return copy;
}

const ActionStatus *engine_status(Engine *engine)
{
    pthread_mutex_lock(&engine->mutex);
    if (!engine->copy)
        engine->copy = copy_account(engine);
    const ActionStatus *status = shared_retain(engine->copy);
    pthread_mutex_unlock(&engine->mutex);
    return status;
}

void engine_answer(Engine *engine, const Prompt *prompt, const char *answer)
{
    ActionStatus *status = engine_begin_change(engine);
    if (prompt->text && status->prompt.text == prompt->text) {
        status->prompt = (Prompt){0};
        engine->answer = answer ? xstrdup(answer) : NULL;
        wakeup_signal(engine->answered);
    }
    engine_end_change(engine);
}

void engine_cancel(Engine *engine)
{
    engine_begin_change(engine);
    wakeup_signal(engine->cancel);
    engine_end_change(engine);
}

void engine_wait(Engine *engine)
{
    if (engine->started)
        pthread_join(engine->thread, NULL);
    engine->started = false;
}

void engine_free(Engine *engine)
{
    if (!engine)
        return;
    wakeup_signal(engine->cancel);
    engine_wait(engine);
    shared_release(engine->copy);
    wakeup_close(engine->cancel);
    wakeup_close(engine->answered);
    pthread_mutex_destroy(&engine->mutex);
    shared_release(engine);
}
