/* Remembers which processes were the broker, also between runs: the kernel names its victim by pid.
 */
#ifndef AMQTOP_HOST_LINEAGE_H
#define AMQTOP_HOST_LINEAGE_H

#include "probes/model/host.h"

typedef struct {
    Number start_ticks; /* of the latest */
    Incarnation latest, before;
} Lineage;

Lineage lineage_load(const char *pair, const BrokerConfig *broker);

/* The start that was noted for this process, by the host's clock as it was then; or UNKNOWN. */
WallTime lineage_start_of(const Lineage *lineage, const Process *process);

/* Notes the table's own process, and sets its `former`. */
void lineage_follow(Lineage *lineage, const char *pair, const BrokerConfig *broker,
                    ProcessTable *table);

#endif
