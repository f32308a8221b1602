#include "actions/common/read_back.h"

#include "actions/common/connector.h"
#include "actions/common/journals.h"
#include "actions/common/mbeans.h"
#include "actions/common/queue_guards.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/checks/stores.h"
#include "probes/kahadb/scan/file_summary.h"
#include "probes/messages/browse_limits.h"
#include "probes/model/names.h"
#include "probes/openwire/codec.h"

enum {
    QUEUES_TRIED = 5, /* in each store */
    /* A browse loads a whole page of messages, so amqtop decodes more than a default page first. */
    MESSAGES_DECODED = 1000,
    BYTES_DECODED = 64 << 20,
    STORES_SHOWN = 5,
};

typedef struct {
    Fingerprint id, body;
} Fingerprints;

/* The first messages of a queue, as the journal has them. */
typedef struct {
    Arena *arena;
    ARRAY(Fingerprints) messages; /* without the expired ones */
    size_t decoded, bytes;
    bool undecodable;
} QueueHead;

typedef struct {
    Task *task;
    ReadBack *result;
    const JmxBroker *broker; /* NULL without Jolokia */
    OpenWire *client;
    JmxQueue queue;   /* the queue that is being read */
    QueueStats stats; /* that queue's figures before the browse */
    Number browsed;   /* how many messages the browse has returned */
} StoreReader;

/* Lowers the result, in the order YES, TRI_UNKNOWN, NO. The first reason at each level is kept. */
static void downgrade(ReadBack *result, Tristate agrees, const char *why)
{
    if (result->agrees == NO || result->agrees == agrees)
        return;
    result->agrees = agrees;
    result->why = why;
}

static Fingerprints fingerprints_of(Arena *arena, const JmsMessage *message)
{
    return (Fingerprints){fingerprint_of_text(jms_id_key(arena, &message->id)),
                          fingerprint_of(message->body)};
}

static bool decode(void *context, const KahaRecord *record, Error *error)
{
    (void)error;
    QueueHead *head = context;
    JmsMessage message;
    head->undecodable = !codec_read_message(head->arena, record->payload, &message);
    if (head->undecodable)
        return false;
    if (!jms_has_expired(&message, clock_wall()))
        *ARRAY_PUSH(head->arena, head->messages) = fingerprints_of(head->arena, &message);
    head->bytes += record->payload.length;
    return ++head->decoded < MESSAGES_DECODED && head->bytes < BYTES_DECODED;
}

/* Opens the queue. Returns why it must not be browsed, or NULL. */
static const char *why_not_browsable(StoreReader *reader, const char *name)
{
    Task *task = reader->task;
    if (jms_check_name(name, &task->error) &&
        mbeans_open_queue(task, reader->broker, name, &reader->queue) &&
        mbeans_queue_stats(task, &reader->queue, QUEUE_STATS_CURSOR, &reader->stats))
        return browse_overload(task->arena, &reader->stats);
    return arena_strdup(task->arena, task->error.text);
}

/* Receives until one of the messages in `head` arrives. Returns why none did, or NULL. */
static const char *find_in_browse(StoreReader *reader, const QueueHead *head, const char *queue,
                                  StoreReadBack *store)
{
    Task *task = reader->task;
    JmsMessage message;
    for (reader->browsed = 0; reader->browsed < MESSAGES_DECODED; reader->browsed++) {
        ReceiveResult result = openwire_receive(reader->client, &message,
                                                task_timeout(task, CONNECTOR_LIMIT), &task->error);
        if (result == RECEIVE_END)
            break;
        if (result != RECEIVE_MESSAGE) {
            const char *why = arena_printf(task->arena, "a browse of %s failed: %s", queue,
                                           result == RECEIVE_TIMEOUT ? "the broker did not respond"
                                                                     : task->error.text);
            downgrade(reader->result, TRI_UNKNOWN, why);
            return why;
        }
        Fingerprints received = fingerprints_of(head->arena, &message);
        FOR_EACH (const Fingerprints, stored, head->messages) {
            if (!fingerprints_equal(stored->id, received.id))
                continue;
            const char *id = jms_id_text(task->arena, &message.id);
            if (!fingerprints_equal(stored->body, received.body)) {
                const char *why = arena_printf(
                    task->arena,
                    "the broker returns %s of %s with a body that differs from the journal", id,
                    queue);
                downgrade(reader->result, NO, why);
                return why;
            }
            store->queue = queue;
            store->message_id = id;
            return NULL;
        }
    }
    return "the browse returned none of the journal's first messages; consumers may have taken "
           "them";
}

/* Whether an empty browse has no innocent explanation: the queue has a depth, has memory to page
 * into and has dispatched nothing, and no prepared transaction hides any message. */
static bool should_have_had_a_message(const StoreReader *reader, const StoreScan *scan)
{
    FOR_EACH (const OpenTransaction, transaction, scan->transactions)
        if (transaction->prepared)
            return false;
    QueueStats after;
    return reader->stats.depth > 0 && reader->stats.cursor_has_space == YES &&
           mbeans_queue_stats(reader->task, &reader->queue, QUEUE_STATS_CURSOR, &after) &&
           after.cursor_has_space == YES && after.in_flight == 0 && known(after.dequeued) &&
           after.dequeued == reader->stats.dequeued;
}

static const char *browse(StoreReader *reader, const QueueHead *head, const char *queue,
                          StoreReadBack *store)
{
    Task *task = reader->task;
    if (!reader->client || !openwire_is_open(reader->client))
        reader->client = connector_open(task, reader->broker->index);
    const char *filter = queue_wildcard_filter(task->arena, reader->broker->inventory, queue);
    if (!reader->client || !openwire_browse(reader->client, queue, filter,
                                            task_timeout(task, CONNECTOR_LIMIT), &task->error)) {
        const char *why =
            arena_printf(task->arena, "%s cannot be browsed: %s", queue, task->error.text);
        /* A refusal leaves the connection open, and says nothing about the store. */
        if (!reader->client || !openwire_is_open(reader->client))
            downgrade(reader->result, TRI_UNKNOWN, why);
        return why;
    }
    const char *why_not = find_in_browse(reader, head, queue, store);
    openwire_stop_consumer(reader->client, task_timeout(task, CONNECTOR_LIMIT), &(Error){0});
    if (why_not && !reader->browsed && !filter && should_have_had_a_message(reader, store->scan)) {
        why_not = arena_printf(
            task->arena,
            "%s has a depth, but a browse of it returned no message. Check whether a consumer gets "
            "the messages, and whether the queue's policy sets a page size of 0",
            queue);
        downgrade(reader->result, TRI_UNKNOWN, why_not);
    }
    return why_not;
}

static const char *read_queue(StoreReader *reader, StoreScanner *scanner,
                              const ScannedDestination *destination, StoreReadBack *store)
{
    Task *task = reader->task;
    const char *queue = queue_in_address(destination->name);
    const char *why_not = why_not_browsable(reader, queue);
    if (why_not)
        return why_not;
    QueueHead head = {.arena = arena_new()};
    Error error = {0};
    Number gone;
    store_scanner_read_pending(scanner, destination->name, decode, &head, &gone, &error);
    if (head.undecodable || error.kind) {
        why_not = arena_printf(task->arena, "a message of %s cannot be read from the journal: %s",
                               queue, error.kind ? error.text : "it is not valid OpenWire");
        downgrade(reader->result, TRI_UNKNOWN, why_not);
    } else {
        why_not = head.messages.count ? browse(reader, &head, queue, store)
                                      : "its first messages have expired or were consumed";
    }
    arena_free(head.arena);
    return why_not;
}

static int smallest_first(const void *a, const void *b)
{
    return ORDER((*(const ScannedDestination *const *)a)->bytes,
                 (*(const ScannedDestination *const *)b)->bytes);
}

/* Topics are never read back, because that would need the subscriber's own client id. */
static const char *read_smallest_queue(StoreReader *reader, StoreScanner *scanner,
                                       StoreReadBack *store)
{
    ARRAY(const ScannedDestination *) queues = {0};
    FOR_EACH (const ScannedDestination, destination, store->scan->destinations)
        if (destination->kind == SCANNED_QUEUE && destination->pending > 0 &&
            queue_in_address(destination->name))
            *ARRAY_PUSH(reader->task->arena, queues) = destination;
    SORT(queues, smallest_first);
    if (queues.count && !(reader->broker && reader->broker->inventory))
        return "without Jolokia it is not known whether a browse is safe";
    if (queues.count &&
        browse_may_mark_redelivered(&task_installation(reader->task, reader->broker->index)->xml))
        return "a browse may mark messages as redelivered (persistJMSRedelivered)";
    const char *why_not = "no queue in it has a message";
    for (size_t i = 0; why_not && i < queues.count && i < QUEUES_TRIED; i++)
        why_not = read_queue(reader, scanner, queues.items[i], store);
    return why_not;
}

static StoreReadBack read_store(StoreReader *reader, const Store *listed)
{
    Task *task = reader->task;
    StoreReadBack store = {.directory = arena_strdup(task->arena, listed->directory)};
    Error error = {0};
    step_status(task, "Reading a message back from %s", listed->path);
    StoreScanner *scanner = journals_scan(task, listed, &error);
    store.scan = scanner ? store_scanner_result(scanner) : NULL;
    const char *problem = !store.scan                ? error.text
                          : store.scan->damage.count ? store.scan->damage.items[0].text
                                                     : store.scan->version_problem;
    if (problem) {
        store.why_not = arena_printf(task->arena, "in %s, %s", listed->path, problem);
        downgrade(reader->result, store.scan && store.scan->version_problem ? NO : TRI_UNKNOWN,
                  store.why_not);
    } else {
        store.why_not = read_smallest_queue(reader, scanner, &store);
        store_scanner_disconnect(scanner);
    }
    return store;
}

static void note_store(Task *task, const StoreReadBack *store)
{
    const char *name = str_equal(store->directory, ".")
                           ? "the store"
                           : arena_printf(task->arena, "the store %s", store->directory);
    if (store->message_id)
        step_note(task, TONE_GOOD,
                  "From %s, the broker returned %s of %s, which matches the journal", name,
                  store->message_id, store->queue);
    else
        step_note(task, TONE_PLAIN, "No message was read back from %s: %s", name, store->why_not);
}

bool read_back_run(Task *task, Strings directories, ReadBack *result)
{
    *result = (ReadBack){.agrees = YES};
    size_t active = active_broker(&task->now);
    if (active == NO_BROKER) {
        downgrade(result, TRI_UNKNOWN,
                  "there is no single active broker, so no message was read back");
        return true;
    }
    StoreReader reader = {task, result, .broker = mbeans_open(task, active)};
    FOR_EACH (const Store, store, task->now.snapshot->catalog->stores) {
        if (store->broker != active || !store_has_destinations(store) ||
            (directories.count && !strings_contain(directories, store->directory)))
            continue;
        StoreReadBack read = read_store(&reader, store);
        if (task_is_cancelled(task))
            return false;
        *ARRAY_PUSH(task->arena, result->stores) = read;
        if (result->stores.count <= STORES_SHOWN)
            note_store(task, &read);
    }
    /* Only mKahaDB, with a store for each destination, may have none. */
    if (result->stores.count < directories.count ||
        (!result->stores.count && task_installation(task, active)->xml.adapter == ADAPTER_KAHADB))
        downgrade(result, TRI_UNKNOWN,
                  "the broker's store was not found; `amqtop doctor` shows why");
    if (reader.client)
        openwire_close(reader.client);
    task->error = (Error){0};
    return true;
}

void read_back_report(Task *task, const ReadBack *result)
{
    json_begin_array(&task->json, "read_back");
    FOR_EACH (const StoreReadBack, store, result->stores) {
        json_begin_object(&task->json, NULL);
        json_put_text(&task->json, "store", store->directory);
        json_put_text(&task->json, "queue", store->queue);
        json_put_text(&task->json, "message_id", store->message_id);
        json_put_text(&task->json, "why_not", store->why_not);
        json_end_object(&task->json);
    }
    json_end_array(&task->json);
}
