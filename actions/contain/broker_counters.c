#include "actions/contain/broker_counters.h"

#include "probes/base/str.h"

BrokerCounters broker_counters_of(Arena *arena, const Inventory *inventory, WallTime read_at)
{
    BrokerCounters counters = {.read_at = UNKNOWN, .opened_at = UNKNOWN, .connections = UNKNOWN};
    if (!inventory || !inventory->has_destinations)
        return counters;
    counters.read_at = read_at;
    counters.broker_id = arena_strdup(arena, inventory->broker_id);
    counters.has_durables = inventory->has_subscriptions;
    FOR_EACH (const Destination, row, inventory->destinations)
        if (!row->advisory)
            *ARRAY_PUSH(arena, counters.destinations) = (DestinationCounters){
                .kind = row->kind,
                .name = arena_strdup(arena, row->name),
                .enqueued = row->enqueued,
                .dequeued = row->dequeued,
                .expired = row->expired,
                .in_flight = row->in_flight,
                .depth = row->depth,
            };
    FOR_EACH (const Subscription, row, inventory->subscriptions)
        *ARRAY_PUSH(arena, counters.durables) = (DurableCounters){
            .topic = arena_strdup(arena, row->topic),
            .client_id = arena_strdup(arena, row->client_id),
            .name = arena_strdup(arena, row->name),
            .enqueued = row->enqueued,
            .dequeued = row->dequeued,
            .dispatched = row->dispatched,
            .in_flight = row->in_flight,
            .pending = row->pending,
            .online = row->online,
        };
    return counters;
}

static void put_destination(JsonOut *out, const DestinationCounters *row)
{
    json_begin_object(out, NULL);
    json_put_text(out, "kind", row->kind == DESTINATION_TOPIC ? "topic" : "queue");
    json_put_text(out, "name", row->name);
    json_put_number(out, "enqueued", row->enqueued);
    json_put_number(out, "dequeued", row->dequeued);
    json_put_number(out, "expired", row->expired);
    json_put_number(out, "in_flight", row->in_flight);
    json_put_number(out, "depth", row->depth);
    json_end_object(out);
}

static DestinationCounters read_destination(const cJSON *json)
{
    bool is_topic = str_equal(json_get_text(json, "kind"), "topic");
    return (DestinationCounters){
        .kind = is_topic ? DESTINATION_TOPIC : DESTINATION_QUEUE,
        .name = json_get_text(json, "name"),
        .enqueued = json_get_number(json, "enqueued"),
        .dequeued = json_get_number(json, "dequeued"),
        .expired = json_get_number(json, "expired"),
        .in_flight = json_get_number(json, "in_flight"),
        .depth = json_get_number(json, "depth"),
    };
}

static void put_durable(JsonOut *out, const DurableCounters *row)
{
    json_begin_object(out, NULL);
    json_put_text(out, "topic", row->topic);
    json_put_text(out, "client_id", row->client_id);
    json_put_text(out, "name", row->name);
    json_put_number(out, "enqueued", row->enqueued);
    json_put_number(out, "dequeued", row->dequeued);
    json_put_number(out, "dispatched", row->dispatched);
    json_put_number(out, "in_flight", row->in_flight);
    json_put_number(out, "pending", row->pending);
    json_put_flag(out, "online", row->online);
    json_end_object(out);
}

static DurableCounters read_durable(const cJSON *json)
{
    return (DurableCounters){
        .topic = json_get_text(json, "topic"),
        .client_id = json_get_text(json, "client_id"),
        .name = json_get_text(json, "name"),
        .enqueued = json_get_number(json, "enqueued"),
        .dequeued = json_get_number(json, "dequeued"),
        .dispatched = json_get_number(json, "dispatched"),
        .in_flight = json_get_number(json, "in_flight"),
        .pending = json_get_number(json, "pending"),
        .online = json_get_flag(json, "online"),
    };
}

void broker_counters_put(JsonOut *out, const char *key, const BrokerCounters *counters)
{
    json_begin_object(out, key);
    json_put_number(out, "read_at", counters->read_at);
    json_put_number(out, "opened_at", counters->opened_at);
    json_put_text(out, "broker_id", counters->broker_id);
    json_put_number(out, "connections", counters->connections);
    json_put_flag(out, "connectors_stopped", tristate(counters->connectors_stopped));
    json_begin_array(out, "destinations");
    FOR_EACH (const DestinationCounters, row, counters->destinations)
        put_destination(out, row);
    json_end_array(out);
    json_put_flag(out, "has_durables", tristate(counters->has_durables));
    json_begin_array(out, "durables");
    FOR_EACH (const DurableCounters, row, counters->durables)
        put_durable(out, row);
    json_end_array(out);
    json_end_object(out);
}

BrokerCounters broker_counters_read(Arena *arena, const cJSON *json)
{
    BrokerCounters counters = {
        .read_at = json_get_number(json, "read_at"),
        .opened_at = json_get_number(json, "opened_at"),
        .broker_id = json_get_text(json, "broker_id"),
        .connections = json_get_number(json, "connections"),
        .connectors_stopped = json_get_flag(json, "connectors_stopped") == YES,
        .has_durables = json_get_flag(json, "has_durables") == YES,
    };
    const cJSON *item = NULL, *destinations = json_get(json, "destinations"),
                *durables = json_get(json, "durables");
    cJSON_ArrayForEach(item, destinations)
    {
        if (json_get_text(item, "name"))
            *ARRAY_PUSH(arena, counters.destinations) = read_destination(item);
    }
    cJSON_ArrayForEach(item, durables)
    {
        if (json_get_text(item, "client_id") && json_get_text(item, "name"))
            *ARRAY_PUSH(arena, counters.durables) = read_durable(item);
    }
    return counters;
}
