/* A broker's own message counts at one moment. When a split-brain has overwritten records, these
 * counts are the only evidence of how many messages there were. */
#ifndef AMQTOP_ACTIONS_CONTAIN_BROKER_COUNTERS_H
#define AMQTOP_ACTIONS_CONTAIN_BROKER_COUNTERS_H

#include "probes/base/json.h"
#include "probes/base/json_out.h"
#include "probes/model/mbeans.h"

/* The counts start at 0 at each opening of the store. An unreported count is UNKNOWN. */
typedef struct {
    DestinationKind kind;
    const char *name;
    Number enqueued, dequeued, expired, in_flight;
    Number depth; /* UNKNOWN for a topic */
} DestinationCounters;

typedef struct {
    const char *topic, *client_id, *name;
    Number enqueued, dequeued, dispatched, in_flight;
    Number pending; /* the backlog, without the messages in flight */
    Tristate online;
} DurableCounters;

typedef struct {
    WallTime read_at;      /* on this machine's clock; UNKNOWN if the counters were not read */
    WallTime opened_at;    /* when this start of the broker opened the store, or UNKNOWN */
    const char *broker_id; /* new at each start, even within one JVM; may be NULL */
    Number connections;
    bool connectors_stopped; /* before the reading, so no client sent or consumed after it */
    ARRAY(DestinationCounters) destinations; /* without the advisory topics */
    ARRAY(DurableCounters) durables;
    bool has_durables; /* false if the subscriptions could not be listed */
} BrokerCounters;

/* Copies the counters into the arena. If `inventory` is NULL or has no destinations, `read_at` is
 * UNKNOWN. The caller sets `opened_at`, `connections` and `connectors_stopped`. */
BrokerCounters broker_counters_of(Arena *arena, const Inventory *inventory, WallTime read_at);

/* Convert to and from the stored form. If `json` is NULL, the counters count as not read. Their
 * strings are borrowed from `json`. */
void broker_counters_put(JsonOut *out, const char *key, const BrokerCounters *counters);
BrokerCounters broker_counters_read(Arena *arena, const cJSON *json);

#endif
