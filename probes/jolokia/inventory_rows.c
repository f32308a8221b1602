#include "probes/jolokia/inventory_rows.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/model/names.h"

/* Whether DLQ is a separate word, as in the default name and the usual prefixes and suffixes. */
static bool is_dlq_name(const char *name)
{
    for (const char *word = name; (word = strcasestr(word, "dlq")); word++)
        if ((word == name || !isalnum((unsigned char)word[-1])) && !isalnum((unsigned char)word[3]))
            return true;
    return false;
}

static bool add_destination(const InventoryBuilder *builder, DestinationKind kind,
                            const char *mbean, const cJSON *attributes)
{
    const char *name = jmx_text(attributes, "Name");
    if (!name || !known(json_get_number(attributes, "EnqueueCount")))
        return false;
    Inventory *inventory = builder->inventory;
    bool advisory = kind == DESTINATION_TOPIC && str_starts(name, "ActiveMQ.Advisory.");
    size_t count = inventory->destinations.count;
    Template previous = count ? inventory->destinations.items[count - 1].mbean : (Template){0};
    *HEAP_PUSH(inventory->destinations) = (Destination){
        .kind = kind,
        .name = arena_strdup(shared_arena(inventory), name),
        .mbean = template_of(shared_arena(inventory), mbean, name, previous),
        .depth = kind == DESTINATION_QUEUE ? json_get_number(attributes, "QueueSize") : UNKNOWN,
        .enqueued = json_get_number(attributes, "EnqueueCount"),
        .dequeued = json_get_number(attributes, "DequeueCount"),
        .in_flight = json_get_number(attributes, "InFlightCount"),
        .expired = json_get_number(attributes, "ExpiredCount"),
        .consumers = json_get_number(attributes, "ConsumerCount"),
        .producers = json_get_number(attributes, "ProducerCount"),
        .memory_percent = json_get_number(attributes, "MemoryPercentUsage"),
        .paused = json_get_flag(attributes, "Paused"),
        .flow_control = json_get_flag(attributes, "ProducerFlowControl"),
        .dlq_flag = json_get_flag(attributes, "DLQ") == YES,
        .dlq_name = !advisory && is_dlq_name(name),
        .advisory = advisory,
        .stored_bytes = json_get_number(attributes, "StoreMessageSize"),
        .blocked_sends = json_get_number(attributes, "BlockedSends"),
        .duplicates = json_get_number(attributes, "DuplicateFromStoreCount"),
    };
    return true;
}

static bool add_queue(void *builder, const char *mbean, const cJSON *attributes)
{
    return add_destination(builder, DESTINATION_QUEUE, mbean, attributes);
}

static bool add_topic(void *builder, const char *mbean, const cJSON *attributes)
{
    return add_destination(builder, DESTINATION_TOPIC, mbean, attributes);
}

static bool add_durable(void *builder, const char *mbean, const cJSON *attributes)
{
    (void)mbean;
    Inventory *inventory = ((InventoryBuilder *)builder)->inventory;
    Arena *arena = shared_arena(inventory);
    const char *client_id = jmx_text(attributes, "ClientId");
    const char *name = jmx_text(attributes, "SubscriptionName");
    if (!client_id || !name)
        return false;
    *HEAP_PUSH(inventory->subscriptions) = (Subscription){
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

/* Counts the ids in a list such as "[1, 2, 7]". */
static Number count_journals(const char *ids)
{
    if (!ids || *ids != '[')
        return UNKNOWN;
    Number count = !str_equal(ids, "[]");
    for (; (ids = strchr(ids, ',')); ids++)
        count++;
    return count;
}

/* Takes a number, and the text that must follow it, off `*at`. UNKNOWN if they are not there. */
static Number take_count(const char **at, const char *then)
{
    char *end;
    Number count = isdigit((unsigned char)**at) ? strtoll(*at, &end, 10) : UNKNOWN;
    if (!known(count) || !str_starts(end, then))
        return UNKNOWN;
    *at = end + strlen(then);
    return count;
}

/* Takes "type: QUEUE\nname: orders\n+3,-1;" off `*at`, which is 3 sends and 1 ack. */
static bool take_work(Arena *arena, const char **at, TransactionWork *work)
{
    const char *queue = str_after(*at, "type: QUEUE\nname: ");
    const char *name = queue ? queue : str_after(*at, "type: TOPIC\nname: ");
    const char *end = name ? strstr(name, "\n+") : NULL;
    if (!end)
        return false;
    *at = end + strlen("\n+");
    work->destination =
        arena_printf(arena, "%s://%.*s", queue ? "queue" : "topic", (int)(end - name), name);
    return known(work->sends = take_count(at, ",-")) && known(work->acks = take_count(at, ";"));
}

/* A store's Transactions attribute, which may be NULL, lists local transactions too. An XA
 * transaction looks like "1:28;XID:[7,globalId=676c,branchId=6272];\n", and its work follows. */
static void add_open_transactions(Inventory *inventory, const char *transactions)
{
    Arena *arena = shared_arena(inventory);
    for (const char *at = transactions; at && (at = strstr(at, ";XID:["));) {
        size_t length = strcspn(++at, ";");
        XaTransaction *transaction = ARRAY_PUSH(arena, inventory->transactions);
        transaction->xid = arena_strndup(arena, at, length);
        at += length;
        at += str_starts(at, ";\n") ? strlen(";\n") : 0;
        for (TransactionWork work; take_work(arena, &at, &work);)
            *ARRAY_PUSH(arena, transaction->works) = work;
    }
}

/* The name is KahaDBPersistenceAdapter[DIRECTORY], or [DIRECTORY,Index:DIRECTORY]. */
static bool add_store(void *builder, const char *mbean, const cJSON *attributes)
{
    (void)mbean;
    Inventory *inventory = ((InventoryBuilder *)builder)->inventory;
    const char *name = jmx_text(attributes, "Name");
    const char *path = name ? str_after(name, "KahaDBPersistenceAdapter[") : NULL;
    if (!path || !str_ends(path, "]"))
        return name != NULL; /* some other kind of store */
    const char *transactions = jmx_text(attributes, "Transactions");
    ((InventoryBuilder *)builder)->lacks_transactions |= !transactions || *transactions != '[';
    add_open_transactions(inventory, transactions);
    const char *index = strstr(path, ",Index:");
    *ARRAY_PUSH(shared_arena(inventory), inventory->stores) = (StoreBean){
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

const MBeanList LIST_QUEUES = {
    "the queues",
    "destinationType=Queue,destinationName=*",
    {BRIEF " QueueSize Paused", COLUMNS, REST " DuplicateFromStoreCount"},
    add_queue};
const MBeanList LIST_TOPICS = {
    "the topics", "destinationType=Topic,destinationName=*", {BRIEF, COLUMNS, REST}, add_topic};
/* Matched by consumerId, since an offline subscription reports Durable=false. */
const MBeanList LIST_DURABLES = {
    "the durable subscriptions",
    "endpoint=Consumer,consumerId=Durable*,*",
    {"ClientId SubscriptionName DestinationName Selector Active "
     "PendingQueueSize DispatchedQueueSize EnqueueCounter DequeueCounter "
     "DispatchedCounter"},
    add_durable};
const MBeanList LIST_STORES = {"the stores",
                               "service=PersistenceAdapter,instanceName=*",
                               {"Name Size Data Transactions"},
                               add_store};

static int compare_destinations(const void *left, const void *right)
{
    const Destination *a = left, *b = right;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->name, b->name);
}

/* A subscription that moves to another topic can have both MBeans for a moment. */
static void remove_duplicates(Inventory *inventory)
{
    Subscription *all = inventory->subscriptions.items;
    size_t kept = 0;
    for (size_t i = 0; i < inventory->subscriptions.count; i++)
        if (!kept || subscription_compare(&all[kept - 1], &all[i]) != 0)
            all[kept++] = all[i];
        else if (all[i].online == YES)
            all[kept - 1] = all[i];
    inventory->subscriptions.count = kept;
}

/* A counter that fell was reset, and has counted from 0 since. */
static Number counter_increase(Number from, Number to)
{
    return known(from) && known(to) ? number_add(to, to < from ? 0 : -from) : UNKNOWN;
}

static void copy_unread(Destination *now, const Destination *old, Detail detail)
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

static void carry_over_destinations(Inventory *inventory, const Inventory *previous, Millis elapsed)
{
    static const Destination NEW = {0}; /* a new destination's counters began at 0 */
    Arena *arena = shared_arena(inventory);
    Number in = 0, out = 0;
    FOR_EACH (Destination, now, inventory->destinations) {
        const Destination *old = FIND(now, previous->destinations, compare_destinations);
        if (old)
            copy_unread(now, old, inventory->detail);
        else if (inventory->detail < DETAIL_FULL && !now->advisory)
            inventory->full_read_at = 0;
        if (!old && previous->caveat)
            continue;
        old = old ? old : &NEW;
        now->in = trend_of_counter(arena, old->in, old->enqueued, now->enqueued, elapsed);
        now->out = trend_of_counter(arena, old->out, old->dequeued, now->dequeued, elapsed);
        now->growth = trend_of_level(arena, old->growth, old->depth, now->depth, elapsed);
        in = number_add(in, now->advisory ? 0 : counter_increase(old->enqueued, now->enqueued));
        out = number_add(out, now->advisory ? 0 : counter_increase(old->dequeued, now->dequeued));
    }
    inventory->in = trend_of_level(arena, previous->in, 0, in, elapsed);
    inventory->out = trend_of_level(arena, previous->out, 0, out, elapsed);
}

static void carry_over_subscriptions(Inventory *inventory, const Inventory *previous,
                                     Millis elapsed)
{
    FOR_EACH (Subscription, now, inventory->subscriptions) {
        const Subscription *old = FIND(now, previous->subscriptions, subscription_compare);
        if (old)
            now->growth = trend_of_level(shared_arena(inventory), old->growth, old->pending,
                                         now->pending, elapsed);
    }
}

static void *keep_array(Inventory *inventory, void *items, size_t count, size_t size)
{
    items = count ? xreallocarray(items, count, size) : items;
    arena_on_free(shared_arena(inventory), free, items);
    return items;
}

void inventory_keep_rows(Inventory *inventory)
{
    inventory->destinations.items = keep_array(inventory, inventory->destinations.items,
                                               inventory->destinations.count, sizeof(Destination));
    inventory->subscriptions.items =
        keep_array(inventory, inventory->subscriptions.items, inventory->subscriptions.count,
                   sizeof(Subscription));
    inventory->destinations.capacity = inventory->subscriptions.capacity = 0;
}

void inventory_forget_counters(Inventory *inventory)
{
    FOR_EACH (Destination, row, inventory->destinations)
        row->depth = row->enqueued = row->dequeued = row->in_flight = row->expired =
            row->consumers = row->producers = row->blocked_sends = row->duplicates = UNKNOWN;
}

void inventory_sort(Inventory *inventory)
{
    SORT(inventory->destinations, compare_destinations);
    SORT(inventory->subscriptions, subscription_compare);
    SORT(inventory->stores, name_compare);
    remove_duplicates(inventory);
}

const Destination *inventory_find_queue(const Inventory *inventory, const char *name)
{
    Destination key = {DESTINATION_QUEUE, .name = name};
    return FIND(&key, inventory->destinations, compare_destinations);
}

void inventory_carry_over(Inventory *inventory, const Inventory *previous)
{
    if (!previous || !str_equal(previous->broker_id, inventory->broker_id))
        return;
    if (inventory->detail < DETAIL_FULL)
        inventory->full_read_at = previous->full_read_at;
    Millis elapsed = inventory->reading.asked - previous->reading.asked;
    if (inventory->has_destinations && previous->has_destinations)
        carry_over_destinations(inventory, previous, elapsed);
    carry_over_subscriptions(inventory, previous, elapsed);
}
