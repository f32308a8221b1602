/* The canary proves that a broker works: it sends one persistent message over OpenWire, and
 * receives it again. It is both the action `canary` and a step for other actions. */
#ifndef AMQTOP_ACTIONS_CANARY_H
#define AMQTOP_ACTIONS_CANARY_H

#include "actions/engine/guards.h"

/* Refreshes the pair, runs the test, and notes the latency and the store. It adds `canary` to the
 * task's JSON, so a task may call it only once. NO_BROKER stands for the active broker. If the
 * broker would copy the message to other queues, this notes that, sends nothing and succeeds. */
bool canary_run(Task *task, size_t broker);

/* For `plan`: the same as a step, with the id "canary". */
Step canary_step(Task *task, size_t broker);

#endif
