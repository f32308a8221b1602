/* Looks at one queue, and changes nothing. Whatever gives false sets the task's error. */
#ifndef AMQTOP_ACTIONS_MESSAGES_QUEUE_SESSION_H
#define AMQTOP_ACTIONS_MESSAGES_QUEUE_SESSION_H

#include "actions/common/mbeans.h"
#include "probes/openwire/client.h"

#define REMOVE_MATCHING "removeMatchingMessages(java.lang.String,int)"

enum { CROWDED_PERCENT = 80 }; /* of the broker's memory: at 100 it blocks every producer */

/* A queue by both routes: OpenWire moves its messages, and Jolokia counts them. */
typedef struct {
    Task *task;
    JmxQueue queue;
    OpenWire *client;
    const char *fence;  /* see queue_wildcard_filter() */
    const char *bridge; /* see broker_bridge() */
    Tristate may_fill;  /* the policy allows paging_fill(); UNSEEN until that has been tried */
    QueueStats stats;   /* the latest */
    /* Its count of enqueued messages shortly before and after the instant from which they are
     * newcomers. */
    Number early_mark, mark;
} QueueSession;

/* Reads the gauge again, and what follows goes by it. */
bool queue_session_refresh(QueueSession *session);
Number queue_session_arrivals(const QueueSession *session,
                              Number mark);                /* since then; 0 if not known */
Number queue_session_unpaged(const QueueSession *session); /* at most; or UNKNOWN */

/* How many messages from before the mark have yet to be paged in, if the queue keeps the order of
 * arrival; or UNKNOWN. */
Number queue_session_unpaged_old(const QueueSession *session);

/* The same, and at most, in whatever order it pages. */
Number queue_session_max_unpaged_old(const QueueSession *session);

/* Visits the live matches that are paged in, in flight or not, until `visit` gives false or a
 * policy's cap is reached. The broker first pages in one more page. If `visit` stops at `most`
 * messages, and that is within the window, the broker sends no others. */
enum { BROWSE_WINDOW = 200 };
typedef bool BrowseVisitor(void *context, JmsMessage *message);
bool queue_session_browse(QueueSession *session, const char *selector, Number most,
                          BrowseVisitor *visit, void *context);
bool queue_session_count(QueueSession *session, const char *selector, Number most, Number *count);

/* What the broker's clock read when ours read `ours`; UNKNOWN if it stamps no message. */
bool queue_session_read_clock(QueueSession *session, WallTime ours, WallTime *theirs);

#endif
