/* `purge --no-backup`: calls purge() on the queue's MBean. Unlike a consumer, that reaches no other
 * queue even if the name contains a wildcard or a comma. */
#ifndef AMQTOP_ACTIONS_MESSAGES_PURGE_JMX_H
#define AMQTOP_ACTIONS_MESSAGES_PURGE_JMX_H

#include "actions/common/mbeans.h"

typedef struct {
    JmxQueue queue;
    bool first;             /* no other queue is purged before this one */
    Number before, removed; /* messages, or UNKNOWN */
} JmxPurge;

typedef ARRAY(JmxPurge) JmxPurges;

/* Adds a step for each operand. */
bool purge_jmx_plan(Task *task, const JmxBroker *broker, JmxPurges *purges);
void purge_jmx_report(Task *task, const JmxPurges *purges);

#endif
