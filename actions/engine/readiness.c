#include "actions/engine/readiness.h"

#include "actions/engine/audit_log.h"
#include "actions/engine/engine.h"

typedef struct {
    const Guard *guard;
    const char *failure; /* NULL if the guard passed */
} GuardResult;

typedef struct {
    Arena *arena;
    Task *task;
    ARRAY(GuardResult) tried;
} GuardCache;

/* Many actions share a guard. Each guard runs once, so that a refused login is not repeated. */
static const char *try_guard(GuardCache *cache, const Guard *guard)
{
    FOR_EACH (const GuardResult, result, cache->tried)
        if (result->guard == guard)
            return result->failure;
    const char *failure =
        guard->passes(cache->task) ? NULL : arena_strdup(cache->arena, cache->task->error.text);
    *ARRAY_PUSH(cache->arena, cache->tried) = (GuardResult){guard, failure};
    return failure;
}

static const char *why_unable(GuardCache *cache, const Action *action)
{
    static const Guard AUDIT_LOG = {.passes = audit_log_check};
    const char *failure = action->read_only ? NULL : try_guard(cache, &AUDIT_LOG);
    for (const Guard *const *guard = action->guards; !failure && guard && *guard; guard++)
        if ((*guard)->kind == GUARD_ABILITY)
            failure = try_guard(cache, *guard);
    return failure;
}

ActionReadinessList readiness_of_actions(Arena *arena, const PairConfig *pair, Watch *watch)
{
    static const Action DOCTOR = {"doctor", .read_only = true};
    Engine *engine = engine_new(pair, &(Request){&DOCTOR, .dry_run = true});
    Task *task = engine_task(engine);
    task->watch = watch;
    task->links = watch_links(watch);
    task_refresh(task, REFRESH_ROLES);
    task->planned = task->now;

    GuardCache cache = {arena, task, {0}};
    ActionReadinessList all = {0};
    for (const Action *const *action = ACTIONS; *action; action++) {
        if ((*action)->needs_peer && pair->single)
            continue;
        ActionReadiness readiness = {*action, .unable = why_unable(&cache, *action)};
        if (!(*action)->read_only)
            readiness.forbidden = action_why_not_allowed(arena, pair, (*action)->name);
        *ARRAY_PUSH(arena, all) = readiness;
    }
    engine_free(engine);
    return all;
}
