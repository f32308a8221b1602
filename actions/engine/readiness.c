#include "actions/engine/readiness.h"

#include "actions/engine/audit_log.h"
#include "actions/engine/inside.h"

/* Many actions share a guard, and a refused login must be tried only once. */
typedef struct {
    const Guard *guard;
    const char *failure; /* or NULL */
} Trial;

typedef struct {
    Arena *arena;
    Task *task;
    ARRAY(Trial) trials;
} Trials;

static const char *try_guard(Trials *trials, const Guard *guard)
{
    FOR_EACH (const Trial, trial, trials->trials)
        if (trial->guard == guard)
            return trial->failure;
    const char *failure =
        guard->passes(trials->task) ? NULL : arena_strdup(trials->arena, trials->task->error.text);
    *ARRAY_PUSH(trials->arena, trials->trials) = (Trial){guard, failure};
    return failure;
}

static const char *why_unable(Trials *trials, const Action *action)
{
    static const Guard AUDIT_LOG = {.passes = audit_log_check};
    const char *failure = action->read_only ? NULL : try_guard(trials, &AUDIT_LOG);
    for (const Guard *const *guard = action->guards; !failure && guard && *guard; guard++)
        if ((*guard)->kind == GUARD_ABILITY)
            failure = try_guard(trials, *guard);
    return failure;
}

ActionReadinessList readiness_of_actions(Arena *arena, const PairConfig *pair, Watch *watch)
{
    static const Action DOCTOR = {"doctor", .read_only = true};
    Engine *engine = engine_new(pair, &(Request){&DOCTOR, .dry_run = true});
    Trials trials = {arena, &engine->task, {0}};
    engine->task.watch = watch;
    engine->task.links = watch_links(watch);
    task_refresh(&engine->task, REFRESH_ROLES);
    engine->task.planned = engine->task.now;

    ActionReadinessList all = {0};
    for (const Action *const *action = ACTIONS; *action; action++) {
        ActionReadiness one = {*action, .unable = why_unable(&trials, *action)};
        if (!(*action)->read_only)
            one.forbidden = action_why_not_allowed(arena, pair, (*action)->name);
        *ARRAY_PUSH(arena, all) = one;
    }
    engine_end(engine, RESULT_PLANNED);
    engine_free(engine);
    return all;
}
