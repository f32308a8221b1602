/* The `restore` commands that a report prints for a backup. Each runs as printed, and sends to
 * nobody who had not lost the messages. */
#ifndef AMQTOP_ACTIONS_UNDO_H
#define AMQTOP_ACTIONS_UNDO_H

#include "actions/common/mbeans.h"
#include "probes/openwire/jms.h"

/* `broker` is the one that the messages came from, and `queues` those that the file has any of. */
void undo_report_queues(Task *task, const JmxBroker *broker, const char *path, Strings queues);

void undo_report_subscription(Task *task, const JmxBroker *broker, const char *path,
                              const JmsSubscription *subscription, Number messages);

#endif
