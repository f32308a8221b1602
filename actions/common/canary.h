/* The proof that a broker serves: a persistent message, sent and received on its transport port. */
#ifndef AMQTOP_ACTIONS_CANARY_H
#define AMQTOP_ACTIONS_CANARY_H

#include "actions/engine/guards.h"

/* It takes a look of its own, says the latency and the store, and puts `canary` into the task's
 * JSON, so a task runs it once. NO_BROKER stands for whichever is active by then.
 * If the broker would copy it to other queues, it sends nothing, says so, and gives true. */
bool canary_run(Task *task, size_t broker);

/* From `plan`: the same as a step, with the id "canary". */
Step canary_step(Task *task, size_t broker);

#endif
