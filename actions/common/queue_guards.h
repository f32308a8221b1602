/* The guards of an action whose operands are queues of the active broker. */
#ifndef AMQTOP_ACTIONS_QUEUE_GUARDS_H
#define AMQTOP_ACTIONS_QUEUE_GUARDS_H

#include "actions/engine/task.h"

extern const Guard GUARD_REAL_NAME;  /* "real-name": each has an MBean, and that is its own */
extern const Guard GUARD_PLAIN_NAME; /* "plain-name": to a client, no name is a list or a pattern */
extern const Guard GUARD_NOT_GROWN;  /* "grown": none has grown well past the plan */

/* The test of that guard, for any count of messages. If false it sets the task's error. */
bool queue_has_not_grown(Task *task, const char *name, Number planned, Number now);

/* A consumer or browser of `w.one` is also given the messages of a real queue named `w.*` or `>`.
 * This is a selector that keeps them out, or NULL if `lists` has no such queue. */
const char *queue_wildcard_filter(Arena *arena, const Inventory *lists, const char *name);

#endif
