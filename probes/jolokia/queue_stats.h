/* One queue's counters and its broker's memory and store usage, in one small request. */
#ifndef AMQTOP_JOLOKIA_QUEUE_STATS_H
#define AMQTOP_JOLOKIA_QUEUE_STATS_H

#include "probes/jolokia/jolokia.h"

/* A value that the broker did not report is UNKNOWN or TRI_UNKNOWN. So are the counters if its
 * statistics are off. */
typedef struct {
    Number depth, enqueued, dequeued, expired, in_flight;
    Number consumers;                                /* including browsers */
    Number stored_bytes, memory_bytes, memory_limit; /* bytes */
    Number largest_bytes; /* of the messages since the broker started, as its memory counts them */
    Number page_size;     /* messages that the broker pages in at a time */
    Tristate paused, flow_control, cache_enabled, prioritized;

    /* Set only with QUEUE_STATS_CURSOR. These are read before the counters. */
    Number unpaged;            /* messages that no consumer or browser can see yet */
    Tristate cursor_has_space; /* NO: nothing more is paged in until memory is freed */
    bool cursor_denied;        /* by the site's Jolokia policy */

    Number broker_memory_percent, broker_memory_limit, broker_store_percent;

    /* No MBean shows it, so the caller may set it; see browse_high_water(). */
    int high_water_percent;
} QueueStats;

/* Reading the cursor takes two JMX operations. They change nothing, but a site may audit or deny
 * them. */
typedef enum { QUEUE_STATS_BASIC, QUEUE_STATS_CURSOR } QueueStatsScope;

/* Fails if the MBean now belongs to another queue, or if the broker has restarted since `stats`. */
bool jolokia_read_queue_stats(Jolokia *jolokia, const BrokerStats *stats, const Destination *queue,
                              QueueStatsScope scope, QueueStats *queue_stats, Deadline deadline,
                              Error *error);

#endif
