/* `purge --no-backup`: the broker's own purge, through the queue's MBean. That reaches no other
 * queue, whatever the name holds. */
#ifndef AMQTOP_ACTIONS_MESSAGES_PURGE_JMX_H
#define AMQTOP_ACTIONS_MESSAGES_PURGE_JMX_H

#include "actions/common/mbeans.h"

typedef struct {
    JmxQueue queue;
    bool first;
    Number before, removed; /* or UNKNOWN */
} JmxPurge;

typedef ARRAY(JmxPurge) JmxPurges;

/* Adds a step for each operand. If false it sets the task's error. */
bool purge_jmx_plan(Task *task, const JmxBroker *broker, JmxPurges *purges);
void purge_jmx_report(Task *task, const JmxPurges *purges);

#endif
