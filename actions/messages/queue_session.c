#include "actions/messages/queue_session.h"

#include <sys/param.h>

#include "actions/common/connector.h"
#include "probes/messages/selector.h"
#include "probes/messages/selector_match.h"

bool queue_session_refresh(QueueSession *session)
{
    /* A 403 for the cursor is final, so amqtop does not ask again. */
    bool denied = session->stats.cursor_denied;
    if (!mbeans_queue_stats(session->task, &session->queue,
                            denied ? QUEUE_STATS_BASIC : QUEUE_STATS_CURSOR, &session->stats))
        return false;
    session->stats.cursor_denied |= denied;
    return true;
}

Number queue_session_arrivals(const QueueSession *session, Number enqueued)
{
    return known(enqueued) && session->stats.enqueued > enqueued
               ? session->stats.enqueued - enqueued
               : 0;
}

Number queue_session_unpaged(const QueueSession *session)
{
    const QueueStats *stats = &session->stats;
    if (known(stats->unpaged))
        return stats->unpaged;
    return stats->in_flight > 0 ? number_add(stats->depth, -stats->in_flight) : stats->depth;
}

static Number less_arrivals(const QueueSession *session, Number enqueued, Number count)
{
    Number arrivals = queue_session_arrivals(session, enqueued);
    return !known(count) ? UNKNOWN : count > arrivals ? count - arrivals : 0;
}

Number queue_session_unpaged_old(const QueueSession *session)
{
    return less_arrivals(session, session->enqueued_after, queue_session_unpaged(session));
}

/* Arrivals can be paged in ahead of old messages in two ways. On a prioritized queue, a burst of
 * urgent messages can take every page. On any queue, the cursors for persistent and non-persistent
 * messages take turns, which no attribute reveals; but that matters only if paging has stopped for
 * lack of memory. */
Number queue_session_max_unpaged_old(const QueueSession *session)
{
    const QueueStats *stats = &session->stats;
    Number in_order = queue_session_unpaged_old(session);
    if ((stats->cursor_has_space != NO && stats->prioritized != YES) || stats->unpaged <= 0 ||
        !queue_session_arrivals(session, session->enqueued_after))
        return in_order;
    Number old = less_arrivals(session, session->enqueued_before, stats->depth);
    return old > in_order ? MIN(old, stats->unpaged) : in_order;
}

/* If a browser's selector throws an exception, the broker sends the browser nothing until something
 * wakes the queue. The check for expired messages does so every 30 s, so with a longer timeout the
 * browse would crawl on for hours. */
enum { THROWING_SELECTOR_TIMEOUT = 10 * SECOND };

static bool visit_all(QueueSession *session, bool may_throw, BrowseVisitor *visit, void *context)
{
    Task *task = session->task;
    Millis limit = may_throw ? THROWING_SELECTOR_TIMEOUT : CONNECTOR_LIMIT;
    for (JmsMessage message;;) {
        ReceiveResult result =
            openwire_receive(session->client, &message, task_deadline(task, limit), &task->error);
        if (result == RECEIVE_TIMEOUT)
            return FAIL(&task->error, ERROR_TIMEOUT,
                        "%s stopped answering a browse of %.200s; see its log%s",
                        session->queue.broker->name, session->queue.name,
                        may_throw ? ". This happens if a selector calculates with a property that "
                                    "is not a number, or compares a double with a float. Compare "
                                    "each property with a constant instead, as in price > 1.5"
                                  : "");
        if (result != RECEIVE_MESSAGE)
            return result == RECEIVE_END;
        if (!jms_has_expired(&message, message.broker_out) && !visit(context, &message))
            return true;
    }
}

bool queue_session_browse(QueueSession *session, const char *selector, Number max_count,
                          BrowseVisitor *visit, void *context)
{
    Task *task = session->task;
    Arena *scratch = arena_new();
    bool may_throw = selector && selector_may_throw(scratch, selector);
    bool browsed =
        openwire_browse_with_prefetch(session->client, session->queue.name,
                                      selector_and(scratch, selector, session->wildcard_filter),
                                      (int)MIN(max_count, BROWSE_WINDOW),
                                      task_timeout(task, CONNECTOR_LIMIT), &task->error) &&
        visit_all(session, may_throw, visit, context) &&
        openwire_stop_consumer(session->client, task_timeout(task, CONNECTOR_LIMIT), &task->error);
    arena_free(scratch);
    return browsed;
}

static bool count_down(void *left, JmsMessage *message)
{
    (void)message;
    return --*(Number *)left > 0;
}

bool queue_session_count(QueueSession *session, const char *selector, Number max_count,
                         Number *count)
{
    Number left = max_count;
    bool browsed = queue_session_browse(session, selector, max_count, count_down, &left);
    *count = max_count - left;
    return browsed;
}

typedef struct {
    WallTime stamped, received;
} ClockReading;

static bool read_stamp(void *reading, JmsMessage *message)
{
    *(ClockReading *)reading = (ClockReading){message->broker_out, clock_wall()};
    return false;
}

/* The broker stamps its time on every message that it dispatches. This reads the stamp of an
 * advisory, or else of the queue's first message. If the stamp lies within the round trip, the two
 * clocks are taken to agree. Otherwise the result is early by the message's time in transit, which
 * is the safe side for a cutoff. */
bool queue_session_read_clock(QueueSession *session, WallTime local_time, WallTime *broker_time)
{
    WallTime asked = clock_wall();
    ClockReading reading = {0};
    Task *task = session->task;
    if (!openwire_read_clock(session->client, &reading.stamped, task_timeout(task, CONNECTOR_LIMIT),
                             &task->error))
        return false;
    if (known(reading.stamped))
        reading.received = clock_wall();
    else if (!queue_session_browse(session, NULL, 1, read_stamp, &reading))
        return false;
    bool agree = asked <= reading.stamped && reading.stamped <= reading.received;
    *broker_time =
        !reading.received ? UNKNOWN : local_time + (agree ? 0 : reading.stamped - reading.received);
    return true;
}
