/* The snapshots of several pairs, taken at about the same time. A shared value. */
#ifndef AMQTOP_MODEL_FLEET_H
#define AMQTOP_MODEL_FLEET_H

#include "probes/model/snapshot.h"

typedef struct {
    ARRAY(const Snapshot *) pairs;
} Fleet;

/* Use these only while the fleet is being built. fleet_add() takes over the caller's reference.
 * fleet_sort() puts the most urgent pair first. */
void fleet_add(Fleet *fleet, const Snapshot *snapshot);
void fleet_sort(Fleet *fleet);

/* A higher result is more urgent. The verdict counts most, then the worst finding. */
int fleet_urgency(const Snapshot *snapshot);

/* Returns the worst of the pairs' exit codes: critical, then unknown, then warning. */
int fleet_exit_code(const Fleet *fleet, int (*code_of)(const Snapshot *snapshot));

#endif
