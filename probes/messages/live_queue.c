#include "probes/messages/live_queue.h"

#include "probes/base/format.h"
#include "probes/base/sort.h"
#include "probes/jolokia/browse.h"
#include "probes/jolokia/jmx.h"
#include "probes/messages/browse_all.h"
#include "probes/messages/browse_limits.h"
#include "probes/messages/preview.h"
#include "probes/messages/transport.h"
#include "probes/openwire/codec.h"

enum { REPLY_LIMIT = 30 * SECOND, BROWSE_LIMIT = 2 * MINUTE };

bool live_queue_refresh(LiveQueue *queue, Error *error)
{
    const PairAccess *access = queue->access;
    const ProcessTable *table = access->observed[queue->broker].table;
    if (!jolokia_read_queue_stats(queue->jolokia, access->snapshot->brokers[queue->broker].stats,
                                  queue->row, QUEUE_STATS_CURSOR, &queue->stats,
                                  access_timeout(access, queue->broker, REPLY_LIMIT), error))
        return false;
    if (table && table->installation)
        browse_read_policy(&table->installation->xml, queue->row->name, &queue->stats);
    return true;
}

/* Safety */

static const char *why_contested(const LiveQueue *queue)
{
    const Snapshot *now = queue->access->snapshot;
    bool suspect = now->verdict == VERDICT_SPLIT_BRAIN ? now->contested != NO : now->wants_resample;
    if ((!suspect && now->contested != YES) || browse_stays_in_memory(&queue->stats))
        return NULL;
    return "the store is contested, and the broker would read this queue from its journals, where "
           "one overwritten record stops it";
}

const char *live_queue_why_not_browse(Arena *arena, const LiveQueue *queue)
{
    const ProcessTable *table = queue->access->observed[queue->broker].table;
    const char *contested = why_contested(queue), *overload = browse_overload(arena, &queue->stats);
    if (contested || overload)
        return contested ? contested : overload;
    if (!jms_check_name(queue->row->name, &(Error){0}))
        return "no client can browse a queue of this name";
    if (table && table->installation && browse_may_mark_redelivered(&table->installation->xml))
        return "a browse may mark the messages as redelivered (persistJMSRedelivered)";
    return browse_loads_broker(&queue->stats)
               ? "a browse would load the queue into the broker's memory"
               : NULL;
}

/* JMX makes the broker page in no more than it shows. */
const char *live_queue_why_not_preview(Arena *arena, const LiveQueue *queue)
{
    QueueStats head = queue->stats;
    if (head.depth > BROWSE_DEFAULT_CAP) {
        if (known(head.stored_bytes))
            head.stored_bytes = head.stored_bytes / head.depth * BROWSE_DEFAULT_CAP;
        head.depth = BROWSE_DEFAULT_CAP;
    }
    const char *contested = why_contested(queue);
    return contested ? contested : browse_overload(arena, &head);
}

/* Collecting */

typedef struct {
    WallTime time; /* of the arrival, or from JMX the timestamp */
    int64_t sequence;
    ByteSpan frame;
} Collected;

typedef struct {
    LiveQueue *queue;
    BrowsedMessages *browsed;
    ARRAY(Collected) messages;
    Buf frame;
    size_t bytes, persistent;
    bool full;
} Collector;

static bool collect(void *context, const JmsMessage *message, Error *error)
{
    Collector *collector = context;
    size_t count = collector->messages.count;
    collector->full = count == LIVE_QUEUE_MESSAGES || collector->bytes >= LIVE_QUEUE_BYTES;
    if (collector->full)
        return FAIL(error, ERROR_TOO_LARGE, "amqtop keeps at most %s or %s of a browse",
                    format_plural(collector->browsed->arena, LIVE_QUEUE_MESSAGES, "message"),
                    format_bytes(collector->browsed->arena, LIVE_QUEUE_BYTES));
    buf_clear(&collector->frame);
    codec_add_message(&collector->frame, message);
    *HEAP_PUSH(collector->messages) =
        (Collected){message->broker_in ? message->broker_in : message->timestamp,
                    message->id.connection ? message->id.broker_sequence : (int64_t)count,
                    bytes_copy(collector->browsed->arena, bytes_of(&collector->frame))};
    collector->bytes += collector->frame.length;
    collector->persistent += message->persistent;
    access_progress(collector->queue->access, (Number)count + 1, collector->queue->stats.depth,
                    "messages");
    return true;
}

static bool collect_fields(void *context, const cJSON *fields, Error *error)
{
    const Collector *collector = context;
    Arena *scratch = arena_new();
    JmsMessage message;
    bool ok = preview_read(scratch, fields, &message) || jmx_fail_truncated("the messages", error);
    message.destination = jms_queue(collector->queue->row->name);
    ok = ok && collect(context, &message, error);
    arena_free(scratch);
    return ok;
}

static bool browse_jmx(Collector *collector, const char *selector, Error *error)
{
    const LiveQueue *queue = collector->queue;
    JmxBrowse browse = {queue->row, selector, collect_fields, .context = collector};
    bool read = jolokia_browse(queue->jolokia, &browse,
                               access_timeout(queue->access, queue->broker, REPLY_LIMIT), error);
    collector->browsed->lacks_bodies = browse.lacks_bodies;
    return read;
}

static bool browse_openwire(Collector *collector, const char *selector, Error *error)
{
    const LiveQueue *queue = collector->queue;
    const PairAccess *access = queue->access;
    const BrokerLinks *links = &access->links[queue->broker];
    BrokerLogin *own_login = links->config->shares_login
                                 ? NULL
                                 : broker_login_new(&links->config->broker_login, (Asker){0});
    OpenWireTarget target;
    FullBrowse browse = {.queue = queue->row->name,
                         .depth = selector ? UNKNOWN : queue->stats.depth,
                         .take = collect,
                         .context = collector,
                         .selector = selector};
    if (transport_find(collector->browsed->arena, access, queue->broker,
                       own_login ? own_login : links->login, &target, error))
        browse.client = openwire_connect(
            &target, access_timeout(access, queue->broker, TRANSPORT_LOGIN_LIMIT), error);
    browse.deadline = access_timeout(access, queue->broker, BROWSE_LIMIT);
    bool read = browse.client && browse_all(&browse, error);
    openwire_free(browse.client);
    broker_login_free(own_login);
    return read;
}

static int compare_arrivals(const void *left, const void *right)
{
    const Collected *a = left, *b = right;
    return a->time != b->time ? ORDER(a->time, b->time) : ORDER(a->sequence, b->sequence);
}

/* A broker shows its messages in the order of their arrival, except that it puts higher priorities
 * first, and keeps persistent messages apart from the others. JMX's table has no order at all. */
static void finish(Collector *collector)
{
    BrowsedMessages *browsed = collector->browsed;
    bool mixed = collector->persistent && collector->persistent < collector->messages.count;
    if (mixed || collector->queue->stats.prioritized == YES || browsed->lacks_bodies)
        SORT(collector->messages, compare_arrivals);
    FOR_EACH (const Collected, message, collector->messages)
        *ARRAY_PUSH(browsed->arena, browsed->frames) = message->frame;
}

bool live_queue_browse(LiveQueue *queue, bool preview, const char *selector,
                       BrowsedMessages *browsed, Error *error)
{
    *browsed = (BrowsedMessages){arena_new(), .is_preview = preview};
    Collector collector = {queue, browsed, .bytes = 0};
    BrowseOutcome outcome = {queue->stats, .past_cap = !preview};
    bool ok = (preview ? browse_jmx : browse_openwire)(&collector, selector, error);
    if (collector.full) {
        browsed->shortfall = arena_strdup(browsed->arena, error->text);
        *error = (Error){0};
    }
    ok = (ok || collector.full) && live_queue_refresh(queue, error);
    outcome.after = queue->stats;
    outcome.count = (Number)collector.messages.count;
    if (ok && !selector && !collector.full)
        browsed->shortfall = browse_shortfall(browsed->arena, &outcome);
    if (ok) {
        finish(&collector);
    } else {
        arena_free(browsed->arena);
        *browsed = (BrowsedMessages){0};
    }
    free(collector.messages.items);
    buf_free(&collector.frame);
    return ok;
}
