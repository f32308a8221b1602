/* Estimates how long clients will have no broker, from the settings, the logs and the store. */
#ifndef AMQTOP_ACTIONS_BROKERS_OUTAGE_H
#define AMQTOP_ACTIONS_BROKERS_OUTAGE_H

#include "actions/engine/task.h"

/* How long the broker's latest start took once it had the lock, by its log; or UNKNOWN. */
Millis outage_opening_time(const Task *task, size_t broker);

/* Each of these calls plan_outage(). */

/* The active broker is stopped, and `standby` takes over. */
void outage_plan_takeover(Task *task, size_t standby);

typedef struct {
    Number bytes, messages; /* that the broker replays as it starts; 0 if it has its index */
    Millis work;            /* amqtop's own, while both brokers are down */
} Restart;

/* Both brokers are stopped, and `broker` is started. */
void outage_plan_restart(Task *task, size_t broker, Restart restart);

/* The action stops no broker that has clients, and starts none. */
void outage_plan_unchanged(Task *task);

#endif
