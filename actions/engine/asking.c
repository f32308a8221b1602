/* A task's questions, each answered beforehand by an option or else by the operator. */
#include <poll.h>
#include <stdlib.h>

#include "actions/engine/inside.h"
#include "probes/base/str.h"

/* NULL if the operator declined or cancelled. */
static const char *ask(Task *task, Prompt prompt)
{
    Engine *engine = task->engine;
    prompt.text = arena_strdup(task->arena, prompt.text);
    prompt.word = arena_strdup(task->arena, prompt.word);
    engine_begin_change(engine)->prompt = prompt;
    engine_end_change(engine);
    while (wait_for(engine->answered.fd, POLLIN, task_deadline(task, DAY)) == WAIT_TIMEOUT)
        continue;
    engine_begin_change(engine)->prompt = (Prompt){0};
    wakeup_clear(engine->answered);
    const char *answer = arena_strdup(task->arena, engine->answer);
    free(engine->answer);
    engine->answer = NULL;
    engine_end_change(engine);
    return answer;
}

static bool ask_for_word(Task *task, const char *text, const char *word)
{
    const char *typed = ask(task, (Prompt){.text = text, .word = word});
    if (str_equal(typed, word))
        return true;
    if (!typed || !*typed)
        return FAIL(&task->error, ERROR_CANCELLED, "cancelled");
    return FAIL(&task->error, ERROR_CANCELLED, "cancelled: the word is \"%s\", not \"%.80s\"", word,
                typed);
}

static const char *as_option(Task *task, const char *option, const char *value)
{
    Buf text = {0};
    buf_printf(&text, "%s%s", option, str_starts(value, "--") ? "=" : " ");
    buf_add_readable_word(&text, value);
    return buf_finish(&text, task->arena);
}

static bool take_word(Task *task)
{
    const Request *request = task->request;
    if (!task->word)
        return !request->waits_at_plan || ask_for_word(task, "", "");
    if (request->confirm)
        return str_equal(request->confirm, task->word) ||
               TASK_FAIL(task,
                         "the word is \"%s\", not \"%.80s\"; check the plan's target, then "
                         "give %s",
                         task->word, request->confirm, as_option(task, "--confirm", task->word));
    if (request->interactive)
        return ask_for_word(task, "", task->word);
    return TASK_FAIL(task, "there is no terminal to confirm on; give %s",
                     as_option(task, "--confirm", task->word));
}

static bool heed(Task *task, const Caution *caution)
{
    if (request_has(task->request, caution->option))
        return true;
    if (task->request->interactive)
        return ask_for_word(task, caution->risk, caution->word);
    return TASK_FAIL(task, "%s%s That needs a second confirmation: give %s", caution->risk,
                     str_ends(caution->risk, ".") ? "" : ".", caution->option);
}

bool engine_confirm(Engine *engine)
{
    Task *task = &engine->task;
    engine->guard = "confirmation";
    if (!take_word(task))
        return false;
    FOR_EACH (const Caution, caution, engine->cautions)
        if (!heed(task, caution))
            return false;
    engine->guard = NULL;
    task->confirmed_at = clock_wall();
    return true;
}

bool task_confirm(Task *task, const char *option, const char *word, const char *risk)
{
    Caution caution = {option, arena_strdup(task->arena, word), arena_strdup(task->arena, risk)};
    if (task->confirmed_at)
        return heed(task, &caution);
    plan_note(task, TONE_CRITICAL, "caution", "%s", risk);
    *ARRAY_PUSH(task->arena, task->engine->cautions) = caution;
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
        Strings kept = {0};
        FOR_EACH (const char *, choice, choices)
            *ARRAY_PUSH(task->arena, kept) = arena_strdup(task->arena, *choice);
        answer =
            ask(task, (Prompt){question, NULL, kept, arena_strdup(task->arena, default_choice)});
    }
    if (asks ? answer && !*answer : !answer)
        answer = default_choice;
    FOR_EACH (const char *, choice, choices)
        if (str_equal(*choice, answer))
            return *choice;
    const char *list = str_join(task->arena, choices, " or ");
    if (answer)
        error_set(&task->error, ERROR_FAILED, "\"%.80s\" is no choice for %s; it takes %s", answer,
                  option, list);
    else if (asks)
        error_set(&task->error, ERROR_CANCELLED, "cancelled");
    else
        error_set(&task->error, ERROR_FAILED, "%s Answer with %s: %s", question, option, list);
    return NULL;
}
