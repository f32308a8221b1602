#include "probes/jolokia/inventory_rows.h"

#include <ctype.h>
#include <string.h>

#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/jolokia/xa_and_gc.h"

/* DLQ as a word of its own: the stock name, and the usual prefixes and suffixes. */
static bool is_dlq_name(const char *name)
{
    for (const char *word = name; (word = strcasestr(word, "dlq")); word++)
        if ((word == name || !isalnum((unsigned char)word[-1])) && !isalnum((unsigned char)word[3]))
            return true;
    return false;
}

static bool take_destination(const InventoryBuilder *rows, DestinationKind kind, const char *mbean,
                             const cJSON *attributes)
{
    const char *name = jmx_text(attributes, "Name");
    if (!name || !known(json_get_number(attributes, "EnqueueCount")))
        return false;
    Inventory *inventory = rows->inventory;
    const cJSON *counters = rows->counting ? attributes : NULL;
    bool advisory = kind == DESTINATION_TOPIC && str_starts(name, "ActiveMQ.Advisory.");
    inventory->destinations.items[inventory->destinations.count++] = (Destination){
        .kind = kind,
        .name = arena_strdup(shared_arena(inventory), name),
        .mbean = arena_strdup(shared_arena(inventory), mbean),
        .depth = kind == DESTINATION_QUEUE ? json_get_number(counters, "QueueSize") : UNKNOWN,
        .enqueued = json_get_number(counters, "EnqueueCount"),
        .dequeued = json_get_number(counters, "DequeueCount"),
        .in_flight = json_get_number(counters, "InFlightCount"),
        .expired = json_get_number(counters, "ExpiredCount"),
        .consumers = json_get_number(counters, "ConsumerCount"),
        .producers = json_get_number(counters, "ProducerCount"),
        .memory_percent = json_get_number(attributes, "MemoryPercentUsage"),
        .paused = json_get_flag(attributes, "Paused"),
        .flow_control = json_get_flag(attributes, "ProducerFlowControl"),
        .dlq_flag = json_get_flag(attributes, "DLQ") == YES,
        .dlq_name = !advisory && is_dlq_name(name),
        .advisory = advisory,
        .stored_bytes = json_get_number(attributes, "StoreMessageSize"),
        .blocked_sends = json_get_number(counters, "BlockedSends"),
        .duplicates = json_get_number(counters, "DuplicateFromStoreCount"),
    };
    return true;
}

static bool take_queue(void *rows, const char *mbean, const cJSON *attributes)
{
    return take_destination(rows, DESTINATION_QUEUE, mbean, attributes);
}

static bool take_topic(void *rows, const char *mbean, const cJSON *attributes)
{
    return take_destination(rows, DESTINATION_TOPIC, mbean, attributes);
}

static bool take_durable(void *rows, const char *mbean, const cJSON *attributes)
{
    (void)mbean;
    Inventory *inventory = ((InventoryBuilder *)rows)->inventory;
    Arena *arena = shared_arena(inventory);
    const char *client_id = jmx_text(attributes, "ClientId");
    const char *name = jmx_text(attributes, "SubscriptionName");
    if (!client_id || !name)
        return false;
    inventory->subscriptions.items[inventory->subscriptions.count++] = (Subscription){
        .client_id = arena_strdup(arena, client_id),
        .name = arena_strdup(arena, name),
        .topic = arena_strdup(arena, jmx_text(attributes, "DestinationName")),
        .selector = arena_strdup(arena, jmx_text(attributes, "Selector")),
        .online = json_get_flag(attributes, "Active"),
        .pending = json_get_number(attributes, "PendingQueueSize"),
        .in_flight = json_get_number(attributes, "DispatchedQueueSize"),
        .enqueued = json_get_number(attributes, "EnqueueCounter"),
        .dequeued = json_get_number(attributes, "DequeueCounter"),
        .dispatched = json_get_number(attributes, "DispatchedCounter"),
    };
    return true;
}

/* Of a list such as "[1, 2, 7]". */
static Number count_journals(const char *ids)
{
    if (!ids || *ids != '[')
        return UNKNOWN;
    Number count = !str_equal(ids, "[]");
    for (; (ids = strchr(ids, ',')); ids++)
        count++;
    return count;
}

/* The name is KahaDBPersistenceAdapter[FOLDER], or [FOLDER,Index:FOLDER]. */
static bool take_store(void *rows, const char *mbean, const cJSON *attributes)
{
    (void)mbean;
    Inventory *inventory = ((InventoryBuilder *)rows)->inventory;
    const char *name = jmx_text(attributes, "Name");
    const char *path = name ? str_after(name, "KahaDBPersistenceAdapter[") : NULL;
    if (!path || !str_ends(path, "]"))
        return name != NULL; /* some other kind of store */
    upkeep_add_open(inventory, jmx_text(attributes, "Transactions"));
    const char *index = strstr(path, ",Index:");
    inventory->stores.items[inventory->stores.count++] = (StoreBean){
        .path = arena_strndup(shared_arena(inventory), path,
                              index ? (size_t)(index - path) : strlen(path) - 1),
        .journal_files = count_journals(jmx_text(attributes, "Data")),
        .bytes = json_get_number(attributes, "Size"),
    };
    return true;
}

#define BRIEF "Name EnqueueCount DequeueCount ConsumerCount MemoryPercentUsage DLQ"
#define COLUMNS "InFlightCount ExpiredCount ProducerCount"
#define REST "StoreMessageSize BlockedSends ProducerFlowControl"

const MBeanList ROWS_QUEUES = {
    "the queues",
    "destinationType=Queue,destinationName=*",
    {BRIEF " QueueSize Paused", COLUMNS, REST " DuplicateFromStoreCount"},
    take_queue};
const MBeanList ROWS_TOPICS = {
    "the topics", "destinationType=Topic,destinationName=*", {BRIEF, COLUMNS, REST}, take_topic};
/* By name, since an offline one says Durable=false. */
const MBeanList ROWS_DURABLES = {
    "the durable subscriptions",
    "endpoint=Consumer,consumerId=Durable*,*",
    {"ClientId SubscriptionName DestinationName Selector Active "
     "PendingQueueSize DispatchedQueueSize EnqueueCounter DequeueCounter "
     "DispatchedCounter"},
    take_durable};
const MBeanList ROWS_STORES = {"the stores",
                               "service=PersistenceAdapter,instanceName=*",
                               {"Name Size Data Transactions"},
                               take_store};

static int compare_destinations(const void *left, const void *right)
{
    const Destination *a = left, *b = right;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->name, b->name);
}

static int compare_subscriptions(const void *left, const void *right)
{
    const Subscription *a = left, *b = right;
    int order = strcmp(a->client_id, b->client_id);
    return order ? order : strcmp(a->name, b->name);
}

static int compare_stores(const void *left, const void *right)
{
    return strcmp(((const StoreBean *)left)->path, ((const StoreBean *)right)->path);
}

/* A subscription that moves to another topic can have both MBeans for a moment. */
static void drop_repeats(Inventory *inventory)
{
    Subscription *all = inventory->subscriptions.items;
    size_t kept = 0;
    for (size_t i = 0; i < inventory->subscriptions.count; i++)
        if (!kept || compare_subscriptions(&all[kept - 1], &all[i]) != 0)
            all[kept++] = all[i];
        else if (all[i].online == YES)
            all[kept - 1] = all[i];
    inventory->subscriptions.count = kept;
}

/* A counter that fell was reset, and has counted from 0 since. */
static Number gain(Number from, Number to)
{
    return known(from) && known(to) ? number_add(to, to < from ? 0 : -from) : UNKNOWN;
}

static void carry_figures(Destination *now, const Destination *old, Detail detail)
{
    if (detail < DETAIL_COLUMNS) {
        now->in_flight = old->in_flight;
        now->expired = old->expired;
        now->producers = old->producers;
    }
    if (detail < DETAIL_FULL) {
        now->stored_bytes = old->stored_bytes;
        now->blocked_sends = old->blocked_sends;
        now->flow_control = old->flow_control;
        now->duplicates = old->duplicates;
    }
}

static void follow_destinations(Inventory *inventory, const Inventory *previous, Millis elapsed)
{
    static const Destination NEW = {0}; /* it was not there, so it began at 0 */
    Arena *arena = shared_arena(inventory);
    Number in = 0, out = 0;
    FOR_EACH (Destination, now, inventory->destinations) {
        const Destination *old = FIND(now, previous->destinations, compare_destinations);
        if (old)
            carry_figures(now, old, inventory->detail);
        else if (inventory->detail < DETAIL_FULL && !now->advisory)
            inventory->full_read_at = 0;
        if (!old && previous->caveat)
            continue;
        old = old ? old : &NEW;
        now->in = trend_of_counter(arena, old->in, old->enqueued, now->enqueued, elapsed);
        now->out = trend_of_counter(arena, old->out, old->dequeued, now->dequeued, elapsed);
        now->growth = trend_of_level(arena, old->growth, old->depth, now->depth, elapsed);
        in = number_add(in, now->advisory ? 0 : gain(old->enqueued, now->enqueued));
        out = number_add(out, now->advisory ? 0 : gain(old->dequeued, now->dequeued));
    }
    inventory->in = trend_of_level(arena, previous->in, 0, in, elapsed);
    inventory->out = trend_of_level(arena, previous->out, 0, out, elapsed);
}

static void follow_subscriptions(Inventory *inventory, const Inventory *previous, Millis elapsed)
{
    FOR_EACH (Subscription, now, inventory->subscriptions) {
        const Subscription *old = FIND(now, previous->subscriptions, compare_subscriptions);
        if (old)
            now->growth = trend_of_level(shared_arena(inventory), old->growth, old->pending,
                                         now->pending, elapsed);
    }
}

void rows_sort(Inventory *inventory)
{
    SORT(inventory->destinations, compare_destinations);
    SORT(inventory->subscriptions, compare_subscriptions);
    SORT(inventory->stores, compare_stores);
    drop_repeats(inventory);
}

const Destination *inventory_find_queue(const Inventory *inventory, const char *name)
{
    Destination key = {DESTINATION_QUEUE, .name = name};
    return FIND(&key, inventory->destinations, compare_destinations);
}

void rows_follow(Inventory *inventory, const Inventory *previous)
{
    if (!previous || !str_equal(previous->broker_id, inventory->broker_id))
        return;
    if (inventory->detail < DETAIL_FULL)
        inventory->full_read_at = previous->full_read_at;
    Millis elapsed = inventory->reading.asked - previous->reading.asked;
    if (inventory->has_destinations && previous->has_destinations)
        follow_destinations(inventory, previous, elapsed);
    follow_subscriptions(inventory, previous, elapsed);
}
