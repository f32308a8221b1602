/* The `restore` commands that a report prints for a backup. Each command runs as printed, and sends
 * messages only to destinations that lost them. */
#ifndef AMQTOP_ACTIONS_MESSAGES_UNDO_H
#define AMQTOP_ACTIONS_MESSAGES_UNDO_H

#include "actions/common/mbeans.h"
#include "probes/openwire/jms.h"

/* `broker` is where the messages came from, and `queues` are the queues that the file has messages
 * of. */
void undo_report_queues(Task *task, const JmxBroker *broker, const char *path, Strings queues);

void undo_report_subscription(Task *task, const JmxBroker *broker, const char *path,
                              const JmsSubscription *subscription, Number messages);

#endif
