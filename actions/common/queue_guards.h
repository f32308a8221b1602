/* Guards for an action whose operands are queues of the active broker. */
#ifndef AMQTOP_ACTIONS_QUEUE_GUARDS_H
#define AMQTOP_ACTIONS_QUEUE_GUARDS_H

#include "actions/engine/task.h"

/* "real-name": each queue has an MBean, and does not share that MBean's name with another queue. */
extern const Guard GUARD_REAL_NAME;
/* "plain-name": no name would be a list or a wildcard when a client uses it. */
extern const Guard GUARD_PLAIN_NAME;
/* "grown": no queue has grown much since the plan was made. */
extern const Guard GUARD_NOT_GROWN;

/* The test of the guard "grown", for any count of messages. False sets the task's error. */
bool queue_has_not_grown(Task *task, const char *name, Number planned, Number now);

/* A consumer or browser of `w.one` also gets the messages of a real queue named `w.*` or `>`.
 * Returns a selector that keeps those messages out, or NULL if the broker has no such queue. */
const char *queue_wildcard_filter(Arena *arena, const Inventory *inventory, const char *name);

#endif
