/* The commands that a report gives to undo an action. Each runs as it is printed. */
#ifndef AMQTOP_ACTIONS_MESSAGES_UNDO_H
#define AMQTOP_ACTIONS_MESSAGES_UNDO_H

#include "actions/common/mbeans.h"

/* Starts a request, to which the caller adds options in the task's arena. */
Request undo_request(Task *task, const char *action, const char *operand);

/* Reports the request under the label "to undo". The first one is also the report's next step, and
 * `how` completes its "To undo this, ...". `queues` are those that the request sends to. */
void undo_report(Task *task, const JmxBroker *broker, Request request, Strings queues,
                 const char *how);

#endif
