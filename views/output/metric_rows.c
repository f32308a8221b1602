#include "views/output/metric_rows.h"

#include <math.h>

#include "probes/base/format.h"
#include "probes/base/name_tree.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/model/clients.h"
#include "probes/model/names.h"

typedef struct {
    Arena *arena;
    const Snapshot *snapshot;
    MetricRows list;
    NameTree totals; /* of NamedTotals */
} Builder;

typedef struct {
    const char *key; /* the values of the labels */
    size_t row;
    RowTotals totals;
} NamedTotals;

static const char *broker_name(const Builder *builder, size_t broker)
{
    return builder->snapshot->brokers[broker].name;
}

static void add_row(Builder *builder, MetricRow row)
{
    row.weight = fmax(row.weight, 0);
    *HEAP_PUSH(builder->list.rows) = row;
}

/* Gives the totals of the row with these labels, which it adds if it is new. */
static RowTotals *add_to_row(Builder *builder, MetricRow row)
{
    Buf text = {0};
    for (const char *const *label = row.labels; *label; label += 2)
        buf_printf(&text, "%zu:%s", strlen(label[1]), label[1]);
    const char *key = buf_finish(&text, builder->arena);
    NamedTotals *named = name_tree_find(&builder->totals, key);
    if (named) {
        builder->list.rows.items[named->row].weight += fmax(row.weight, 0);
        return &named->totals;
    }
    named = ARENA_NEW(builder->arena, NamedTotals);
    *named = (NamedTotals){key, .row = builder->list.rows.count};
    name_tree_add(&builder->totals, named);
    row.item = &named->totals;
    add_row(builder, row);
    return &named->totals;
}

static void add_pair(Builder *builder)
{
    add_row(builder, (MetricRow){.item = builder->snapshot});
}

static void add_brokers(Builder *builder)
{
    for (size_t i = 0; i < BROKER_COUNT(builder->snapshot); i++)
        add_row(builder, (MetricRow){{"broker", broker_name(builder, i)},
                                     .item = &builder->snapshot->brokers[i]});
}

static void add_broker_stats(Builder *builder)
{
    for (size_t i = 0; i < BROKER_COUNT(builder->snapshot); i++) {
        const BrokerStats *stats = builder->snapshot->brokers[i].stats;
        if (stats && stats->product == PRODUCT_CLASSIC)
            add_row(builder, (MetricRow){{"broker", broker_name(builder, i)}, .item = stats});
    }
}

/* A few dead letters matter more than a queue that is merely deep. */
static void add_queues(Builder *builder)
{
    FOR_EACH (const DestinationRow, row, builder->snapshot->catalog->destinations) {
        const Destination *queue = row->destination;
        double weight = row->dlq && queue->depth > 0
                            ? INFINITY
                            : figure_of(queue->depth) + (queue->consumers > 0 ? 0.5 : 0);
        if (queue->kind == DESTINATION_QUEUE)
            add_row(builder, (MetricRow){{"broker", broker_name(builder, row->broker), "queue",
                                          queue->name, "dlq", row->dlq ? "true" : "false"},
                                         queue,
                                         row->broker,
                                         weight});
    }
}

static void add_topics(Builder *builder)
{
    FOR_EACH (const DestinationRow, row, builder->snapshot->catalog->destinations) {
        const Destination *topic = row->destination;
        if (topic->kind == DESTINATION_TOPIC && !topic->advisory)
            add_row(builder,
                    (MetricRow){{"broker", broker_name(builder, row->broker), "topic", topic->name},
                                topic,
                                row->broker,
                                figure_of(topic->enqueued)});
    }
}

static void add_subscriptions(Builder *builder)
{
    FOR_EACH (const SubscriptionRow, row, builder->snapshot->catalog->subscriptions) {
        const Subscription *durable = row->subscription;
        add_row(builder, (MetricRow){{"broker", broker_name(builder, row->broker), "client_id",
                                      durable->client_id, "subscription", durable->name},
                                     durable,
                                     row->broker,
                                     figure_of(durable->pending)});
    }
}

static void add_stores(Builder *builder)
{
    FOR_EACH (const Store, store, builder->snapshot->catalog->stores)
        add_row(builder, (MetricRow){{"broker", broker_name(builder, store->broker), "store",
                                      store->directory},
                                     store,
                                     store->broker,
                                     figure_of(store->used_bytes)});
}

static const Clients *clients_of(const Snapshot *snapshot, size_t broker)
{
    static const Clients NONE;
    const Inventory *inventory = snapshot->catalog->inventories[broker];
    const Clients *clients = inventory ? inventory->clients : NULL;
    return clients && !clients->reading.error.kind ? clients : &NONE;
}

bool metric_rows_have_all_clients(const Snapshot *snapshot)
{
    const Inventory *const *inventories = snapshot->catalog->inventories;
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
        if (inventories[i] && !clients_of(snapshot, i)->scope.everything)
            return false;
    return inventories[0] || inventories[1];
}

static const char *host_label(Arena *arena, const Client *client)
{
    const char *host = client_host(arena, client);
    return host ? host : "";
}

static void add_client_hosts(Builder *builder)
{
    for (size_t i = 0; i < BROKER_COUNT(builder->snapshot); i++) {
        const Clients *clients = clients_of(builder->snapshot, i);
        /* Otherwise the list has only some connections, and the counts would be wrong. */
        if (!clients->scope.everything && !clients->scope.connections)
            continue;
        FOR_EACH (const ClientConnection, connection, clients->connections)
            add_to_row(builder, (MetricRow){{"broker", broker_name(builder, i), "host",
                                             host_label(builder->arena, &connection->client)},
                                            .weight = 1})
                ->count++;
    }
}

/* A generated client id is new with each connection, and would start a new series each time. */
static void add_consumer(Builder *builder, size_t broker, const ClientConsumer *consumer)
{
    const char *id = consumer->client.id;
    const char *destination =
        destination_label(builder->arena, consumer->kind, consumer->destination);
    RowTotals *totals = add_to_row(
        builder, (MetricRow){{"broker", broker_name(builder, broker), "host",
                              host_label(builder->arena, &consumer->client), "client_id",
                              id && !str_starts(id, "ID:") ? id : "", "destination", destination},
                             .weight = figure_of(consumer->unacked)});
    totals->count++;
    totals->unacked = number_add(totals->unacked, consumer->unacked);
}

static void add_consumers(Builder *builder)
{
    for (size_t i = 0; i < BROKER_COUNT(builder->snapshot); i++)
        FOR_EACH (const ClientConsumer, consumer, clients_of(builder->snapshot, i)->consumers)
            if (!consumer->client.own && !str_starts(consumer->destination, "ActiveMQ.Advisory."))
                add_consumer(builder, i, consumer);
}

static void add_bridges(Builder *builder)
{
    for (size_t i = 0; i < BROKER_COUNT(builder->snapshot); i++)
        FOR_EACH (const NetworkBridge, bridge, clients_of(builder->snapshot, i)->bridges)
            add_to_row(builder, (MetricRow){{"broker", broker_name(builder, i), "connector",
                                             bridge->connector},
                                            .weight = !bridge->up})
                ->count += bridge->up;
}

static void add_findings(Builder *builder)
{
    const Review *review = builder->snapshot->review;
    if (!review)
        return;
    FOR_EACH (const Finding, finding, review->findings) {
        /* The review has the worst of each kind first. */
        double place = 1 / (double)(finding - review->findings.items + 2);
        if (!finding->muted_because)
            add_to_row(builder, (MetricRow){{"id", finding->id, "subject", finding->subject,
                                             "severity", severity_name(finding->severity)},
                                            .weight = (int)finding->severity + place})
                ->count = 1;
    }
}

static const struct {
    void (*add)(Builder *builder);
    const char *name;
    size_t limit;
} LISTS[ROW_LISTS] = {
    [ROWS_PAIR] = {add_pair, NULL, SIZE_MAX},
    [ROWS_BROKERS] = {add_brokers, NULL, SIZE_MAX},
    [ROWS_BROKER_STATS] = {add_broker_stats, NULL, SIZE_MAX},
    [ROWS_QUEUES] = {add_queues, "queues", 1000},
    [ROWS_TOPICS] = {add_topics, "topics", 200},
    [ROWS_SUBSCRIPTIONS] = {add_subscriptions, "subscriptions", 500},
    [ROWS_STORES] = {add_stores, "stores", 200},
    [ROWS_CLIENT_HOSTS] = {add_client_hosts, "client_hosts", 200},
    [ROWS_CONSUMERS] = {add_consumers, "consumers", 500},
    [ROWS_BRIDGES] = {add_bridges, "bridges", 200},
    [ROWS_FINDINGS] = {add_findings, "findings", 500},
};

/* The labels break a tie, so that the same rows are kept at each scrape. */
static int by_weight(const void *a, const void *b)
{
    const MetricRow *one = a, *other = b;
    int order = ORDER(other->weight, one->weight);
    for (size_t i = 0; !order && one->labels[i]; i += 2)
        order = strcmp(one->labels[i + 1], other->labels[i + 1]);
    return order;
}

MetricRows metric_rows(Arena *arena, const Snapshot *snapshot, RowList list)
{
    Builder builder = {arena, snapshot, .list.name = LISTS[list].name};
    LISTS[list].add(&builder);
    name_tree_clear(&builder.totals);
    if (builder.list.rows.count > LISTS[list].limit) {
        SORT(builder.list.rows, by_weight);
        builder.list.left_out = builder.list.rows.count - LISTS[list].limit;
        builder.list.rows.count = builder.list.rows.capacity = LISTS[list].limit;
        builder.list.rows.items =
            xreallocarray(builder.list.rows.items, LISTS[list].limit, sizeof(MetricRow));
    }
    arena_on_free(arena, free, builder.list.rows.items);
    return builder.list;
}
