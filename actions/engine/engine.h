/* Runs one request on a thread of its own, in the sequence that action.h describes. A single other
 * thread calls these functions. Only engine_wait() and engine_free() block. */
#ifndef AMQTOP_ACTIONS_ENGINE_H
#define AMQTOP_ACTIONS_ENGINE_H

#include "actions/engine/action_status.h"
#include "probes/watch/watch.h"

typedef struct Engine Engine;

/* Copies `request`, and borrows `pair`, which is NULL if an option replaces the pair. Does no I/O.
 * If the request is invalid or not allowed, the engine has already ended when this returns. */
Engine *engine_new(const PairConfig *pair, const Request *request);

/* Does nothing if the engine has ended. Borrows `watch`, which is NULL if there is no pair, and
 * signals `changed` at each change of the status. */
void engine_start(Engine *engine, Watch *watch, Wakeup changed);

/* Never returns NULL. The caller passes the result to shared_release(). */
const ActionStatus *engine_status(Engine *engine);

/* Copies `answer`; NULL declines. Does nothing unless the task is still waiting on `prompt`. */
void engine_answer(Engine *engine, const Prompt *prompt, const char *answer);

/* The task ends as soon as that is safe, and reports what state the pair is in. */
void engine_cancel(Engine *engine);

void engine_wait(Engine *engine);

/* Cancels the task and waits for it. Call this before the watch stops. Accepts NULL. */
void engine_free(Engine *engine);

/* The task of an engine that will never be started, for trying guards on the caller's thread. */
Task *engine_task(Engine *engine);

#endif
