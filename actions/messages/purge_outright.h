/* `purge --no-backup`: the broker's own purge, through the queue's MBean. That reaches no other
 * queue, whatever the name holds. */
#ifndef AMQTOP_ACTIONS_PURGE_OUTRIGHT_H
#define AMQTOP_ACTIONS_PURGE_OUTRIGHT_H

#include "actions/common/mbeans.h"

typedef struct {
    JmxQueue queue;
    bool first;
    Number before, removed; /* or UNKNOWN */
} Outright;

typedef ARRAY(Outright) Outrights;

/* Adds a step for each operand. If false it sets the task's error. */
bool outright_plan(Task *task, const JmxBroker *broker, Outrights *purges);
void outright_report(Task *task, const Outrights *purges);

#endif
