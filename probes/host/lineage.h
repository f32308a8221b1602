/* Remembers which processes were the broker, also between runs: the kernel names its victim by pid.
 */
#ifndef AMQTOP_HOST_LINEAGE_H
#define AMQTOP_HOST_LINEAGE_H

#include "probes/model/host.h"

/* Zeroed to begin with. */
typedef struct {
    bool loaded;
    Number start_ticks; /* of the latest */
    Incarnation latest, before;
} Lineage;

/* Notes the table's own process, and sets its `former`. */
void lineage_follow(Lineage *lineage, const char *pair, const BrokerConfig *broker,
                    ProcessTable *table);

#endif
