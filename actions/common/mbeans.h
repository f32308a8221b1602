/* A broker's MBeans, for an action. Whatever gives false or NULL sets the task's error, and results
 * last as long as the task. */
#ifndef AMQTOP_ACTIONS_MBEANS_H
#define AMQTOP_ACTIONS_MBEANS_H

#include "actions/engine/task.h"
#include "probes/jolokia/jolokia_write.h"
#include "probes/jolokia/queue_stats.h"

#define CREATE_DURABLE_SUBSCRIBER \
    "createDurableSubscriber(java.lang.String,java.lang.String,java.lang.String,java.lang.String)"

enum { MBEAN_LIMIT = 30 * SECOND }; /* for one reply, where nothing calls for another */

/* One start of one broker, as the latest look saw it. */
typedef struct {
    size_t index;
    const char *name;
    const BrokerStats *stats;
    const Inventory *inventory; /* NULL if its lists were not read */
    Jolokia *jolokia;
} JmxBroker;

JmxBroker *mbeans_open(Task *task, size_t broker);

/* The broker's lists by that look, or NULL; borrowed from it. */
const Inventory *mbeans_inventory(const PairState *state, size_t broker);

/* As jolokia_change(); cancelling does not cut the wait for its reply short. `result` may be NULL.
 * With `first`, a failure that changed nothing makes the outcome a refusal. */
bool mbeans_change(Task *task, const JmxBroker *broker, const JmxChange *change, bool first,
                   Millis limit, JmxResult *result);

typedef struct {
    const char *name;
    const JmxBroker *broker;
    const Destination *row; /* its figures are those of the broker's look */
} JmxQueue;

/* The row of the queue whose real name this is; else why JMX cannot reach it. */
const Destination *mbeans_find_queue(Task *task, const Inventory *lists, const char *name);

bool mbeans_open_queue(Task *task, const JmxBroker *broker, const char *name, JmxQueue *queue);
bool mbeans_queue_stats(Task *task, const JmxQueue *queue, QueueStatsScope depth,
                        QueueStats *stats);

void mbeans_plan_queue(Task *task, const JmxQueue *queue); /* says where it is, and how full */

/* From `report`: says a queue's depth before, and on whichever broker serves now, and puts the same
 * into the open JSON object. `verb` is what became of `count` messages. Either may be UNKNOWN. */
void mbeans_report_queue(Task *task, const char *queue, Number before, Number count,
                         const char *verb);

#endif
