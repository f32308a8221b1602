/* A queue that has outgrown its cache rests just under the mark at which its broker pages in no
 * more, so a browse would run on from memory into the journals. Ballast holds it over that mark: a
 * non-persistent message in a transaction that is never committed, which no consumer can see. */
#ifndef AMQTOP_ACTIONS_SALVAGE_BALLAST_H
#define AMQTOP_ACTIONS_SALVAGE_BALLAST_H

#include "probes/jolokia/queue_stats.h"
#include "probes/openwire/client.h"

/* A connection of its own, whose openwire_free() drops the ballast. NULL if the queue is in no such
 * state, or the broker refuses. Only a new gauge shows whether it has worked. */
OpenWire *ballast_load(const OpenWireTarget *target, const char *queue,
                       const QueueStats *queue_stats, Deadline deadline);

#endif
