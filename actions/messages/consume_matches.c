/* One round takes the matches that the broker gives out now, in one of three ways:
 *
 *   - A consumer takes them. This is the usual way.
 *   - A browser acknowledges them, if a consumer would count as demand for a network bridge.
 *   - They are browsed and then removed by id through Jolokia, if the queue is paused, or if a
 *     consumer would make the broker page in too much. */
#include "actions/messages/consume_matches.h"

#include <inttypes.h>
#include <sys/param.h>

#include "actions/common/connector.h"
#include "actions/messages/paging.h"
#include "probes/base/format.h"
#include "probes/messages/selector.h"
#include "probes/messages/selector_match.h"
#include "probes/openwire/client_write.h"

enum {
    FIRST_WAIT = 1500,     /* ms to wait for a match that a browse has shown */
    NEXT_BATCH_WAIT = 100, /* ms to wait for the paging that follows a commit */
    NEXT_WAIT = 10,        /* ms; a broker short of memory sends no more until the commit */
    COMMIT_TIMEOUT = 2 * MINUTE,
    MAX_IDS = 150, /* message ids in one selector */
};

typedef struct {
    QueueSession *session;
    MatchConsumer *matches;
    Arena *arena;
    Number wanted;       /* messages still to take in this round */
    Number count, bytes; /* of the open batch */
    Strings ids;         /* that a browse has shown */
    Strings batch_ids;   /* in the open batch, if the caller wants them */
    Number dequeued;     /* the queue's count, less expiries, if only amqtop takes messages */
    bool failed;
    bool has_other_consumer; /* another consumer may have got the messages of the open batch */
} Round;

static bool batch_has_space(const Round *round)
{
    const BatchSink *sink = round->matches->sink;
    return round->count < MIN(round->wanted, sink->batch_messages) &&
           round->bytes < sink->batch_bytes;
}

/* A message that came through a virtual topic may still name the topic as its destination, so the
 * destination is set to this queue. */
static bool add_to_batch(Round *round, JmsMessage *message)
{
    const JmxQueue *queue = &round->session->queue;
    Task *task = round->session->task;
    if (message->destination.kind == JMS_QUEUE &&
        !jms_check_name(message->destination.name, &task->error))
        return TASK_FAIL(task,
                         "the broker also gives messages of the wildcard queue %.200s to consumers "
                         "of %.200s; empty the wildcard queue first",
                         message->destination.name, queue->name);
    message->destination = jms_queue(queue->name);
    if (round->matches->lists_ids)
        *ARRAY_PUSH(round->arena, round->batch_ids) = jms_id_text(task->arena, &message->id);
    round->count++;
    round->bytes += (Number)(message->body.length + message->properties.length);
    return round->matches->sink->add(round->matches->sink->context, message);
}

static bool end_batch(Round *round, BatchOutcome outcome)
{
    MatchConsumer *matches = round->matches;
    matches->sink->end(matches->sink->context, outcome);
    matches->taken += outcome == BATCH_REMOVED ? round->count : 0;
    matches->in_doubt += outcome == BATCH_IN_DOUBT ? round->count : 0;
    for (size_t i = 0; outcome == BATCH_REMOVED && i < round->batch_ids.count; i++)
        *ARRAY_PUSH(round->session->task->arena, matches->taken_ids) = round->batch_ids.items[i];
    round->batch_ids.count = 0;
    step_progress(round->session->task, matches->taken, matches->total,
                  matches->sink->requeues ? "messages re-enqueued" : "messages");
    round->wanted -= round->count;
    round->dequeued = number_add(round->dequeued, round->count);
    round->count = round->bytes = 0;
    return outcome == BATCH_REMOVED;
}

/* Adds `message` and the messages that follow it without a pause, and acknowledges them all. */
static bool fill_batch(Round *round, JmsMessage *message)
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
        if (!add_to_batch(round, message))
            result = RECEIVE_FAILED;
        else if (!batch_has_space(round))
            break;
        else
            result =
                openwire_receive(client, message, task_deadline(task, NEXT_WAIT), &task->error);
    }
    bool gathered =
        result != RECEIVE_FAILED &&
        openwire_ack(client, (Acknowledgement){ACK_RANGE, NULL, &last, (int)round->count},
                     task_timeout(task, CONNECTOR_LIMIT), &task->error);
    arena_free(ids);
    return gathered;
}

static Number count_dequeued(const QueueStats *stats)
{
    return known(stats->expired) ? number_add(stats->dequeued, -stats->expired) : UNKNOWN;
}

/* A browser keeps a message from consumers only once it has acknowledged it. So after that, and
 * before the message is sent on, this checks that no consumer has come, or has come and gone. */
static bool is_only_consumer(Round *round)
{
    QueueSession *session = round->session;
    Task *task = session->task;
    QueueStats stats;
    if (!session->bridge || !round->matches->sink->sends)
        return true;
    if (!openwire_flush(session->client, task_timeout(task, CONNECTOR_LIMIT), &task->error) ||
        !mbeans_queue_stats(task, &session->queue, QUEUE_STATS_BASIC, &stats))
        return false;
    round->has_other_consumer = stats.consumers > 1 || count_dequeued(&stats) > round->dequeued;
    return !round->has_other_consumer;
}

static bool take_batch(Round *round, JmsMessage *first)
{
    Task *task = round->session->task;
    OpenWire *client = round->session->client;
    const BatchSink *sink = round->matches->sink;
    openwire_begin(client);
    if (!fill_batch(round, first) || !is_only_consumer(round) ||
        !sink->before_commit(sink->context)) {
        openwire_rollback(client, deadline_in(task_limit(task, CONNECTOR_LIMIT), NULL),
                          &(Error){0});
        return end_batch(round, BATCH_STAYED);
    }
    if (openwire_commit(client, task_timeout(task, COMMIT_TIMEOUT), &task->error))
        return end_batch(round, BATCH_REMOVED);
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
            return round->has_other_consumer;
    }
    return true;
}

/* The prefetch is two batches, so that the next is on its way during a commit. It is odd because a
 * policy entry overrides a prefetch that equals the Java client's default of 1,000. */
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
    selector = selector_and(round->arena, selector, session->wildcard_filter);
    bool taken = (session->bridge                  ? openwire_consume_as_browser
                  : round->matches->sink->requeues ? openwire_consume_as_bridge
                                                   : openwire_consume)(
                     session->client, session->queue.name, selector, prefetch_for(round),
                     task_timeout(task, CONNECTOR_LIMIT), &task->error) &&
                 take_batches(round);
    Error ignored;
    return openwire_stop_consumer(session->client,
                                  deadline_in(task_limit(task, CONNECTOR_LIMIT), NULL),
                                  taken ? &task->error : &ignored) &&
           taken;
}

static bool collect_id(void *context, JmsMessage *message)
{
    Round *round = context;
    *ARRAY_PUSH(round->arena, round->ids) = jms_id_text(round->arena, &message->id);
    return (Number)round->ids.count < MIN(round->wanted, MAX_IDS);
}

/* The ids come first, so that the broker evaluates the operator's selector on no other message. */
static const char *selector_for_ids(const Round *round)
{
    return selector_and(round->arena, selector_in(round->arena, "JMSMessageID", round->ids),
                        round->matches->selector);
}

/* Browses for the ids to take, and consumes exactly those. A surplus match that was delivered would
 * go back to the head of the queue, and would count as redelivered if the connection broke. */
static bool consume_by_id(Round *round)
{
    if (!queue_session_browse(round->session, round->matches->selector, MIN(round->wanted, MAX_IDS),
                              collect_id, round))
        return false;
    round->wanted = (Number)round->ids.count;
    return !round->wanted || consume(round, selector_for_ids(round));
}

static bool collect_and_add(void *context, JmsMessage *message)
{
    Round *round = context;
    bool more = collect_id(round, message);
    round->failed = !add_to_batch(round, message);
    return more && !round->failed && batch_has_space(round);
}

/* Browses a batch, saves it, and removes it through Jolokia. The broker removes fewer messages than
 * were saved if a consumer has acknowledged some meanwhile. */
static bool remove_by_id(Round *round)
{
    QueueSession *session = round->session;
    const BatchSink *sink = round->matches->sink;
    bool browsed = queue_session_browse(session, round->matches->selector,
                                        MIN(round->wanted, MAX_IDS), collect_and_add, round) &&
                   !round->failed;
    if (!round->count)
        return browsed;
    if (!browsed || !sink->before_commit(sink->context))
        return end_batch(round, BATCH_STAYED);
    const char *arguments[] = {selector_for_ids(round),
                               arena_printf(round->arena, "%" PRId64, round->count)};
    JmxChange change = {destination_mbean(round->arena, session->queue.row), REMOVE_MATCHING,
                        .arguments = {arguments, .count = COUNT_OF(arguments)}};
    JmxResult result;
    if (!mbeans_change(session->task, session->queue.broker, &change, false, COMMIT_TIMEOUT,
                       &result))
        return end_batch(round, result.untouched ? BATCH_STAYED : BATCH_IN_DOUBT);
    Number removed = known(result.count) ? result.count : round->count;
    round->matches->consumed += round->count - removed;
    round->count = removed;
    return end_batch(round, BATCH_REMOVED);
}

/* Takes what the broker gives out now, which may be nothing. `some_withheld` means that some
 * matches are known to be out of reach. */
static bool take_round(QueueSession *session, MatchConsumer *matches, bool some_withheld)
{
    bool paused = session->stats.paused == YES;
    if (paused && matches->sink->sends)
        return TASK_FAIL(session->task,
                         "%.200s has been paused, so it delivers no messages; run amqtop resume",
                         session->queue.name);
    /* A browser also sees the messages in flight to a consumer, which must not be sent on too. */
    if (session->bridge && matches->sink->sends && session->stats.consumers != 0)
        return true;
    bool removes_by_id =
        paused || (matches->partial && !matches->sink->sends && session->may_fill == YES &&
                   session->stats.consumers == 0 && paging_for_consumer_can_block(&session->stats));
    Number wanted = known(matches->max_count) ? matches->max_count - matches->taken : INT64_MAX;
    Round round = {session, matches, arena_new(), .wanted = wanted,
                   .dequeued = count_dequeued(&session->stats)};
    /* If a consumer's selector throws, Queue.doDispatch() drops the current page, and no consumer
     * gets those messages until a restart. A browser's selector does no such harm. */
    bool consumes_by_id = (matches->more_may_match && !some_withheld) ||
                          selector_may_throw(round.arena, matches->selector);
    bool taken = removes_by_id    ? remove_by_id(&round)
                 : consumes_by_id ? consume_by_id(&round)
                                  : consume(&round, matches->selector);
    arena_free(round.arena);
    return taken;
}

enum { MAX_EMPTY_ROUNDS = 10 }; /* rounds in a row in which a match was browsed and none came */

bool match_consumer_is_done(const MatchConsumer *matches)
{
    return known(matches->max_count) && matches->taken >= matches->max_count;
}

/* Whether the last browse made progress, so that another is worth its memory. `last` is the session
 * as it was before that browse. */
static bool is_worth_paging(const QueueSession *session, const QueueSession *last,
                            const MatchConsumer *matches)
{
    const QueueStats *now = &session->stats;
    if (now->broker_memory_percent >= PAGING_STOP_PERCENT &&
        now->memory_bytes > last->stats.memory_bytes)
        return false;
    if (queue_session_unpaged_old(last) > 0)
        return queue_session_unpaged_old(session) < queue_session_unpaged_old(last);
    return !matches->sink->requeues && queue_session_unpaged(session) < queue_session_unpaged(last);
}

/* Browses until a match shows, or until paging makes no more progress. The counters are read before
 * each browse, so the browse has seen every message that they count as paged in. */
static bool page_in_until_match(QueueSession *session, const MatchConsumer *matches,
                                bool some_withheld, Number *found)
{
    for (QueueSession last = {0};; last = *session) {
        if (!queue_session_refresh(session) || (matches->partial && !paging_fill(session)) ||
            !queue_session_count(session, some_withheld ? "FALSE" : matches->selector, 1, found))
            return false;
        if (*found || queue_session_unpaged(session) <= 0 ||
            (last.task && !is_worth_paging(session, &last, matches)))
            return true;
        Arena *scratch = arena_new();
        step_status(session->task, "Searching further into the queue: %s to go",
                    format_plural(scratch, queue_session_unpaged_old(session), "message"));
        arena_free(scratch);
    }
}

/* A match that is in flight to another consumer shows in every browse, and is never delivered to
 * amqtop. Once there is such a match, a browse cannot reveal new ones. The last round then pages in
 * all that it can before it consumes. */
bool consume_matches(QueueSession *session, MatchConsumer *matches)
{
    bool some_withheld = false;
    for (int empty_rounds = 0; !match_consumer_is_done(matches);) {
        Number found = 0, before = matches->taken;
        matches->read_failed = !page_in_until_match(session, matches, some_withheld, &found);
        if (matches->read_failed)
            return false;
        if (!found && !some_withheld)
            return true;
        bool others_may_hold = session->stats.consumers != 0 || session->stats.paused == YES;
        step_status(session->task, "%s", "");
        if (!take_round(session, matches, some_withheld))
            return false;
        empty_rounds = matches->taken > before ? 0 : empty_rounds + 1;
        if (empty_rounds && (some_withheld || empty_rounds >= MAX_EMPTY_ROUNDS))
            return true;
        some_withheld = some_withheld || (empty_rounds && others_may_hold);
    }
    return true;
}
