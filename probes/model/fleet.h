/* Several pairs at about one instant. A shared value. */
#ifndef AMQTOP_MODEL_FLEET_H
#define AMQTOP_MODEL_FLEET_H

#include "probes/model/snapshot.h"

typedef struct {
    ARRAY(const Snapshot *) pairs;
} Fleet;

/* While it is being built. Adding takes over the reference; sorting puts the worst first. */
void fleet_add(Fleet *fleet, const Snapshot *snapshot);
void fleet_sort(Fleet *fleet);

/* The larger, the sooner somebody should look: by the verdict, then by the worst finding. */
int fleet_urgency(const Snapshot *snapshot);

/* The worst of the pairs' exit codes: critical, then unseen, then warning. */
int fleet_exit_code(const Fleet *fleet, int (*code_of)(const Snapshot *snapshot));

#endif
