/* One queue's figures and its broker's room, in one small request. */
#ifndef AMQTOP_JOLOKIA_QUEUE_STATS_H
#define AMQTOP_JOLOKIA_QUEUE_STATS_H

#include "probes/jolokia/jolokia.h"

/* What the broker did not give is UNKNOWN or UNSEEN, as are its counters if statistics are off. */
typedef struct {
    Number depth, enqueued, dequeued, expired, in_flight;
    Number consumers;                                /* browsers too */
    Number stored_bytes, memory_bytes, memory_limit; /* bytes */
    Number page_size;                                /* messages that it pages in at a time */
    Tristate paused, flow_control, cache_enabled, prioritized;

    /* Only with QUEUE_STATS_CURSOR. They are read before the counters. */
    Number unpaged;            /* messages that no consumer or browser can see yet */
    Tristate cursor_has_space; /* NO: it pages in no more until memory is freed */
    bool cursor_denied;        /* by the site's Jolokia policy */

    Number broker_memory_percent, broker_memory_limit, broker_store_percent;
} QueueStats;

/* The cursor takes two operations. They change nothing, but a site may log or deny them. */
typedef enum { QUEUE_STATS_BASIC, QUEUE_STATS_CURSOR } QueueStatsScope;

/* Fails unless the MBean is still that queue's, on the start of the broker that `stats` saw. */
bool jolokia_read_queue_stats(Jolokia *jolokia, const BrokerStats *stats, const Destination *queue,
                              QueueStatsScope depth, QueueStats *queue_stats, Deadline deadline,
                              Error *error);

#endif
