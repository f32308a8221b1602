/* One round of a sweep. It usually takes the matches with a consumer. Where a consumer would be
 * demand for a network bridge, a browser takes them. Where a consumer would get nothing, or would
 * have the broker page in too much, they are browsed and then removed by id through Jolokia. */
#include "actions/messages/consume_matches.h"

#include <inttypes.h>
#include <sys/param.h>

#include "actions/common/connector.h"
#include "actions/common/selector.h"
#include "actions/common/selector_match.h"
#include "actions/messages/paging.h"
#include "probes/base/format.h"
#include "probes/openwire/client_write.h"

enum {
    FIRST_WAIT = 1500,     /* milliseconds, for a match that a browse has shown */
    NEXT_BATCH_WAIT = 100, /* for what a commit lets the broker page in */
    NEXT_WAIT = 10,        /* a broker that is short of memory sends no more until the commit */
    COMMIT_LIMIT = 2 * MINUTE,
    PICK_MOST = 150, /* ids in one selector */
};

typedef struct {
    QueueSession *session;
    MatchConsumer *matches;
    Arena *arena;
    Number wanted;       /* in this round */
    Number count, bytes; /* of the batch */
    Strings ids;
    bool failed;
} Round;

static bool has_room(const Round *round)
{
    const BatchSink *sink = round->matches->sink;
    return round->count < MIN(round->wanted, sink->batch_messages) &&
           round->bytes < sink->batch_bytes;
}

/* Behind a virtual topic a message may still name the topic; it is this queue's all the same. */
static bool add(Round *round, JmsMessage *message)
{
    const JmxQueue *queue = &round->session->queue;
    Task *task = round->session->task;
    if (message->destination.kind == JMS_QUEUE &&
        !jms_check_name(message->destination.name, &task->error))
        return TASK_FAIL(task,
                         "the broker mixes the queue %.200s into %.200s; empty that one first",
                         message->destination.name, queue->name);
    message->destination = jms_queue(queue->name);
    round->count++;
    round->bytes += (Number)(message->body.length + message->properties.length);
    return round->matches->sink->add(round->matches->sink->context, message);
}

static bool end_batch(Round *round, BatchFate fate)
{
    MatchConsumer *matches = round->matches;
    matches->sink->end(matches->sink->context, fate);
    matches->taken += fate == BATCH_GONE ? round->count : 0;
    matches->in_doubt += fate == BATCH_IN_DOUBT ? round->count : 0;
    step_progress(round->session->task, matches->taken, matches->total,
                  matches->sink->puts_back ? "messages put back" : "messages");
    round->wanted -= round->count;
    round->count = round->bytes = 0;
    return fate == BATCH_GONE;
}

/* Adds `message` and those that follow it at once, and acknowledges them. */
static bool gather(Round *round, JmsMessage *message)
{
    Task *task = round->session->task;
    OpenWire *client = round->session->client;
    Arena *ids = NULL;
    JmsId last = {0};
    ReceiveResult result = RECEIVE_MESSAGE;
    while (result == RECEIVE_MESSAGE) {
        arena_free(ids);
        ids = arena_new();
        last = jms_id_copy(ids, &message->id);
        if (!add(round, message))
            result = RECEIVE_FAILED;
        else if (!has_room(round))
            break;
        else
            result =
                openwire_receive(client, message, task_deadline(task, NEXT_WAIT), &task->error);
    }
    bool gathered =
        result != RECEIVE_FAILED &&
        openwire_ack(client, (Acknowledgement){ACK_RANGE, NULL, &last, (int)round->count},
                     task_deadline(task, CONNECTOR_LIMIT), &task->error);
    arena_free(ids);
    return gathered;
}

static bool take_batch(Round *round, JmsMessage *first)
{
    Task *task = round->session->task;
    OpenWire *client = round->session->client;
    const BatchSink *sink = round->matches->sink;
    openwire_begin(client);
    if (!gather(round, first) || !sink->seal(sink->context)) {
        openwire_rollback(client, deadline_in(CONNECTOR_LIMIT, NULL), &(Error){0});
        return end_batch(round, BATCH_STAYED);
    }
    if (openwire_commit(client, task_deadline(task, COMMIT_LIMIT), &task->error))
        return end_batch(round, BATCH_GONE);
    return end_batch(round, task->error.kind == ERROR_UNCERTAIN ? BATCH_IN_DOUBT : BATCH_STAYED);
}

static bool take_batches(Round *round)
{
    Task *task = round->session->task;
    JmsMessage first;
    for (Millis wait = FIRST_WAIT; round->wanted > 0; wait = NEXT_BATCH_WAIT) {
        ReceiveResult result = openwire_receive(round->session->client, &first,
                                                task_deadline(task, wait), &task->error);
        if (result != RECEIVE_MESSAGE)
            return result != RECEIVE_FAILED;
        if (!take_batch(round, &first))
            return false;
    }
    return true;
}

/* Two batches, so that the next is on its way during a commit. It is odd, since a policy replaces
 * the Java client's default of 1,000. */
static int prefetch_for(const Round *round)
{
    const QueueStats *stats = &round->session->stats;
    const BatchSink *sink = round->matches->sink;
    Number bytes = MAX(stats->stored_bytes, stats->memory_bytes);
    Number each = stats->depth > 0 && bytes > 0 ? bytes / stats->depth + 1 : 1;
    Number batch = MIN(sink->batch_messages, sink->batch_bytes / each);
    return (int)MIN(2 * batch, round->wanted) | 1;
}

static bool consume(Round *round, const char *selector)
{
    QueueSession *session = round->session;
    Task *task = session->task;
    bool taken = (session->bridge                   ? openwire_consume_as_browser
                  : round->matches->sink->puts_back ? openwire_consume_as_bridge
                                                    : openwire_consume)(
                     session->client, session->queue.name,
                     selector_and(round->arena, selector, session->fence), prefetch_for(round),
                     task_deadline(task, CONNECTOR_LIMIT), &task->error) &&
                 take_batches(round);
    Error ignored;
    return openwire_stop_consumer(session->client, deadline_in(CONNECTOR_LIMIT, NULL),
                                  taken ? &task->error : &ignored) &&
           taken;
}

static bool pick(void *context, JmsMessage *message)
{
    Round *round = context;
    *ARRAY_PUSH(round->arena, round->ids) = jms_id_text(round->arena, &message->id);
    return (Number)round->ids.count < MIN(round->wanted, PICK_MOST);
}

/* The ids come first, so that the broker evaluates the rest on no other message. */
static const char *picked(const Round *round)
{
    return selector_and(round->arena, selector_in(round->arena, "JMSMessageID", round->ids),
                        round->matches->selector);
}

/* A match that was delivered and not wanted would go back to the head of the queue, and count as
 * redelivered if the connection broke. */
static bool consume_picked(Round *round)
{
    if (!queue_session_browse(round->session, round->matches->selector,
                              MIN(round->wanted, PICK_MOST), pick, round))
        return false;
    round->wanted = (Number)round->ids.count;
    return !round->wanted || consume(round, picked(round));
}

static bool pick_and_add(void *context, JmsMessage *message)
{
    Round *round = context;
    bool more = pick(round, message);
    round->failed = !add(round, message);
    return more && !round->failed && has_room(round);
}

/* Fewer are removed if a consumer has acknowledged some meanwhile. */
static bool remove_picked(Round *round)
{
    QueueSession *session = round->session;
    const BatchSink *sink = round->matches->sink;
    bool browsed = queue_session_browse(session, round->matches->selector,
                                        MIN(round->wanted, PICK_MOST), pick_and_add, round) &&
                   !round->failed;
    if (!round->count)
        return browsed;
    if (!browsed || !sink->seal(sink->context))
        return end_batch(round, BATCH_STAYED);
    const char *arguments[] = {picked(round), arena_printf(round->arena, "%" PRId64, round->count)};
    JmxChange change = {session->queue.row->mbean, REMOVE_MATCHING,
                        .arguments = {arguments, COUNT_OF(arguments)}};
    JmxResult result;
    if (!mbeans_change(session->task, session->queue.broker, &change, false, COMMIT_LIMIT, &result))
        return end_batch(round, result.untouched ? BATCH_STAYED : BATCH_IN_DOUBT);
    Number removed = known(result.count) ? result.count : round->count;
    round->matches->consumed += round->count - removed;
    round->count = removed;
    return end_batch(round, BATCH_GONE);
}

static bool take_round(QueueSession *session, MatchConsumer *matches, bool blind)
{
    bool paused = session->stats.paused == YES;
    if (paused && matches->sink->sends)
        return TASK_FAIL(session->task,
                         "%.200s has been paused, so it gives out nothing; resume it",
                         session->queue.name);
    /* A browser is also shown what a consumer holds, and that must not be sent on as well. */
    if (session->bridge && matches->sink->sends && session->stats.consumers != 0)
        return true;
    bool by_id =
        paused || (matches->partial && !matches->sink->sends && session->may_fill == YES &&
                   session->stats.consumers == 0 && paging_for_consumer_can_block(&session->stats));
    Round round = {session, matches, arena_new(),
                   .wanted = known(matches->most) ? matches->most - matches->taken : INT64_MAX};
    /* If a consumer's selector throws, Queue.doDispatch() drops the page that it was dispatching,
     * and no consumer gets those messages until a restart. A browser's does no such harm. */
    bool by_picks =
        (matches->surplus && !blind) || selector_may_throw(round.arena, matches->selector);
    bool taken = by_id      ? remove_picked(&round)
                 : by_picks ? consume_picked(&round)
                            : consume(&round, matches->selector);
    arena_free(round.arena);
    return taken;
}

enum { MISSES_ALONE = 10 }; /* rounds in which a match was seen and none came */

bool match_consumer_is_done(const MatchConsumer *matches)
{
    return known(matches->most) && matches->taken >= matches->most;
}

/* `last` is the queue before the previous browse. */
static bool is_worth_paging(const QueueSession *session, const QueueSession *last,
                            const MatchConsumer *matches)
{
    const QueueStats *now = &session->stats;
    if (now->broker_memory_percent >= CROWDED_PERCENT &&
        now->memory_bytes > last->stats.memory_bytes)
        return false;
    if (queue_session_unpaged_old(last) > 0)
        return queue_session_unpaged_old(session) < queue_session_unpaged_old(last);
    return !matches->sink->puts_back &&
           queue_session_unpaged(session) < queue_session_unpaged(last);
}

/* Each browse comes after a reading of the gauge, so it saw all that this counts as paged in. */
static bool seek(QueueSession *session, const MatchConsumer *matches, bool blind, Number *found)
{
    for (QueueSession last = {0};; last = *session) {
        if (!queue_session_refresh(session) || (matches->partial && !paging_fill(session)) ||
            !queue_session_count(session, blind ? "FALSE" : matches->selector, 1, found))
            return false;
        if (*found || queue_session_unpaged(session) <= 0 ||
            (last.task && !is_worth_paging(session, &last, matches)))
            return true;
        Arena *scratch = arena_new();
        step_status(session->task, "Looking further into the queue: %s to go",
                    format_plural(scratch, queue_session_unpaged_old(session), "message"));
        arena_free(scratch);
    }
}

/* A match that another consumer holds stays in sight. Once there is one, a browse can no longer
 * tell of new ones, so the sweep pages in all that it can before it consumes. */
bool consume_matches(QueueSession *session, MatchConsumer *matches)
{
    bool blind = false;
    for (int misses = 0; !match_consumer_is_done(matches);) {
        Number found = 0, before = matches->taken;
        matches->read_failed = !seek(session, matches, blind, &found);
        if (matches->read_failed)
            return false;
        if (!found && !blind)
            return true;
        bool company = session->stats.consumers != 0 || session->stats.paused == YES;
        step_status(session->task, "%s", "");
        if (!take_round(session, matches, blind))
            return false;
        misses = matches->taken > before ? 0 : misses + 1;
        if (misses && (blind || misses >= MISSES_ALONE))
            return true;
        blind = blind || (misses && company);
    }
    return true;
}
