/* What a task may do besides asking: look, wait, and tell. */
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "actions/engine/inside.h"

enum { SHORTEST_PAUSE = 300, LONGEST_PAUSE = SECOND, PROGRESS_EVERY = 100 };

bool task_is_cancelled(Task *task)
{
    if (!task->cancel || !wakeup_is_signalled(*task->cancel))
        return false;
    error_set(&task->error, ERROR_CANCELLED, "cancelled");
    return true;
}

Deadline task_deadline(const Task *task, Millis limit)
{
    return deadline_in(limit, task->cancel);
}

bool task_refresh(Task *task, RefreshScope depth)
{
    PairState next = {0};
    if (!pair_state_refresh(task->watch, depth, task->cancel, &next))
        return !task_is_cancelled(task);
    if (task->now.snapshot != task->planned.snapshot)
        pair_state_release(&task->now);
    task->now = next;
    return true;
}

bool task_wait_until(Task *task, bool (*condition)(Task *task, void *argument), void *argument,
                     Millis limit)
{
    for (Millis began = clock_now(); !task_is_cancelled(task);) {
        bool last = clock_now() - began >= limit;
        if (!task_refresh(task, REFRESH_ROLES))
            return false;
        if (condition(task, argument))
            return true;
        if (last)
            return FAIL(&task->error, ERROR_TIMEOUT, "gave up waiting: %s",
                        task->now.snapshot->reason);
        /* Each look costs both hosts some processes, and what has taken long is in no hurry. */
        Millis pause = MIN(SHORTEST_PAUSE + (clock_now() - began) / 8, LONGEST_PAUSE);
        Millis delay = MAX(task->now.observed[0].delay, task->now.observed[1].delay);
        wait_for(-1, 0, task_deadline(task, limit_for_delay(pause, delay)));
    }
    return false;
}

void *task_defer(Task *task, void (*release)(void *thing), void *thing)
{
    *ARRAY_PUSH(task->arena, task->engine->deferred) = (Deferred){release, thing};
    return thing;
}

bool task_allows(Task *task, const char *word)
{
    const char *why_not = action_why_not_allowed(task->arena, task->pair, word);
    if (!why_not)
        return true;
    task->engine->guard = "allow";
    return FAIL(&task->error, ERROR_FORBIDDEN, "%s", why_not);
}

bool task_parse_seconds(Task *task, const char *option, int least, int most, Millis *limit)
{
    const char *text = request_value(task->request, option);
    if (!text)
        return true;
    Number seconds = number_parse(text, 10);
    if (seconds < least || seconds > most)
        return TASK_FAIL(task, "%s takes whole seconds from %d to %d, not \"%.80s\"", option, least,
                         most, text);
    *limit = seconds * SECOND;
    return true;
}

const char *task_operator(Task *task)
{
    char host[HOST_NAME_MAX + 1] = "", space[1024];
    struct passwd entry, *found = NULL;
    gethostname(host, sizeof host - 1);
    getpwuid_r(getuid(), &entry, space, sizeof space, &found);
    return found ? arena_printf(task->arena, "%s@%s", found->pw_name, host)
                 : arena_printf(task->arena, "%u@%s", getuid(), host);
}

size_t task_step_number(const Task *task, const Step *step)
{
    return (size_t)((const ListedStep *)step - task->engine->status.steps.items) + 1;
}

size_t task_step_count(const Task *task)
{
    return task->engine->status.steps.count;
}

PRINTF_LIKE(5, 0)
static void say(Task *task, ReportLines *notes, Tone tone, const char *label, const char *format,
                va_list args)
{
    ReportLine remark = {tone, arena_strdup(task->arena, label),
                         arena_vprintf(task->arena, format, args)};
    engine_begin_change(task->engine);
    *ARRAY_PUSH(task->arena, *notes) = remark;
    engine_end_change(task->engine);
}

void plan_note(Task *task, Tone tone, const char *label, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(task, &task->engine->status.plan, tone, label, format, args);
    va_end(args);
}

void report_note(Task *task, Tone tone, const char *label, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(task, &task->engine->status.report, tone, label, format, args);
    va_end(args);
}

/* What steps share with a plan or a report may speak there too. */
void step_note(Task *task, Tone tone, const char *format, ...)
{
    Engine *engine = task->engine;
    ReportLines *outside =
        engine->status.stage < STAGE_RUNNING ? &engine->status.plan : &engine->status.report;
    va_list args;
    va_start(args, format);
    say(task, engine->running ? &engine->running->notes : outside, tone, "", format, args);
    va_end(args);
}

void plan_step(Task *task, Step step)
{
    const char **texts[] = {&step.id, &step.title, &step.why, &step.command, &step.check};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_strdup(task->arena, *texts[i]);
    ActionStatus *status = engine_begin_change(task->engine);
    *ARRAY_PUSH(task->arena, status->steps) = (ListedStep){.step = step};
    engine_end_change(task->engine);
}

void step_progress(Task *task, Number done, Number total, const char *unit)
{
    Engine *engine = task->engine;
    Millis now = clock_now();
    if (now - engine->progress_told_at < PROGRESS_EVERY && done != total)
        return;
    engine->progress_told_at = now;
    StepProgress *progress = &engine_begin_change(engine)->progress;
    progress->unit = unit;
    progress->done = done;
    progress->total = total;
    engine_end_change(engine);
}

void step_status(Task *task, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    StepProgress *progress = &engine_begin_change(task->engine)->progress;
    vsnprintf(progress->status, sizeof progress->status, format, args);
    engine_end_change(task->engine);
    va_end(args);
}
