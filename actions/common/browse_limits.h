/* What a browse does to a broker, and what it proves, judged from gauges read with
 * QUEUE_STATS_CURSOR.
 *
 * A broker pages a queue in for a browser as fast as it can, however slowly the browser reads, and
 * keeps it in memory afterwards. So a browse has to be judged before it begins. */
#ifndef AMQTOP_ACTIONS_COMMON_BROWSE_LIMITS_H
#define AMQTOP_ACTIONS_COMMON_BROWSE_LIMITS_H

#include "probes/jolokia/queue_stats.h"
#include "probes/model/installation.h"
#include "probes/openwire/jms.h"

enum {
    BROWSE_DEFAULT_PAGE = 200,      /* messages that a queue pages in at a time */
    BROWSE_DEFAULT_CAP = 400,       /* under any <policyEntry> that sets no maxBrowsePageSize */
    BROWSE_HIGH_WATER_PERCENT = 70, /* of a queue's limit: from there on it begins no new page */
    BROWSE_MESSAGE_OVERHEAD = 1024, /* bytes that a broker adds for each message in memory */
    BROWSE_NOTICEABLE_PERCENT = 1,  /* of the broker's limit */
};

/* Whether it would read no journal. On a contested store, one overwritten record stops it. */
bool browse_stays_in_memory(const QueueStats *stats);

/* How it would bring producers near to being blocked, as a clause; or NULL. */
const char *browse_overload(Arena *arena, const QueueStats *stats);

/* Under persistJMSRedelivered a broker stores what it gives a browser as redelivered. It is true
 * too if the configuration was not read. */
bool browse_may_mark_redelivered(const BrokerXml *xml);

/* Whether it would leave a noticeable amount in the broker's memory, or may. */
bool browse_loads_broker(const QueueStats *stats);

typedef struct {
    QueueStats before, after;
    Number count;  /* of distinct messages given */
    bool past_cap; /* no cap can have cut it short */
} BrowseOutcome;

/* Why something that was pending throughout may have been missed; or NULL. */
const char *browse_shortfall(Arena *arena, const BrowseOutcome *browsed);

/* Addressed to the queue that holds it: a virtual topic may leave its own name on its copies. */
JmsMessage browse_readdress(const JmsMessage *message, const char *queue);

#endif
