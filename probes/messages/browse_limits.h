/* Predicts what a browse does to a broker, and decides whether a browse was complete. The queue's
 * figures must have been read with QUEUE_STATS_CURSOR.
 *
 * A broker pages a queue in for a browser as fast as it can, however slowly the browser reads, and
 * keeps the messages in memory afterwards. So a browse cannot be stopped in time once it does harm,
 * and has to be assessed before it begins. */
#ifndef AMQTOP_MESSAGES_BROWSE_LIMITS_H
#define AMQTOP_MESSAGES_BROWSE_LIMITS_H

#include "probes/jolokia/queue_stats.h"
#include "probes/model/installation.h"
#include "probes/openwire/jms.h"

enum {
    BROWSE_DEFAULT_PAGE = 200,      /* messages that a queue pages in at a time */
    BROWSE_DEFAULT_CAP = 400,       /* under any <policyEntry> that sets no maxBrowsePageSize */
    BROWSE_MESSAGE_OVERHEAD = 1024, /* bytes that a broker adds for each message in memory */
    BROWSE_NOTICEABLE_PERCENT = 1,  /* of the broker's memory limit */
};

/* Puts the cursorMemoryHighWaterMark of the queue's <policyEntry> into `stats`. Returns false if
 * it is set, but not to a number that amqtop can read. */
bool browse_read_policy(const BrokerXml *xml, const char *queue, QueueStats *stats);

/* The percentage of its memory limit at which a queue stops caching and paging in. */
int browse_high_water(const QueueStats *stats);

/* Whether the broker would read no journal file for the browse. On a contested store that matters,
 * because reading one overwritten record stops the broker. */
bool browse_stays_in_memory(const QueueStats *stats);

/* A clause on how the browse would bring producers close to being blocked, or NULL. */
const char *browse_overload(Arena *arena, const QueueStats *stats);

/* With persistJMSRedelivered, a broker stores each browsed message as redelivered. This is also
 * true if the configuration could not be read. */
bool browse_may_mark_redelivered(const BrokerXml *xml);

/* Whether the browse may leave a noticeable amount in the broker's memory. */
bool browse_loads_broker(const QueueStats *stats);

typedef struct {
    QueueStats before, after;
    Number count;  /* distinct messages received */
    bool past_cap; /* maxBrowsePageSize cannot have cut the browse short. */
} BrowseOutcome;

/* Why the browse may have missed a message that was pending throughout, or NULL. */
const char *browse_shortfall(Arena *arena, const BrowseOutcome *browsed);

/* Returns a shallow copy of the message, addressed to the queue that holds it. A virtual topic may
 * leave its own name as the destination of its copies. */
JmsMessage browse_readdress(const JmsMessage *message, const char *queue);

#endif
