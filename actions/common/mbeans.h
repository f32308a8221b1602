/* A broker's MBeans, for an action. A function that returns false or NULL sets the task's error,
 * and results last as long as the task, unless a comment says otherwise. */
#ifndef AMQTOP_ACTIONS_MBEANS_H
#define AMQTOP_ACTIONS_MBEANS_H

#include "actions/engine/task.h"
#include "probes/jolokia/jolokia_write.h"
#include "probes/jolokia/queue_stats.h"

#define CREATE_DURABLE_SUBSCRIBER \
    "createDurableSubscriber(java.lang.String,java.lang.String,java.lang.String,java.lang.String)"

enum { MBEAN_LIMIT = 30 * SECOND }; /* the default timeout for one reply */

/* One start of one broker, as of the refresh before mbeans_open(). */
typedef struct {
    size_t index;
    const char *name;
    const BrokerStats *stats;
    const Inventory *inventory; /* NULL if it could not be read */
    Jolokia *jolokia;
} JmxBroker;

JmxBroker *mbeans_open(Task *task, size_t broker);

/* The broker's current inventory, borrowed from `state`; or NULL. Sets no error. */
const Inventory *mbeans_inventory(const PairState *state, size_t broker);

/* Calls jolokia_change(). Cancelling does not cut the wait for the reply short. `result` may be
 * NULL. If this is the task's `first` change, a failure that changed nothing is a refusal. */
bool mbeans_change(Task *task, const JmxBroker *broker, const JmxChange *change, bool first,
                   Millis limit, JmxResult *result);

typedef struct {
    const char *name;
    const JmxBroker *broker;
    const Destination *row; /* in the broker's inventory, so its figures are not updated */
} JmxQueue;

/* Finds the queue by its real name. Otherwise the error explains why JMX cannot reach it. */
const Destination *mbeans_find_queue(Task *task, const Inventory *inventory, const char *name);

bool mbeans_open_queue(Task *task, const JmxBroker *broker, const char *name, JmxQueue *queue);
bool mbeans_queue_stats(Task *task, const JmxQueue *queue, QueueStatsScope scope,
                        QueueStats *stats);

/* For `plan`. Notes the queue's broker, depth and consumers. */
void mbeans_plan_queue(Task *task, const JmxQueue *queue);

/* For `report`. Notes the queue's depth before the action and on the broker that is active now, and
 * adds both to the open JSON object. `verb` says what happened to `count` messages. `before` and
 * `count` may be UNKNOWN. */
void mbeans_report_queue(Task *task, const char *queue, Number before, Number count,
                         const char *verb);

#endif
