#include "actions/engine/task.h"

#include <assert.h>
#include <limits.h>
#include <poll.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "actions/engine/run_state.h"
#include "probes/base/format.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/roles/broker_facts.h"

enum { SHORTEST_PAUSE = 300, LONGEST_PAUSE = SECOND, PROGRESS_INTERVAL = 100 };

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

Millis task_limit(const Task *task, Millis usual)
{
    return MAX(task_host_limit(task, 0, usual), task_host_limit(task, 1, usual));
}

Deadline task_timeout(const Task *task, Millis usual)
{
    return task_deadline(task, task_limit(task, usual));
}

bool task_refresh(Task *task, RefreshScope scope)
{
    PairState next = {0};
    if (!pair_state_refresh(task->watch, scope, task->cancel, &next))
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
        /* Each poll starts processes on both hosts, so a long wait polls less often. */
        Millis pause = MIN(SHORTEST_PAUSE + (clock_now() - began) / 8, LONGEST_PAUSE);
        Millis delay = 0;
        for (size_t i = 0; i < BROKER_COUNT(task->pair); i++)
            delay = MAX(delay, task->now.observed[i].delay);
        wait_for(-1, 0, task_deadline(task, limit_for_delay(pause, delay)));
    }
    return false;
}

bool task_wait_at_most(Task *task, bool (*condition)(Task *task, void *argument), void *argument,
                       Millis limit)
{
    if (!task_wait_until(task, condition, argument, limit) && task->error.kind != ERROR_TIMEOUT)
        return false;
    task->error = (Error){0};
    return true;
}

Millis task_host_limit(const Task *task, size_t broker, Millis limit)
{
    return observed_limit(&task->now.observed[broker], limit);
}

void *task_defer(Task *task, void (*release)(void *resource), void *resource)
{
    *ARRAY_PUSH(task->arena, task->run->deferred) = (Deferred){release, resource};
    return resource;
}

static void release_adopted(void *place)
{
    shared_release(*(const void **)place);
}

const void *task_adopt(Task *task, const void *value)
{
    const void **place = task_defer(task, release_adopted, ARENA_NEW(task->arena, const void *));
    return *place = value;
}

const char *task_take_error(Task *task)
{
    const char *text = arena_strdup(task->arena, task->error.text);
    task->error = (Error){0};
    return text;
}

bool task_allows(Task *task, const char *name)
{
    const char *why_not = action_why_not_allowed(task->arena, task->pair, name);
    if (!why_not)
        return true;
    task->run->guard = "allow";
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

const char *task_messages(const Task *task, Number count)
{
    return format_plural(task->arena, count, "message");
}

const char *task_count(const Task *task, Number count)
{
    return format_count(task->arena, figure_of(count));
}

const char *task_operator(Task *task)
{
    char host[HOST_NAME_MAX + 1] = "", buffer[1024];
    struct passwd entry, *found = NULL;
    gethostname(host, sizeof host - 1);
    getpwuid_r(getuid(), &entry, buffer, sizeof buffer, &found);
    return found ? arena_printf(task->arena, "%s@%s", found->pw_name, host)
                 : arena_printf(task->arena, "%u@%s", getuid(), host);
}

size_t task_step_number(const Task *task, const Step *step)
{
    size_t index = (size_t)((const ListedStep *)step - task->run->status.steps.items);
    assert(index < task_step_count(task));
    return index + 1;
}

size_t task_step_count(const Task *task)
{
    return task->run->status.steps.count;
}

bool task_succeeded(const Task *task)
{
    FOR_EACH (const ListedStep, listed, task->run->status.steps)
        if (listed->state != STEP_DONE && listed->state != STEP_DONE_BEFORE)
            return false;
    return true;
}

/* The plan and the report */

static void add_line(Task *task, ReportLines *lines, ReportLine line)
{
    line.label = arena_strdup(task->arena, line.label);
    run_begin_change(task->run);
    *ARRAY_PUSH(task->arena, *lines) = line;
    run_end_change(task->run);
}

/* Declares `text`, and formats into it the arguments that follow `format`. */
#define FORMAT_TEXT(task, format)                                  \
    va_list args;                                                  \
    va_start(args, format);                                        \
    const char *text = arena_vprintf((task)->arena, format, args); \
    va_end(args)

void plan_effect(Task *task, const char *format, ...)
{
    FORMAT_TEXT(task, format);
    add_line(task, &task->run->status.plan, (ReportLine){TONE_PLAIN, "effect", text, PART_EFFECT});
}

void plan_risk(Task *task, Tone tone, const char *label, const char *format, ...)
{
    FORMAT_TEXT(task, format);
    add_line(task, &task->run->status.plan, (ReportLine){tone, label, text, PART_RISK});
}

/* An estimate is rounded up, so that it does not look like a measurement. */
static Millis round_estimate(Millis length)
{
    Millis unit = length <= 10 * SECOND ? SECOND : length <= 2 * MINUTE ? 5 * SECOND : MINUTE;
    return (length + unit - 1) / unit * unit;
}

void plan_outage(Task *task, Millis length, const char *format, ...)
{
    FORMAT_TEXT(task, format);
    const char *lead = length ? "Length unknown" : "None";
    if (length > 0) {
        length = round_estimate(length);
        lead = arena_printf(task->arena, "About %s", format_duration(task->arena, (double)length));
    }
    run_begin_change(task->run)->outage = length;
    run_end_change(task->run);
    add_line(task, &task->run->status.plan,
             (ReportLine){length ? TONE_WARNING : TONE_PLAIN, "outage",
                          arena_printf(task->arena, "%s: %s", lead, text), PART_OUTAGE});
}

void plan_confirmation(Task *task, const char *format, ...)
{
    FORMAT_TEXT(task, format);
    task->run->confirming = text;
}

void plan_note(Task *task, Tone tone, const char *label, const char *format, ...)
{
    FORMAT_TEXT(task, format);
    add_line(task, &task->run->status.plan, (ReportLine){tone, label, text, PART_DETAIL});
}

void report_result(Task *task, Tone tone, const char *format, ...)
{
    FORMAT_TEXT(task, format);
    add_line(task, &task->run->status.report, (ReportLine){tone, "result", text, PART_RESULT});
}

Request *report_next(Task *task, const Action *action, const char *format, ...)
{
    FORMAT_TEXT(task, format);
    Request *request = action ? ARENA_NEW(task->arena, Request) : NULL;
    if (request)
        request->action = action;
    if (report_lines_find(task->run->status.report, PART_NEXT))
        return request;
    task->run->next = request;
    add_line(task, &task->run->status.report, (ReportLine){TONE_PLAIN, "next", text, PART_NEXT});
    return request;
}

void report_note(Task *task, Tone tone, const char *label, const char *format, ...)
{
    FORMAT_TEXT(task, format);
    add_line(task, &task->run->status.report, (ReportLine){tone, label, text, PART_DETAIL});
}

void note_left_out(Task *task, NoteFunction *note, Tone tone, size_t count, size_t shown)
{
    if (count > shown)
        note(task, tone, "", "and %zu more, which --json lists", count - shown);
}

void step_note(Task *task, Tone tone, const char *format, ...)
{
    FORMAT_TEXT(task, format);
    RunState *run = task->run;
    ReportLines *outside =
        run->status.stage < STAGE_RUNNING ? &run->status.plan : &run->status.report;
    add_line(task, run->running ? &run->running->notes : outside,
             (ReportLine){tone, "", text, PART_DETAIL});
    if (tone == TONE_CRITICAL)
        step_fell_short(task);
}

void step_fell_short(Task *task)
{
    run_begin_change(task->run);
    if (task->run->running)
        task->run->running->fell_short = true;
    run_end_change(task->run);
}

void plan_step(Task *task, Step step)
{
    const char **texts[] = {&step.id, &step.title, &step.why, &step.command, &step.check};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_strdup(task->arena, *texts[i]);
    ActionStatus *status = run_begin_change(task->run);
    *ARRAY_PUSH(task->arena, status->steps) = (ListedStep){.step = step};
    run_end_change(task->run);
}

void step_progress(Task *task, Number done, Number total, const char *unit)
{
    RunState *run = task->run;
    Millis now = clock_now();
    if (now - run->progress_shown_at < PROGRESS_INTERVAL && done != total)
        return;
    run->progress_shown_at = now;
    StepProgress *progress = &run_begin_change(run)->progress;
    progress->unit = unit;
    progress->done = done;
    progress->total = total;
    run_end_change(run);
}

void step_status(Task *task, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    StepProgress *progress = &run_begin_change(task->run)->progress;
    vsnprintf(progress->status, sizeof progress->status, format, args);
    run_end_change(task->run);
    va_end(args);
}

/* The pair */

size_t active_broker(const PairState *state)
{
    return snapshot_active(state->snapshot);
}

static bool accepts_clients_while_hung(const Broker *broker)
{
    return broker->role == ROLE_HUNG && broker->has_store_open && broker->stats &&
           broker->stats->active_since;
}

size_t broker_with_clients(const PairState *state)
{
    const Snapshot *snapshot = state->snapshot;
    if (snapshot_count_role(snapshot, ROLE_ACTIVE))
        return snapshot_active(snapshot);
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        const Broker *peer = snapshot_peer(snapshot, i);
        if (accepts_clients_while_hung(&snapshot->brokers[i]))
            return peer && accepts_clients_while_hung(peer) ? NO_BROKER : i;
    }
    return NO_BROKER;
}

size_t task_broker_named(Task *task, const char *name)
{
    Strings names = {0};
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++) {
        if (str_equal(task_broker_name(task, i), name))
            return i;
        *ARRAY_PUSH(task->arena, names) = task_broker_name(task, i);
    }
    error_set(&task->error, ERROR_FAILED, "%s has no broker \"%.80s\"; name %s", task->pair->name,
              name, str_join(task->arena, names, " or "));
    return NO_BROKER;
}

const char *task_broker_name(const Task *task, size_t broker)
{
    return task->pair->brokers[broker].name;
}

const Broker *task_broker(const Task *task, size_t broker)
{
    return &task->now.snapshot->brokers[broker];
}

const HoldMarker *task_hold(const Task *task, size_t broker)
{
    return markers_find_hold(&task->now.snapshot->markers, task_broker_name(task, broker));
}

const ProcessTable *task_host(const Task *task, size_t broker)
{
    const Observations *observed = &task->now.observed[broker];
    const ProcessTable *table = observed->table;
    bool fresh =
        table && !table->reading.error.kind &&
        task->now.snapshot->at - table->reading.asked <= observed_limit(observed, EVIDENCE_MAX_AGE);
    return fresh ? table : NULL;
}

bool task_host_is_gone(const Task *task, size_t broker)
{
    const ProcessTable *table = task->now.observed[broker].table;
    return table && table->is_gone && task_broker(task, broker)->role == ROLE_DOWN;
}

bool task_host_is_known(const Task *task, size_t broker)
{
    return task_host(task, broker) || task_host_is_gone(task, broker);
}

bool task_require_host(Task *task, size_t broker)
{
    const BrokerConfig *config = &task->pair->brokers[broker];
    const ProcessTable *table = task->now.observed[broker].table;
    if (task_host(task, broker))
        return true;
    if (!config->ssh)
        return TASK_FAIL(task, "this needs SSH to the host of %s; set `ssh`", config->name);
    return FAIL(&task->error, ERROR_UNREACHABLE, "the host of %s is unreachable: %s", config->name,
                table && table->reading.error.kind ? table->reading.error.text
                                                   : "it does not answer");
}

const char *task_store_path(Task *task, size_t broker)
{
    return arena_strdup(task->arena, observed_store(&task->now.observed[broker]));
}

const Installation *task_installation(const Task *task, size_t broker)
{
    static const Installation EMPTY;
    const ProcessTable *table = task_host(task, broker);
    return table && table->installation ? table->installation : &EMPTY;
}

/* Questions to the operator */

/* Blocks until the operator answers. Returns NULL if the operator declined or cancelled. */
static const char *ask(Task *task, Prompt prompt)
{
    RunState *run = task->run;
    prompt.text = arena_strdup(task->arena, prompt.text);
    prompt.confirmation = arena_strdup(task->arena, prompt.confirmation);
    run_begin_change(run)->prompt = prompt;
    run_end_change(run);
    while (wait_for(run->answered.fd, POLLIN, task_deadline(task, DAY)) == WAIT_TIMEOUT)
        continue;
    run_begin_change(run)->prompt = (Prompt){0};
    wakeup_clear(run->answered);
    const char *answer = arena_strdup(task->arena, run->answer);
    free(run->answer);
    run->answer = NULL;
    run_end_change(run);
    return answer;
}

static bool ask_for_confirmation(Task *task, const char *text, const char *expected,
                                 const char *does)
{
    const char *typed = ask(task, (Prompt){.text = text, .confirmation = expected, .does = does});
    if (str_equal(typed, expected))
        return true;
    if (!typed || !*typed)
        return FAIL(&task->error, ERROR_CANCELLED, "cancelled");
    return FAIL(&task->error, ERROR_CANCELLED,
                "cancelled: the confirmation text is \"%s\", not \"%.80s\"", expected, typed);
}

static const char *confirm_option(Task *task)
{
    Buf text = {0};
    buf_printf(&text, "--confirm%s", str_starts(task->confirmation, "--") ? "=" : " ");
    buf_add_readable_word(&text, task->confirmation);
    return buf_finish(&text, task->arena);
}

static bool get_first_confirmation(Task *task)
{
    const Request *request = task->request;
    if (!task->confirmation)
        return !request->waits_at_plan || ask_for_confirmation(task, "", "", task->run->confirming);
    if (request->confirm)
        return str_equal(request->confirm, task->confirmation) ||
               TASK_FAIL(task,
                         "the confirmation text is \"%s\", not \"%.80s\"; check the plan's target, "
                         "then give %s",
                         task->confirmation, request->confirm, confirm_option(task));
    if (request->interactive)
        return ask_for_confirmation(task, "", task->confirmation, task->run->confirming);
    return TASK_FAIL(task, "there is no terminal to confirm on; give %s", confirm_option(task));
}

static bool get_second_confirmation(Task *task, const Caution *caution)
{
    if (request_has(task->request, caution->option))
        return true;
    if (task->request->interactive)
        return ask_for_confirmation(task, caution->risk, caution->confirmation, caution->does);
    return TASK_FAIL(task, "%s%s This needs a second confirmation: give %s", caution->risk,
                     str_ends(caution->risk, ".") ? "" : ".", caution->option);
}

bool task_confirm_plan(Task *task)
{
    RunState *run = task->run;
    run->guard = "confirmation";
    if (!get_first_confirmation(task))
        return false;
    FOR_EACH (const Caution, caution, run->cautions)
        if (!get_second_confirmation(task, caution))
            return false;
    run->guard = NULL;
    task->confirmed_at = clock_wall();
    return true;
}

bool task_confirm(Task *task, const char *option, const char *confirmation, const char *does,
                  const char *risk)
{
    Caution caution = {option, arena_strdup(task->arena, confirmation),
                       arena_strdup(task->arena, does), arena_strdup(task->arena, risk)};
    if (task->confirmed_at)
        return get_second_confirmation(task, &caution);
    plan_risk(task, TONE_CRITICAL, "caution", "%s", risk);
    *ARRAY_PUSH(task->arena, task->run->cautions) = caution;
    return true;
}

const char *task_choose(Task *task, const char *option, const char *question, Strings choices,
                        const char *default_choice)
{
    const Request *request = task->request;
    const char *answer = request_value(request, option);
    bool asks = !answer && request->interactive &&
                !(default_choice && (request->dry_run || request->confirm));
    if (asks) {
        Strings copies = {0};
        FOR_EACH (const char *, choice, choices)
            *ARRAY_PUSH(task->arena, copies) = arena_strdup(task->arena, *choice);
        answer = ask(task, (Prompt){question, NULL, copies,
                                    .default_choice = arena_strdup(task->arena, default_choice)});
    }
    if (asks ? answer && !*answer : !answer)
        answer = default_choice;
    FOR_EACH (const char *, choice, choices)
        if (str_equal(*choice, answer))
            return *choice;
    const char *list = str_join(task->arena, choices, " or ");
    if (answer)
        error_set(&task->error, ERROR_FAILED, "\"%.80s\" is not a valid choice for %s; use %s",
                  answer, option, list);
    else if (asks)
        error_set(&task->error, ERROR_CANCELLED, "cancelled");
    else
        error_set(&task->error, ERROR_FAILED, "%s Answer with %s: %s", question, option, list);
    return NULL;
}

bool task_edit(Task *task, const char *path)
{
    const char *failure = ask(task, (Prompt){"Opening the editor", "", .file = path});
    if (!failure)
        return FAIL(&task->error, ERROR_CANCELLED, "cancelled");
    return !*failure || TASK_FAIL(task, "%s", failure);
}
