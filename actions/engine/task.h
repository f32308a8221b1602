/* One run of an action, as the action's own code sees it: polling the pair, adding to the plan and
 * the report, and asking the operator. Only the task's own thread may call these functions. */
#ifndef AMQTOP_ACTIONS_TASK_H
#define AMQTOP_ACTIONS_TASK_H

#include "actions/engine/request.h"
#include "probes/base/json_out.h"
#include "probes/watch/refresh.h"

struct Task {
    Arena *arena; /* lasts as long as the task, so do not allocate from it in a long loop */
    const Request *request;
    void *state;     /* private to the action */
    void *procedure; /* private to the action's ResumeOps */
    void *logins;    /* private to common/connector.c */

    /* These are NULL or empty if an option replaces the pair. */
    const PairConfig *pair;
    Watch *watch;             /* Use only its thread-safe functions. */
    const BrokerLinks *links; /* one for each broker */
    PairState planned;        /* the state that the plan was made on */
    PairState now;            /* the latest state; valid until the next refresh */

    const Wakeup *cancel; /* signalled if the operator cancels; NULL during `report` */
    /* The text that confirms the plan, or NULL if none is needed. `plan` may change it. */
    const char *confirmation;
    WallTime confirmed_at; /* 0 until the operator has confirmed the plan */

    Error error;          /* ERROR_UNCERTAIN from a step makes the outcome "unknown". */
    bool changed_nothing; /* A failing step sets this to make the outcome "refused". */
    JsonOut json;         /* an open object, whose members go to `--json` and the audit log */

    struct RunState *run;
};

/* Sets the task's error and is false, for `return TASK_FAIL(task, "...")`. To add to an error that
 * is already set, use error_wrap(&task->error, ...), which keeps its kind and so the exit code. */
#define TASK_FAIL(task, ...) FAIL(&(task)->error, ERROR_FAILED, __VA_ARGS__)

/* Polling and waiting */

/* Replaces `now` with data that is newer than this call. Returns false only if cancelled. */
bool task_refresh(Task *task, RefreshScope scope);

/* Polls the brokers' roles until `condition` is true. Otherwise the error is ERROR_CANCELLED, or
 * ERROR_TIMEOUT with a generic text that the caller should replace. */
bool task_wait_until(Task *task, bool (*condition)(Task *task, void *argument), void *argument,
                     Millis limit);

/* The same, but a timeout is not a failure. Clears the task's error unless it returns false. */
bool task_wait_at_most(Task *task, bool (*condition)(Task *task, void *argument), void *argument,
                       Millis limit);

/* Returns `limit`, stretched if the broker's host responds slowly. */
Millis task_host_limit(const Task *task, size_t broker, Millis limit);

/* The time limit for a request to a broker or a host: `usual`, stretched by the slower host. */
Millis task_limit(const Task *task, Millis usual);
Deadline task_timeout(const Task *task, Millis usual); /* task_deadline() for that limit */

Deadline task_deadline(const Task *task, Millis limit); /* Cancelling cuts the deadline short. */
bool task_is_cancelled(Task *task);                     /* If so, sets the task's error. */

/* The task itself */

/* Has `release(resource)` called when the task ends, in reverse order. Returns `resource`. */
void *task_defer(Task *task, void (*release)(void *resource), void *resource);

/* Takes over a reference to a shared value, and releases it when the task ends. Returns `value`. */
const void *task_adopt(Task *task, const void *value);

/* Clears the task's error, so that the action can go on. Returns the error's text. */
const char *task_take_error(Task *task);

/* Whether the pair's `allow` setting has `name`, such as "no-backup". If not, sets the error. */
bool task_allows(Task *task, const char *name);

/* For `parse`. Reads an option in whole seconds, from `least` to `most`, into `*limit`. If the
 * option is absent, `*limit` is left as it is. */
bool task_parse_seconds(Task *task, const char *option, int least, int most, Millis *limit);

const char *task_messages(const Task *task, Number count); /* "1,200 messages" */
const char *task_count(const Task *task, Number count);    /* "1,200", or "?" for UNKNOWN */
const char *task_operator(Task *task);                     /* USER@HOST of this process */

/* Counts from 1. `step` must be the pointer that the engine passed to a ResumeOps function. */
size_t task_step_number(const Task *task, const Step *step);
size_t task_step_count(const Task *task);
bool task_succeeded(const Task *task); /* for `report`: whether every step is done */

/* The pair. A broker is named by its index in the pair. */

size_t active_broker(const PairState *state); /* NO_BROKER unless exactly one broker is active */

/* The active broker, or else the one broker that accepts clients while its store hangs. That broker
 * still has counters, and its memory may have the only copy of a message. */
size_t broker_with_clients(const PairState *state);

size_t task_broker_named(Task *task, const char *name); /* NO_BROKER sets the task's error. */
const char *task_broker_name(const Task *task, size_t broker);

/* These results are borrowed from `task->now`, and so are valid until the next refresh. If the host
 * is unreachable, task_host() returns NULL and task_installation() a zeroed value. */
const Broker *task_broker(const Task *task, size_t broker);
const HoldMarker *task_hold(const Task *task, size_t broker); /* NULL unless the broker is held */
const ProcessTable *task_host(const Task *task, size_t broker);
const Installation *task_installation(const Task *task, size_t broker);

/* Whether task_host() has the host. If not, sets the task's error. */
bool task_require_host(Task *task, size_t broker);

/* Whether the host is a container that is proved not to be running. */
bool task_host_is_gone(const Task *task, size_t broker);

/* Whether the host is reachable or gone, so that amqtop knows what runs there. */
bool task_host_is_known(const Task *task, size_t broker);

/* The store directory on the broker's host, in the task's arena; or NULL. */
const char *task_store_path(Task *task, size_t broker);

/* The plan and the report. A label is one or two words in lower case, or "" to continue under the
 * previous label. Scripts select lines by label, so never change one. Texts may have several lines,
 * and may quote a broker: control characters are escaped before display. */

/* Every plan must state its effect, its risk and its outage, which are shown first and share about
 * twelve lines of 66 columns. So each is a short sentence that stands alone, starts with a capital,
 * has no full stop, and has no selectors, paths or commands: those go to plan_note() or a step. */

/* What will be different afterwards: "Removes 3 of the 1,200 messages in orders". */
void plan_effect(Task *task, const char *format, ...) PRINTF_LIKE(2, 3);

/* What may be lost, doubled or left unsafe; or, in TONE_PLAIN, why nothing can be. A plan may have
 * several, and the worst are shown first. `label` names the kind of risk in the JSON. */
void plan_risk(Task *task, Tone tone, const char *label, const char *format, ...) PRINTF_LIKE(4, 5);

/* Who goes without service, and the evidence for `length`. The engine starts the line with "None",
 * "About 40s" or "Length unknown", for a `length` of 0, an estimate or UNKNOWN, and a colon. So
 * this text starts in lower case: "producers and consumers carry on". */
void plan_outage(Task *task, Millis length, const char *format, ...) PRINTF_LIKE(3, 4);

/* Completes the prompt "Type WORD to ...", as in "stop mq-a and keep mq-b". A plan that has a
 * confirmation must call this. */
void plan_confirmation(Task *task, const char *format, ...) PRINTF_LIKE(2, 3);

/* What the run achieved, in one sentence: "Removed 3 messages from orders; 1,197 remain". A report
 * must have it if every step succeeded. After a failure it is optional, and follows the error. */
void report_result(Task *task, Tone tone, const char *format, ...) PRINTF_LIKE(3, 4);

/* Recommends the next step, and says why: "To undo this, restore the backup". Returns a request for
 * `action`, to which the caller adds operands and options, in the task's arena. One key plans it in
 * the console, and the command line prints it. `action` is NULL, and so is the result, for a step
 * outside amqtop. Only the first call counts. With none, the report says that nothing is left. */
Request *report_next(Task *task, const Action *action, const char *format, ...) PRINTF_LIKE(3, 4);

/* The details, which follow those. */
void plan_note(Task *task, Tone tone, const char *label, const char *format, ...) PRINTF_LIKE(4, 5);
void plan_step(Task *task, Step step); /* Copies the step's strings. */
void report_note(Task *task, Tone tone, const char *label, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* plan_note() or report_note(), for code that serves both. */
typedef void NoteFunction(Task *task, Tone tone, const char *label, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Ends a list of `count` lines that shows at most `shown`, by saying how many were left out. */
void note_left_out(Task *task, NoteFunction *note, Tone tone, size_t count, size_t shown);

/* Shows how far the running step is. It is cheap enough to call for every message. `total` may be
 * UNKNOWN, and `unit` must be a string constant such as "messages". */
void step_progress(Task *task, Number done, Number total, const char *unit);

/* Shows what the running step is doing or waiting for, in place of the previous status. */
void step_status(Task *task, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds a permanent note under the running step. Outside a step, the note goes to the plan or to the
 * report, so that code can be shared between the three. */
void step_note(Task *task, Tone tone, const char *format, ...) PRINTF_LIKE(3, 4);

/* Says that the running step has not achieved or verified what it is for, although the action goes
 * on. The step then gets no tick. A note in TONE_CRITICAL implies this. */
void step_fell_short(Task *task);

/* Questions to the operator. Each question has an option that answers it in advance. A result of
 * false or NULL sets the task's error. */

/* Requires a second confirmation: the flag `option`, or else `confirmation` typed at a prompt.
 * `does` is as for plan_confirmation(), and `risk` is one sentence on what is at stake. When called
 * from `plan`, this adds the risk to the plan and returns true, and the question is asked after the
 * plan has been confirmed. */
bool task_confirm(Task *task, const char *option, const char *confirmation, const char *does,
                  const char *risk);

/* Returns one of `choices`: the value of `option`, or else the operator's answer. `default_choice`
 * is taken on Enter, in a dry run, and with --confirm. If it is NULL, an answer is required. */
const char *task_choose(Task *task, const char *option, const char *question, Strings choices,
                        const char *default_choice);

/* Has the operator edit the file. The request must be interactive. */
bool task_edit(Task *task, const char *path);

/* For the engine: gets the plan confirmed, and then any second confirmations. */
bool task_confirm_plan(Task *task);

#endif
