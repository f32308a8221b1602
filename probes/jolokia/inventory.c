#include "probes/jolokia/inventory.h"

#include <string.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/jolokia/hidden_queues.h"
#include "probes/jolokia/inventory_rows.h"
#include "probes/jolokia/xa_and_gc.h"

enum { REPLY_LIMIT = 128 * MIB, WHOLE_EVERY = 30 * SECOND };

static const char STATE_ATTRIBUTES[] = "Slave BrokerId UptimeMillis StatisticsEnabled";

typedef struct {
    const JolokiaResponse *before, *queues, *topics, *durables, *consumers, *stores, *version,
        *after;
    UpkeepAnswers upkeep;
} Answers;

typedef struct {
    InventoryBuilder rows;
    Number collection_limit; /* the agent's maxCollectionSize, or UNKNOWN */
    bool cut;
    Strings caveats;
} Reader;

static const JolokiaResponse *ask_for(Bulk *bulk, Inventory *inventory, const char *broker,
                                      const MBeanList *kind)
{
    Arena *arena = shared_arena(inventory);
    const char *attributes = "";
    for (Detail detail = 0; detail <= inventory->detail && kind->attributes[detail]; detail++)
        attributes = arena_printf(arena, "%s %s", attributes, kind->attributes[detail]);
    return bulk_read(bulk, arena_printf(arena, "%s,%s", broker, kind->pattern), attributes);
}

static Answers ask(Bulk *bulk, Inventory *inventory, const char *broker)
{
    Arena *arena = shared_arena(inventory);
    Answers answers;
    answers.before = bulk_read(bulk, broker, STATE_ATTRIBUTES);
    answers.queues = ask_for(bulk, inventory, broker, &ROWS_QUEUES);
    answers.topics = ask_for(bulk, inventory, broker, &ROWS_TOPICS);
    answers.durables = ask_for(bulk, inventory, broker, &ROWS_DURABLES);
    answers.consumers = bulk_search(bulk, arena_printf(arena, "%s,endpoint=Consumer,*", broker));
    answers.stores = ask_for(bulk, inventory, broker, &ROWS_STORES);
    answers.upkeep = upkeep_ask(bulk, arena, broker);
    answers.version = bulk_version(bulk);
    answers.after = bulk_read(bulk, broker, STATE_ATTRIBUTES);
    return answers;
}

/* A broker that stops unregisters its MBeans one by one, which would read as lists that shrink. */
static bool take_state(Reader *reader, const Answers *answers)
{
    Inventory *inventory = reader->rows.inventory;
    cJSON *before = response_parse(answers->before), *after = response_parse(answers->after);
    const char *id = jmx_text(before, "BrokerId");
    bool steady = json_get_flag(before, "Slave") == NO && json_get_flag(after, "Slave") == NO &&
                  id && str_equal(id, jmx_text(after, "BrokerId")) &&
                  json_get_number(before, "UptimeMillis") <= json_get_number(after, "UptimeMillis");
    inventory->broker_id = arena_strdup(shared_arena(inventory), id);
    reader->rows.counting = json_get_flag(before, "StatisticsEnabled") != NO;
    cJSON_Delete(before);
    cJSON_Delete(after);
    return steady || FAIL(&inventory->reading.error, ERROR_FAILED,
                          "the broker stopped serving while its lists were being read");
}

/* A list that this limit cut looks like any other, but the agent does tell its settings. */
static Number collection_limit(const JolokiaResponse *version)
{
    cJSON *tree = response_parse(version);
    const cJSON *config = json_get(tree, "config");
    Number limit = number_parse(json_get_text(config, "maxCollectionSize"), 10);
    cJSON_Delete(tree);
    return limit > 0 ? limit : UNKNOWN;
}

static size_t count_members(const JolokiaResponse *answer)
{
    size_t count = 0;
    for (JsonWalk walk = {.over = answer->value}; json_next(&walk);)
        count++;
    return count;
}

/* Growing the arrays row by row would leave as much again behind in the arena. */
static void make_room(Inventory *inventory, const Answers *answers)
{
    Arena *arena = shared_arena(inventory);
    size_t destinations = count_members(answers->queues) + count_members(answers->topics);
    inventory->destinations.items = arena_alloc(arena, destinations, sizeof(Destination));
    inventory->subscriptions.items =
        arena_alloc(arena, count_members(answers->durables), sizeof(Subscription));
    inventory->stores.items = arena_alloc(arena, count_members(answers->stores), sizeof(StoreBean));
}

static void add_caveat(Reader *reader, const char *text)
{
    Arena *arena = shared_arena(reader->rows.inventory);
    *ARRAY_PUSH(arena, reader->caveats) = arena_strdup(arena, text);
}

static bool take_list(Reader *reader, const JolokiaResponse *answer, const MBeanList *kind)
{
    JmxTally tally;
    Error error = {0};
    bool read = jmx_each(answer, kind->what, kind->take, &reader->rows, &tally, &error);
    bool at_limit =
        known(reader->collection_limit) && tally.taken >= (size_t)reader->collection_limit;
    if (read && (tally.unreadable || at_limit)) {
        reader->cut = true;
        jmx_fail_cut(kind->what, &error);
    }
    if (error.kind)
        add_caveat(reader, error.text);
    return read;
}

/* An offline durable subscription counts as a consumer too. */
static bool consumers_are_hidden(const Inventory *inventory, const JolokiaResponse *consumers)
{
    if (inventory->subscriptions.count || response_found_mbean(consumers) != NO)
        return false;
    FOR_EACH (const Destination, topic, inventory->destinations)
        if (topic->kind == DESTINATION_TOPIC && !topic->advisory && topic->consumers > 0)
            return true;
    return false;
}

static void take_lists(Reader *reader, const Answers *answers)
{
    Inventory *inventory = reader->rows.inventory;
    reader->collection_limit = collection_limit(answers->version);
    make_room(inventory, answers);
    inventory->has_destinations = take_list(reader, answers->queues, &ROWS_QUEUES) &&
                                  take_list(reader, answers->topics, &ROWS_TOPICS);
    inventory->has_subscriptions = take_list(reader, answers->durables, &ROWS_DURABLES);
    inventory->has_stores = take_list(reader, answers->stores, &ROWS_STORES);
    rows_sort(inventory);
    upkeep_take(inventory, answers->upkeep);
    if (inventory->has_subscriptions && consumers_are_hidden(inventory, answers->consumers)) {
        inventory->has_subscriptions = false;
        add_caveat(reader, "the broker hides its consumers from JMX; take endpoint=Consumer out of "
                           "suppressMBean");
    }
    if (!reader->rows.counting)
        add_caveat(reader, "the broker keeps no counts; set enableStatistics=\"true\" on <broker>");
}

static void note_hidden_queues(Reader *reader, JolokiaCall *call, const BrokerStats *stats,
                               const Inventory *previous)
{
    Inventory *inventory = reader->rows.inventory;
    census_take(call, stats->mbean, inventory, previous);
    if (inventory->hidden_queues <= 0)
        return;
    add_caveat(reader,
               arena_printf(shared_arena(inventory),
                            "the broker hides %lld of its queues from JMX; see suppressMBean",
                            (long long)inventory->hidden_queues));
    inventory->has_destinations = census_visible_queues(inventory) > 0;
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
    Answers answers = ask(&bulk, reader->rows.inventory, stats->mbean);
    bool read = call_post(call, &bulk, REPLY_LIMIT) && take_state(reader, &answers);
    if (read)
        take_lists(reader, &answers);
    bulk_free(&bulk);
    return read;
}

static bool can_supply_rest(const Inventory *previous, const BrokerStats *stats)
{
    return previous && previous->has_destinations && previous->full_read_at &&
           str_equal(previous->broker_id, stats->broker_id) &&
           clock_now() - previous->full_read_at < WHOLE_EVERY;
}

Inventory *jolokia_read_inventory(Jolokia *jolokia, const BrokerStats *stats, Detail detail,
                                  const Inventory *previous, Deadline deadline)
{
    Inventory *inventory = SHARED_NEW(Inventory);
    Reader reader = {.rows.inventory = inventory};
    JolokiaCall call = call_begin(jolokia, deadline, &inventory->reading);
    inventory->hidden_queues = UNKNOWN;
    inventory->detail = can_supply_rest(previous, stats) ? detail : DETAIL_FULL;
    inventory->full_read_at = inventory->detail == DETAIL_FULL ? inventory->reading.asked : 0;
    if (read_lists(&reader, &call, stats) && inventory->has_destinations && !reader.cut)
        note_hidden_queues(&reader, &call, stats, previous);
    if (!call_end(&call)) {
        *inventory =
            (Inventory){.reading = inventory->reading, .hidden_queues = UNKNOWN, .gc_ms = UNKNOWN};
        return inventory;
    }
    drop_unread_rows(inventory);
    rows_follow(inventory, previous);
    if (reader.caveats.count)
        inventory->caveat = str_join(shared_arena(inventory), reader.caveats, ". Also, ");
    return inventory;
}
