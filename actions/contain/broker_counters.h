/* A broker's own counts of messages at one moment. When a split-brain has overwritten records, they
 * are the only evidence of how many messages there were. */
#ifndef AMQTOP_ACTIONS_CONTAIN_BROKER_COUNTERS_H
#define AMQTOP_ACTIONS_CONTAIN_BROKER_COUNTERS_H

#include "probes/base/json.h"
#include "probes/base/json_out.h"
#include "probes/model/mbeans.h"

/* The counts begin at 0 each time the broker opens the store. A Number that the broker did not give
 * is UNKNOWN. */
typedef struct {
    DestinationKind kind;
    const char *name;
    Number enqueued, dequeued, expired, in_flight;
    Number depth; /* UNKNOWN for a topic */
} DestinationCounters;

typedef struct {
    const char *topic, *client_id, *name;
    Number enqueued, dequeued, dispatched, in_flight;
    Number pending; /* its backlog, without those in flight */
    Tristate online;
} DurableCounters;

typedef struct {
    WallTime read_at;      /* by this machine's clock; UNKNOWN if they were not read */
    WallTime opened_at;    /* when this start of the broker opened the store; or UNKNOWN */
    const char *broker_id; /* new at each start, also within one JVM; may be NULL */
    Number connections;
    bool connectors_stopped; /* before the reading, so no client sent or consumed after it */
    ARRAY(DestinationCounters) destinations; /* without the advisory topics */
    ARRAY(DurableCounters) durables;
    bool has_durables; /* false: they could not be listed */
} BrokerCounters;

/* Copies them into the arena. `inventory` may be NULL; then, or if it lacks the destinations,
 * `read_at` is UNKNOWN. The caller adds what an inventory does not tell. */
BrokerCounters broker_counters_of(Arena *arena, const Inventory *inventory, WallTime read_at);

/* The stored form. Reading NULL gives counters that were not read. */
void broker_counters_put(JsonOut *out, const char *key, const BrokerCounters *counters);
BrokerCounters broker_counters_read(Arena *arena, const cJSON *json);

#endif
