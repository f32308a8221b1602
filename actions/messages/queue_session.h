/* One queue, as both of amqtop's connections show it: OpenWire moves its messages, and Jolokia
 * counts them. Nothing in this module changes the queue.
 *
 * An action covers only the messages that were in the queue at its cutoff, which is usually the
 * moment of the confirmation. Those messages are called old here, and later ones are arrivals. */
#ifndef AMQTOP_ACTIONS_MESSAGES_QUEUE_SESSION_H
#define AMQTOP_ACTIONS_MESSAGES_QUEUE_SESSION_H

#include "actions/common/mbeans.h"
#include "probes/openwire/client.h"

#define REMOVE_MATCHING "removeMatchingMessages(java.lang.String,int)"

/* amqtop causes no more paging once the broker uses this share of its memory limit. At 100%, the
 * broker blocks every producer. */
enum { PAGING_STOP_PERCENT = 80 };

typedef struct {
    Task *task;
    JmxQueue queue;
    OpenWire *client;
    const char *wildcard_filter; /* see queue_wildcard_filter() */
    const char *bridge;          /* see broker_bridge() */
    Tristate may_fill; /* whether Jolokia's policy allows paging_fill(); unknown until tried */
    QueueStats stats;  /* as of the last queue_session_refresh() */
    /* The queue's EnqueueCount shortly before the cutoff, and shortly after it. */
    Number enqueued_before, enqueued_after;
} QueueSession;

/* Reads `stats` again. The next four functions compute from `stats`, and do no I/O. */
bool queue_session_refresh(QueueSession *session);

/* Returns how many messages have arrived since EnqueueCount was `enqueued`, or 0 if unknown. */
Number queue_session_arrivals(const QueueSession *session, Number enqueued);

/* Returns an upper bound on the messages that the broker has not paged in, or UNKNOWN. */
Number queue_session_unpaged(const QueueSession *session);

/* Returns how many old messages the broker has not paged in, or UNKNOWN. The first function assumes
 * that the queue pages in the order of arrival. The second gives an upper bound for any order. */
Number queue_session_unpaged_old(const QueueSession *session);
Number queue_session_max_unpaged_old(const QueueSession *session);

enum { BROWSE_WINDOW = 200 }; /* the largest prefetch of a browse, in messages */
typedef bool BrowseVisitor(void *context, JmsMessage *message);

/* Visits the unexpired matches that are paged in, including those in flight, until `visit` returns
 * false or the browse reaches maxBrowsePageSize. Each browse makes the broker page in one more page
 * first. If `visit` stops after `max_count` messages, and that is within BROWSE_WINDOW, the broker
 * sends no other message. */
bool queue_session_browse(QueueSession *session, const char *selector, Number max_count,
                          BrowseVisitor *visit, void *context);

/* Counts up to `max_count` matches with such a browse. */
bool queue_session_count(QueueSession *session, const char *selector, Number max_count,
                         Number *count);

/* Converts a time on amqtop's clock to the broker's clock. The result is UNKNOWN if the broker has
 * no message on which to stamp its time. */
bool queue_session_read_clock(QueueSession *session, WallTime local_time, WallTime *broker_time);

#endif
