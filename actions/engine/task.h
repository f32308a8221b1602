/* One run of an action, as its own code sees it. All of this is for the task's own thread. */
#ifndef AMQTOP_ACTIONS_TASK_H
#define AMQTOP_ACTIONS_TASK_H

#include "actions/engine/request.h"
#include "probes/base/json_out.h"
#include "probes/watch/refresh.h"

struct Task {
    Arena *arena; /* lasts as long as the task, so not for the body of a long loop */
    const Request *request;
    void *state;     /* the action's own */
    void *procedure; /* the bookmark's own */
    void *transport; /* connector.c's own */

    /* These are NULL or empty with an option that replaces the pair. */
    const PairConfig *pair;
    Watch *watch;             /* only for its thread-safe calls */
    const BrokerLinks *links; /* one for each broker */
    PairState planned;        /* the first look, on which the plan is made */
    PairState now;            /* the latest, which lasts until the next */

    const Wakeup *cancel;  /* the operator's; NULL during `report` */
    const char *word;      /* to confirm with. `plan` may change it; NULL needs none */
    WallTime confirmed_at; /* 0 until then */

    Error error;          /* ERROR_UNCERTAIN from a step makes the outcome unknown */
    bool changed_nothing; /* set by a step that fails, it makes the outcome a refusal */
    JsonOut json;         /* an open object: what is put here joins `--json` and the audit log */

    struct RunState *run;
};

/* `return TASK_FAIL(task, "...")` in whatever gives false and sets the task's error. To add to an
 * error that is already set, use error_wrap(&task->error, ...). */
#define TASK_FAIL(task, ...) FAIL(&(task)->error, ERROR_FAILED, __VA_ARGS__)

/* Looking */

/* Replaces `now`, as pair_state_refresh() does. False only if the task was cancelled. */
bool task_refresh(Task *task, RefreshScope depth);

/* Looks at the roles until `condition` holds. Otherwise the error is ERROR_CANCELLED, or
 * ERROR_TIMEOUT with a text for the caller to replace. */
bool task_wait_until(Task *task, bool (*condition)(Task *task, void *argument), void *argument,
                     Millis limit);

Deadline task_deadline(const Task *task, Millis limit); /* which cancelling cuts short */
bool task_is_cancelled(Task *task);                     /* if so, it sets the error */

/* Calls `release(thing)` when the task ends, last first, and gives `thing`. */
void *task_defer(Task *task, void (*release)(void *thing), void *thing);

/* Whether the pair's `allow` has a further word, such as "no-backup". If not, it sets the error. */
bool task_allows(Task *task, const char *word);

/* For `parse`: the option's whole seconds, from `least` to `most`. Without it, `*limit` stays. */
bool task_parse_seconds(Task *task, const char *option, int least, int most, Millis *limit);

const char *task_operator(Task *task); /* USER@HOST of this process */

/* Of a step that the engine has handed to the bookmark; from 1. */
size_t task_step_number(const Task *task, const Step *step);
size_t task_step_count(const Task *task);

/* The pair. A broker is an index into it, or NO_BROKER. */

enum { NO_BROKER = PAIR_SIZE };

size_t active_broker(const PairState *state); /* if exactly one is active */

/* The same, or else the one that serves and cannot store. That is hung, but it has clients and
 * counts, and its memory may have the only copy of a message. */
size_t broker_with_clients(const PairState *state);

size_t task_broker_named(Task *task, const char *name); /* sets the error if there is none */
const char *task_broker_name(const Task *task, size_t broker);

/* These are as of the latest look, and last until the next. */
const Broker *task_broker(const Task *task, size_t broker);
const HoldMarker *task_hold(const Task *task, size_t broker); /* or NULL */
/* If the host is not seen over SSH, the first is NULL and the second all zeros. */
const ProcessTable *task_host(const Task *task, size_t broker);
const Installation *task_installation(const Task *task, size_t broker);

bool task_require_host(Task *task, size_t broker); /* if not, it sets the error */

/* The store's folder on that host, or NULL. It lasts as long as the task. */
const char *task_store_path(Task *task, size_t broker);

/* Telling. Labels are a word or two in lower case, or "" to go on under the last. Texts may have
 * several lines, and are cleaned before they are shown. */

void plan_note(Task *task, Tone tone, const char *label, const char *format, ...) PRINTF_LIKE(4, 5);
void plan_step(Task *task, Step step);

/* Under the running step: how far it is, which replaces the last word of that, and is cheap enough
 * to call for each message. `total` may be UNKNOWN; `unit` is a constant such as "messages". */
void step_progress(Task *task, Number done, Number total, const char *unit);
/* What it is waiting for or busy with. It replaces the last. */
void step_status(Task *task, const char *format, ...) PRINTF_LIKE(2, 3);
/* What it found or did. These stay. */
void step_note(Task *task, Tone tone, const char *format, ...) PRINTF_LIKE(3, 4);

void report_note(Task *task, Tone tone, const char *label, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Asking. Each names the option that answers it beforehand, and on false or NULL sets the error. */

/* A second confirmation: the flag `option`, or else `word` typed. `risk` is one sentence on what
 * is at stake. From `plan` it is put off until the first word has been given, and gives true. */
bool task_confirm(Task *task, const char *option, const char *word, const char *risk);

/* One of `choices`: the value of `option`, else the operator's answer. `default_choice` is taken on
 * Enter, in a dry run, and if the word was given beforehand; if it is NULL there has to be an
 * answer. */
const char *task_choose(Task *task, const char *option, const char *question, Strings choices,
                        const char *default_choice);

bool task_confirm_plan(Task *task);
Millis task_host_limit(const Task *task, size_t broker, Millis usual);
bool task_wait_at_most(Task *task, bool (*condition)(Task *task, void *argument), void *argument,
                       Millis limit);

#endif
