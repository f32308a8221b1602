#include "actions/messages/queue_session.h"

#include <sys/param.h>

#include "actions/common/connector.h"
#include "actions/common/selector.h"
#include "actions/common/selector_match.h"

bool queue_session_refresh(QueueSession *session)
{
    /* A denial is final, so it is asked for only once. */
    bool denied = session->stats.cursor_denied;
    if (!mbeans_queue_stats(session->task, &session->queue,
                            denied ? QUEUE_STATS_BASIC : QUEUE_STATS_CURSOR, &session->stats))
        return false;
    session->stats.cursor_denied |= denied;
    return true;
}

Number queue_session_arrivals(const QueueSession *session, Number mark)
{
    return known(mark) && session->stats.enqueued > mark ? session->stats.enqueued - mark : 0;
}

Number queue_session_unpaged(const QueueSession *session)
{
    const QueueStats *stats = &session->stats;
    if (known(stats->unpaged))
        return stats->unpaged;
    return stats->in_flight > 0 ? number_add(stats->depth, -stats->in_flight) : stats->depth;
}

static Number beyond_arrivals(const QueueSession *session, Number mark, Number count)
{
    Number arrivals = queue_session_arrivals(session, mark);
    return !known(count) ? UNKNOWN : count > arrivals ? count - arrivals : 0;
}

Number queue_session_unpaged_old(const QueueSession *session)
{
    return beyond_arrivals(session, session->mark, queue_session_unpaged(session));
}

/* Newcomers overtake by priority, and where persistent and other messages take turns, which no
 * figure of the broker's rules out. The second matters only if paging has stopped for want of
 * memory; the first also ends the paging, as a burst of urgent messages takes every page. */
Number queue_session_max_unpaged_old(const QueueSession *session)
{
    const QueueStats *stats = &session->stats;
    Number unseen = queue_session_unpaged_old(session);
    if ((stats->cursor_has_space != NO && stats->prioritized != YES) || stats->unpaged <= 0 ||
        !queue_session_arrivals(session, session->mark))
        return unseen;
    Number old = beyond_arrivals(session, session->early_mark, stats->depth);
    return old > unseen ? MIN(old, stats->unpaged) : unseen;
}

/* If a browser's selector throws, the broker sends it nothing until the queue is next woken. Its
 * look for expired messages does that every 30 s, so a longer wait would crawl on for hours. */
enum { THROWING_LIMIT = 10 * SECOND };

static bool visit_all(QueueSession *session, bool may_throw, BrowseVisitor *visit, void *context)
{
    Task *task = session->task;
    Millis limit = may_throw ? THROWING_LIMIT : CONNECTOR_LIMIT;
    for (JmsMessage message;;) {
        ReceiveResult result =
            openwire_receive(session->client, &message, task_deadline(task, limit), &task->error);
        if (result == RECEIVE_TIMEOUT)
            return FAIL(&task->error, ERROR_TIMEOUT,
                        "%s stopped answering a browse of %.200s; see its log%s",
                        session->queue.broker->name, session->queue.name,
                        may_throw
                            ? ". It does so where a selector calculates with a property "
                              "that is not a number, or compares a double with a float. Compare "
                              "each property with a constant instead, as in price > 1.5"
                            : "");
        if (result != RECEIVE_MESSAGE)
            return result == RECEIVE_END;
        if (!jms_has_expired(&message, message.broker_out) && !visit(context, &message))
            return true;
    }
}

bool queue_session_browse(QueueSession *session, const char *selector, Number most,
                          BrowseVisitor *visit, void *context)
{
    Task *task = session->task;
    Arena *scratch = arena_new();
    bool may_throw = selector && selector_may_throw(scratch, selector);
    bool browsed =
        openwire_browse_with_prefetch(
            session->client, session->queue.name, selector_and(scratch, selector, session->fence),
            (int)MIN(most, BROWSE_WINDOW), task_deadline(task, CONNECTOR_LIMIT), &task->error) &&
        visit_all(session, may_throw, visit, context) &&
        openwire_stop_consumer(session->client, task_deadline(task, CONNECTOR_LIMIT), &task->error);
    arena_free(scratch);
    return browsed;
}

static bool count_down(void *left, JmsMessage *message)
{
    (void)message;
    return --*(Number *)left > 0;
}

bool queue_session_count(QueueSession *session, const char *selector, Number most, Number *count)
{
    Number left = most;
    bool browsed = queue_session_browse(session, selector, most, count_down, &left);
    *count = most - left;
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

/* The broker stamps a message as it sends it: an advisory, or else the first of the queue. Clocks
 * that may agree are taken to; otherwise the answer errs early, by the time that the message took
 * to come. */
bool queue_session_read_clock(QueueSession *session, WallTime ours, WallTime *theirs)
{
    WallTime asked = clock_wall();
    ClockReading reading = {0};
    Task *task = session->task;
    if (!openwire_read_clock(session->client, &reading.stamped,
                             task_deadline(task, CONNECTOR_LIMIT), &task->error))
        return false;
    if (known(reading.stamped))
        reading.received = clock_wall();
    else if (!queue_session_browse(session, NULL, 1, read_stamp, &reading))
        return false;
    bool agree = asked <= reading.stamped && reading.stamped <= reading.received;
    *theirs = !reading.received ? UNKNOWN : ours + (agree ? 0 : reading.stamped - reading.received);
    return true;
}
