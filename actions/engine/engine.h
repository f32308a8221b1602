/* Plans, guards, confirms, runs and audits one request, on a thread of its own. One other thread
 * calls these; only engine_wait() and engine_free() wait. */
#ifndef AMQTOP_ACTIONS_ENGINE_H
#define AMQTOP_ACTIONS_ENGINE_H

#include "actions/engine/action_status.h"
#include "probes/watch/watch.h"

typedef struct Engine Engine;

/* Does no I/O, yet may have ended already: the request is bad, or not allowed. Copies `request`,
 * and borrows `pair`, which is NULL if an option replaces it. */
Engine *engine_new(const PairConfig *pair, const Request *request);

/* Unless it has ended. Borrows `watch`, which is NULL with no pair; rings `news` at each change. */
void engine_start(Engine *engine, Watch *watch, Wakeup news);

const ActionStatus *engine_status(Engine *engine); /* never NULL; the caller releases it */

/* Copies `answer`; NULL declines. Does nothing unless `prompt` is still being asked. */
void engine_answer(Engine *engine, const Prompt *prompt, const char *answer);

/* The task ends as soon as that is safe, and says what state things are in. */
void engine_cancel(Engine *engine);

void engine_wait(Engine *engine); /* for its end */

/* Cancels, and waits for the end. Before the watch stops. Takes NULL. */
void engine_free(Engine *engine);

/* The task of an engine that will never be started, for trying guards on the caller's thread. */
Task *engine_task(Engine *engine);

#endif
