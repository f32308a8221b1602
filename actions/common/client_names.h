/* Names the clients that stand in an action's way. Each call reads them from the broker. If that
 * fails, the words are general, and the task's error is left alone. */
#ifndef AMQTOP_ACTIONS_CLIENT_NAMES_H
#define AMQTOP_ACTIONS_CLIENT_NAMES_H

#include "actions/common/mbeans.h"

/* "client a on 10.0.0.7 and client b on 10.0.0.8", or "its consumers". If some of the queue's
 * consumers hold messages and `holders` is set, only those are named. No amqtop is named. */
const char *name_consumers(Task *task, const JmxQueue *queue, bool holders);

/* "its subscriber, client a on 10.0.0.7", or "its subscriber". */
const char *name_subscriber(Task *task, const JmxBroker *broker, const Subscription *durable);

#endif
