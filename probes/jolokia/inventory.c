#include "probes/jolokia/inventory.h"

#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/jolokia/hidden_queues.h"
#include "probes/jolokia/inventory_rows.h"

enum { REPLY_LIMIT = 128 * MIB, FULL_READ_INTERVAL = 30 * SECOND };

static const char STATE_ATTRIBUTES[] = "Slave BrokerId UptimeMillis StatisticsEnabled";

typedef struct {
    const JolokiaResponse *before, *queues, *topics, *durables, *consumers, *stores, *recovered;
    const JolokiaResponse *collectors, *version, *after;
} Responses;

typedef struct {
    InventoryBuilder builder;
    Number collection_limit; /* the agent's maxCollectionSize, or UNKNOWN */
    bool statistics_on;      /* otherwise the broker's counters never change */
    bool truncated;
    Strings caveats;
} Reader;

static const JolokiaResponse *request_list(Bulk *bulk, InventoryBuilder *builder,
                                           const char *broker, const MBeanList *list)
{
    Inventory *inventory = builder->inventory;
    Arena *arena = shared_arena(inventory);
    const char *attributes = "";
    for (Detail detail = 0; detail <= inventory->detail && list->attributes[detail]; detail++)
        attributes = arena_printf(arena, "%s %s", attributes, list->attributes[detail]);
    return bulk_read_list(bulk, arena_printf(arena, "%s,%s", broker, list->pattern), attributes,
                          (ListVisitor){list->add_row, builder});
}

static Responses request_all(Bulk *bulk, InventoryBuilder *builder, const char *broker)
{
    Arena *arena = shared_arena(builder->inventory);
    Responses responses;
    responses.before = bulk_read(bulk, broker, STATE_ATTRIBUTES);
    responses.queues = request_list(bulk, builder, broker, &LIST_QUEUES);
    responses.topics = request_list(bulk, builder, broker, &LIST_TOPICS);
    responses.durables = request_list(bulk, builder, broker, &LIST_DURABLES);
    responses.consumers = bulk_search(bulk, arena_printf(arena, "%s,endpoint=Consumer,*", broker));
    responses.stores = request_list(bulk, builder, broker, &LIST_STORES);
    const char *xa = arena_printf(arena, "%s,transactionType=RecoveredXaTransaction,*", broker);
    responses.recovered = bulk_read(bulk, xa, "FormatId GlobalTransactionId");
    responses.collectors =
        bulk_read(bulk, "java.lang:type=GarbageCollector,*", "Name CollectionTime");
    responses.version = bulk_version(bulk);
    responses.after = bulk_read(bulk, broker, STATE_ATTRIBUTES);
    return responses;
}

/* A stopping broker unregisters its MBeans one by one, which would look like shrinking lists. So
 * its state is read before and after the lists, and must be that of one active run. */
static bool check_same_run(Reader *reader, const Responses *responses)
{
    Inventory *inventory = reader->builder.inventory;
    cJSON *before = response_parse(responses->before), *after = response_parse(responses->after);
    const char *id = jmx_text(before, "BrokerId");
    bool same_run =
        json_get_flag(before, "Slave") == NO && json_get_flag(after, "Slave") == NO && id &&
        str_equal(id, jmx_text(after, "BrokerId")) &&
        json_get_number(before, "UptimeMillis") <= json_get_number(after, "UptimeMillis");
    inventory->broker_id = arena_strdup(shared_arena(inventory), id);
    reader->statistics_on = json_get_flag(before, "StatisticsEnabled") != NO;
    cJSON_Delete(before);
    cJSON_Delete(after);
    return same_run || FAIL(&inventory->reading.error, ERROR_FAILED,
                            "the broker stopped or restarted while its lists were being read");
}

/* A list that maxCollectionSize has truncated looks complete, so the agent's setting is read. */
static Number collection_limit(const JolokiaResponse *version)
{
    cJSON *tree = response_parse(version);
    const cJSON *config = json_get(tree, "config");
    Number limit = number_parse(json_get_text(config, "maxCollectionSize"), 10);
    cJSON_Delete(tree);
    return limit > 0 ? limit : UNKNOWN;
}

static void add_caveat(Reader *reader, const char *text)
{
    Arena *arena = shared_arena(reader->builder.inventory);
    *ARRAY_PUSH(arena, reader->caveats) = arena_strdup(arena, text);
}

static bool parse_list(Reader *reader, const JolokiaResponse *response, const MBeanList *list)
{
    JmxCounts counts;
    Error error = {0};
    bool read = jmx_each(response, list->what, list->add_row, &reader->builder, &counts, &error);
    bool at_limit =
        known(reader->collection_limit) && counts.parsed >= (size_t)reader->collection_limit;
    if (read && (counts.unreadable || at_limit)) {
        reader->truncated = true;
        jmx_fail_truncated(list->what, &error);
    }
    if (error.kind)
        add_caveat(reader, error.text);
    return read;
}

/* Detects suppressMBean=endpoint=Consumer: a topic counts consumers, but no consumer has an
 * MBean. An offline durable subscription counts as a consumer too. */
static bool consumers_are_hidden(const Inventory *inventory, const JolokiaResponse *consumers)
{
    if (inventory->subscriptions.count || response_found_mbean(consumers) != NO)
        return false;
    FOR_EACH (const Destination, topic, inventory->destinations)
        if (topic->kind == DESTINATION_TOPIC && !topic->advisory && topic->consumers > 0)
            return true;
    return false;
}

/* Turns XID_[7_globalId&amp;67_branchId&amp;62] of an MBean name into XID:[7,globalId=67,...].
 * Every other _ was a colon, as between the numbers of a JBoss id. */
static const char *decode_xid(Arena *arena, const char *encoded)
{
    Buf xid = {0};
    for (const char *at = encoded; *at;) {
        const char *rest = str_after(at, "&amp;");
        bool comma = str_starts(at, "_globalId") || str_starts(at, "_branchId");
        buf_add(&xid, rest ? "=" : comma ? "," : *at == '_' ? ":" : at, 1);
        at = rest ? rest : at + 1;
    }
    return buf_finish(&xid, arena);
}

static bool add_recovered(void *context, const char *mbean, const cJSON *attributes)
{
    Inventory *inventory = context;
    Arena *arena = shared_arena(inventory);
    const char *xid = jmx_name_part(arena, mbean, "xid");
    if (!xid || !known(json_get_number(attributes, "FormatId")))
        return false;
    *ARRAY_PUSH(arena, inventory->transactions) =
        (XaTransaction){decode_xid(arena, xid), .recovered = true};
    return true;
}

/* A recovered transaction is also in the list of each store that it touches. */
static void merge_transactions(Inventory *inventory)
{
    XaTransaction *all = inventory->transactions.items;
    SORT(inventory->transactions, name_compare);
    size_t kept = 0;
    for (size_t i = 0; i < inventory->transactions.count; i++) {
        if (!kept || !str_equal(all[kept - 1].xid, all[i].xid)) {
            all[kept++] = all[i];
            continue;
        }
        all[kept - 1].recovered |= all[i].recovered;
        FOR_EACH (const TransactionWork, work, all[i].works)
            transaction_works_add(shared_arena(inventory), &all[kept - 1].works, *work);
    }
    inventory->transactions.count = kept;
}

/* The cycles of ZGC and Shenandoah run concurrently with the broker. Their pauses have separate
 * MBeans, which are counted. */
static bool add_collector_time(void *context, const char *mbean, const cJSON *attributes)
{
    (void)mbean;
    Number *total = context, time = json_get_number(attributes, "CollectionTime");
    const char *name = jmx_text(attributes, "Name");
    if (!name || time < 0)
        return false;
    if (!str_ends(name, "Cycles"))
        *total = number_add(*total, time);
    return true;
}

/* The stores must have been parsed, since they list transactions too. */
static void parse_xa_and_gc(Inventory *inventory, const Responses *responses)
{
    JmxCounts counts;
    Error error = {0};
    inventory->has_transactions = jmx_each(responses->recovered, "the transactions", add_recovered,
                                           inventory, &counts, &error);
    merge_transactions(inventory);
    Number total = 0;
    bool read = jmx_each(responses->collectors, "the collectors", add_collector_time, &total,
                         &counts, &error);
    inventory->gc_ms = read && counts.parsed && !counts.unreadable ? total : UNKNOWN;
}

static void parse_lists(Reader *reader, const Responses *responses)
{
    Inventory *inventory = reader->builder.inventory;
    reader->collection_limit = collection_limit(responses->version);
    inventory->has_destinations = parse_list(reader, responses->queues, &LIST_QUEUES) &&
                                  parse_list(reader, responses->topics, &LIST_TOPICS);
    inventory->has_subscriptions = parse_list(reader, responses->durables, &LIST_DURABLES);
    inventory->has_stores = parse_list(reader, responses->stores, &LIST_STORES);
    if (!reader->statistics_on)
        inventory_forget_counters(inventory);
    inventory_sort(inventory);
    parse_xa_and_gc(inventory, responses);
    inventory->has_transactions &= inventory->has_stores && !reader->builder.lacks_transactions;
    if (inventory->has_subscriptions && consumers_are_hidden(inventory, responses->consumers)) {
        inventory->has_subscriptions = false;
        add_caveat(reader, "the broker hides its consumers from JMX; take endpoint=Consumer out of "
                           "suppressMBean");
    }
    if (!reader->statistics_on)
        add_caveat(reader, "the broker keeps no counts; set enableStatistics=\"true\" on <broker>");
}

static void check_hidden_queues(Reader *reader, JolokiaCall *call, const BrokerStats *stats,
                                const Inventory *previous)
{
    Inventory *inventory = reader->builder.inventory;
    hidden_queues_count(call, stats->mbean, inventory, previous);
    if (inventory->hidden_queues <= 0)
        return;
    add_caveat(reader,
               arena_printf(shared_arena(inventory),
                            "the broker hides %lld of its queues from JMX; see suppressMBean",
                            (long long)inventory->hidden_queues));
    inventory->has_destinations = visible_queue_count(inventory) > 0;
}

static void drop_unread_rows(Inventory *inventory)
{
    if (!inventory->has_destinations)
        inventory->destinations.count = 0;
    if (!inventory->has_subscriptions)
        inventory->subscriptions.count = 0;
    if (!inventory->has_stores)
        inventory->stores.count = 0;
}

static bool read_lists(Reader *reader, JolokiaCall *call, const BrokerStats *stats)
{
    if (!stats->mbean)
        return FAIL(&call->reading->error, ERROR_FAILED,
                    "Jolokia shows no broker to read lists from");
    Bulk bulk = {0};
    Responses responses = request_all(&bulk, &reader->builder, stats->mbean);
    bool read = call_post(call, &bulk, REPLY_LIMIT) && check_same_run(reader, &responses);
    if (read)
        parse_lists(reader, &responses);
    inventory_keep_rows(reader->builder.inventory);
    bulk_free(&bulk);
    return read;
}

static bool can_carry_over(const Inventory *previous, const BrokerStats *stats)
{
    return previous && previous->has_destinations && previous->full_read_at &&
           str_equal(previous->broker_id, stats->broker_id) &&
           clock_now() - previous->full_read_at < FULL_READ_INTERVAL;
}

Inventory *jolokia_read_inventory(Jolokia *jolokia, const BrokerStats *stats, Detail detail,
                                  const Inventory *previous, Deadline deadline)
{
    Inventory *inventory = SHARED_NEW(Inventory);
    Reader reader = {.builder.inventory = inventory};
    JolokiaCall call = call_begin(jolokia, deadline, &inventory->reading);
    inventory->hidden_queues = UNKNOWN;
    inventory->detail = can_carry_over(previous, stats) ? detail : DETAIL_FULL;
    inventory->full_read_at = inventory->detail == DETAIL_FULL ? inventory->reading.asked : 0;
    if (read_lists(&reader, &call, stats) && inventory->has_destinations && !reader.truncated)
        check_hidden_queues(&reader, &call, stats, previous);
    if (!call_end(&call)) {
        *inventory =
            (Inventory){.reading = inventory->reading, .hidden_queues = UNKNOWN, .gc_ms = UNKNOWN};
        return inventory;
    }
    drop_unread_rows(inventory);
    inventory_carry_over(inventory, previous);
    if (reader.caveats.count)
        inventory->caveat = str_join(shared_arena(inventory), reader.caveats, ". Also, ");
    return inventory;
}
