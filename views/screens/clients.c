#include "views/screens/clients.h"

#include <math.h>

#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/checks/clients.h"
#include "probes/model/names.h"
#include "views/screens/tabs.h"
#include "views/widgets/figures.h"

enum { LONG_TRANSACTION = 10 * SECOND };

typedef enum { ROW_CONSUMER, ROW_PRODUCER, ROW_CONNECTION, ROW_BRIDGE } RowKind;

typedef struct {
    RowKind kind;
    size_t broker;
    const Clients *clients;
    Client client; /* of a bridge: the other broker */
    const ClientConsumer *consumer;
    const ClientProducer *producer;
    const ClientConnection *connection; /* also that of a consumer or a producer; or NULL */
    const NetworkBridge *bridge;
} Row;

const Clients *clients_in_full(const Snapshot *snapshot, size_t broker)
{
    const Inventory *inventory = snapshot->catalog->inventories[broker];
    const Clients *clients = inventory ? inventory->clients : NULL;
    return clients && clients->scope.everything && !clients->reading.error.kind ? clients : NULL;
}

ListState clients_state(Arena *arena, const Snapshot *snapshot)
{
    ListState state = snapshot->catalog->destinations_state;
    if (!state.known)
        return state;
    state.known = false;
    state.note = NULL;
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        const Inventory *inventory = snapshot->catalog->inventories[i];
        const Clients *clients = inventory ? inventory->clients : NULL;
        const char *problem = clients && clients->reading.error.kind ? clients->reading.error.text
                              : clients_in_full(snapshot, i)         ? clients->caveat
                              : inventory                            ? "reading"
                                                                     : NULL;
        state.known |= clients_in_full(snapshot, i) != NULL;
        if (problem)
            state.note = arena_printf(arena, "%s: %s", snapshot->brokers[i].name, problem);
    }
    return state;
}

static Cell client(ViewRow row)
{
    const Row *self = row.item;
    if (self->kind == ROW_BRIDGE && !self->bridge->up)
        return cell_none();
    return cell_text(self->client.id, self->client.own ? STYLE_FAINT : STYLE_TEXT);
}

static Cell host(ViewRow row)
{
    const Row *self = row.item;
    if (self->kind == ROW_BRIDGE && !self->bridge->up)
        return cell_none();
    return cell_text(client_host(row.context->arena, &self->client), STYLE_TEXT);
}

static Cell role(ViewRow row)
{
    static const char *const NAMES[] = {[ROW_CONSUMER] = "consumer",
                                        [ROW_PRODUCER] = "producer",
                                        [ROW_CONNECTION] = "connected",
                                        [ROW_BRIDGE] = "bridge"};
    const Row *self = row.item;
    bool durable = self->consumer && self->consumer->subscription;
    return cell_text(durable ? "durable" : NAMES[self->kind], STYLE_LABEL);
}

static Cell destination(ViewRow row)
{
    const Row *self = row.item;
    Arena *arena = row.context->arena;
    if (self->consumer)
        return cell_text(
            destination_label(arena, self->consumer->kind, self->consumer->destination),
            STYLE_TEXT);
    if (self->producer)
        return cell_text(
            destination_label(arena, self->producer->kind, self->producer->destination),
            STYLE_TEXT);
    return self->bridge ? cell_text(self->bridge->connector, STYLE_LABEL) : cell_none();
}

static Cell unacked(ViewRow row)
{
    const Row *self = row.item;
    return self->consumer ? cell_count(self->consumer->unacked) : cell_none();
}

static Cell prefetch(ViewRow row)
{
    const Row *self = row.item;
    return self->consumer ? cell_count(self->consumer->prefetch) : cell_none();
}

static Cell rate(ViewRow row)
{
    const Row *self = row.item;
    if (!self->consumer && !self->producer)
        return cell_none();
    Trend trend = self->consumer ? self->consumer->rate : self->producer->rate;
    Cell cell = cell_figure(trend_latest(trend), STYLE_TEXT);
    cell.chart = (Chart){.trend = trend, .style = self->consumer ? STYLE_OUTFLOW : STYLE_INFLOW};
    return cell;
}

static Cell protocol(ViewRow row)
{
    const Row *self = row.item;
    return self->bridge ? cell_none() : cell_text(self->client.protocol, STYLE_LABEL);
}

static Cell user(ViewRow row)
{
    const Row *self = row.item;
    return self->bridge ? cell_none() : cell_text(self->client.user, STYLE_LABEL);
}

static Cell selector(ViewRow row)
{
    const ClientConsumer *consumer = ((const Row *)row.item)->consumer;
    return consumer && consumer->selector ? cell_text(consumer->selector, STYLE_LABEL)
                                          : cell_none();
}

static const Holding *holding_of(ViewRow row)
{
    const ClientConsumer *consumer = ((const Row *)row.item)->consumer;
    const Holding *holding =
        consumer ? review_holding(row.context->snapshot->review, consumer->id) : NULL;
    return holding && consumer->unacked > 0 ? holding : NULL;
}

static const Sighting *sighting_of(const Row *row)
{
    return row->client.id && !row->bridge
               ? FIND(&row->client, row->clients->sightings, client_compare)
               : NULL;
}

/* The worst that can be said of the row, or no text. */
static Cell trouble(ViewRow row)
{
    const Row *self = row.item;
    const Holding *holding = holding_of(row);
    const Sighting *sighting = sighting_of(self);
    const ClientConnection *connection = self->connection;
    if (self->producer && self->producer->blocked == YES)
        return cell_text("blocked", STYLE_CRITICAL);
    if (holding && holding->state == CONSUMER_STUCK)
        return cell_text("stuck", STYLE_CRITICAL);
    if (self->bridge && !self->bridge->up)
        return cell_text("down", STYLE_CRITICAL);
    if (holding && holding->state == CONSUMER_HOARDING)
        return cell_text("hoarding", STYLE_WARNING);
    if (sighting && sighting_is_loop(sighting, self->clients->reading.answered))
        return cell_text("reconnects", STYLE_WARNING);
    if (connection && connection->transaction_age >= LONG_TRANSACTION)
        return cell_text(
            arena_printf(row.context->arena, "tx %s",
                         format_duration(row.context->arena, (double)connection->transaction_age)),
            STYLE_WARNING);
    if (holding && holding->state == CONSUMER_MAYBE_STUCK)
        return cell_text("no acks", STYLE_WARNING);
    if (connection && connection->blocked == YES)
        return cell_text("not reading", STYLE_WARNING);
    /* The broker calls every consumer slow whose prefetch is full, which is normal on a queue. */
    if (self->consumer && self->consumer->slow && self->consumer->kind == DESTINATION_TOPIC)
        return cell_text("slow", STYLE_WARNING);
    return (Cell){0};
}

/* Sorts by the style, and within a style by the messages that are held. */
static Cell state(ViewRow row)
{
    static const double RANK = 1e10;
    const Row *self = row.item;
    Cell cell = trouble(row);
    if (!cell.text)
        cell = cell_text(self->client.own ? "amqtop" : self->bridge ? "up" : "-", STYLE_FAINT);
    cell.figure = RANK * (cell.style == STYLE_CRITICAL ? 2 : cell.style == STYLE_WARNING) +
                  (self->consumer ? fmax((double)self->consumer->unacked, 0) : 0) -
                  (self->kind == ROW_CONNECTION);
    return cell;
}

static const Column COLUMNS[] = {
    {"CLIENT", COLUMN_NAME, 13, 0, client, NULL, "The client id; for a bridge, the other broker"},
    {"HOST", COLUMN_NAME, 15, 0, host, NULL, "Where the client connects from"},
    {"ROLE", COLUMN_TEXT, 9, 1, role, NULL,
     "Consumer, durable subscriber, producer or network bridge; or connected, and none of these"},
    {"DESTINATION", COLUMN_NAME, 12, 0, destination, NULL,
     "What the client reads or sends to; for a bridge, its network connector"},
    {"UNACKED", COLUMN_FIGURE, 7, 0, unacked, format_count,
     "Messages that the consumer has been given, and has not acknowledged"},
    {"PREFETCH", COLUMN_FIGURE, 8, 3, prefetch, format_count,
     "How many messages the consumer may be given ahead"},
    {"RATE", COLUMN_FIGURE, 6, 2, rate, format_rate,
     "Messages acknowledged or sent between the last two polls, with a chart of earlier rates"},
    {NULL, COLUMN_SPARKLINE, 6, 7, rate, NULL, NULL},
    {"STATE", COLUMN_FIGURE, 11, 0, state, format_count,
     "Blocked by flow control; stuck, no acks, hoarding, reconnects or down, as in Findings; tx "
     "and the age of a long transaction; not reading its socket; or a slow subscriber"},
    {"PROTOCOL", COLUMN_TEXT, 8, 4, protocol, NULL, "The protocol of the transport connector"},
    {"USER", COLUMN_NAME, 10, 5, user, NULL,
     "The login, which the broker shows only with populateUserNameInMBeans"},
    {"SELECTOR", COLUMN_TEXT, 14, 6, selector, NULL, "The consumer's selector"},
};

enum { STATE_COLUMN = 8 };

/* In the top-level view, the subject has no name. */
static bool shows_consumer(RowId subject, const ClientConsumer *consumer)
{
    if (subject.qualifier)
        return str_equal(consumer->client.id, subject.name) &&
               str_equal(consumer->subscription, subject.qualifier);
    return !subject.name ||
           consumer_reads(consumer, (DestinationName){(DestinationKind)subject.kind, subject.name});
}

/* A durable subscription's producers are those of its topic. */
static bool shows_producer(const ViewContext *context, const ClientProducer *producer)
{
    RowId subject = context->subject;
    DestinationName wanted = {(DestinationKind)subject.kind, subject.name};
    if (subject.qualifier) {
        const Inventory *inventory = context->snapshot->catalog->inventories[subject.broker];
        const Subscription *durable = subscription_find(inventory, subject.name, subject.qualifier);
        wanted = (DestinationName){DESTINATION_TOPIC, durable ? durable->topic : NULL};
    }
    return !subject.name || (wanted.name && producer_sends_to(producer, wanted));
}

static void add_row(const ViewContext *context, TableRows *rows, Row row, bool *listed)
{
    if (!row.connection && !row.bridge)
        row.connection = clients_find_connection(row.clients, row.client.id);
    if (row.connection)
        listed[row.connection - row.clients->connections.items] = true;
    ROWS_ADD_COPY(context->arena, *rows, row);
}

/* A client that loops is often between two connections. */
static void add_others(const ViewContext *context, TableRows *rows, size_t broker, bool *listed)
{
    const Clients *clients = clients_in_full(context->snapshot, broker);
    FOR_EACH (const ClientConnection, connection, clients->connections)
        if (!listed[connection - clients->connections.items])
            add_row(context, rows,
                    (Row){ROW_CONNECTION, broker, clients, connection->client,
                          .connection = connection},
                    listed);
    FOR_EACH (const Sighting, sighting, clients->sightings)
        if (sighting_is_loop(sighting, clients->reading.answered) &&
            !clients_find_connection(clients, sighting->client.id))
            add_row(context, rows,
                    (Row){ROW_CONNECTION, broker, clients, .client = sighting->client}, listed);
    FOR_EACH (const NetworkBridge, bridge, clients->bridges)
        add_row(context, rows,
                (Row){ROW_BRIDGE,
                      broker,
                      clients,
                      {.id = bridge->peer, .address = bridge->address},
                      .bridge = bridge},
                listed);
}

static TableRows rows(const ViewContext *context)
{
    TableRows found = {0};
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        const Clients *clients = clients_in_full(context->snapshot, i);
        if (!clients || (context->subject.name && context->subject.broker != i))
            continue;
        bool *listed = arena_alloc(context->arena, clients->connections.count, sizeof *listed);
        FOR_EACH (const ClientConsumer, consumer, clients->consumers)
            if (shows_consumer(context->subject, consumer))
                add_row(context, &found,
                        (Row){ROW_CONSUMER, i, clients, consumer->client, .consumer = consumer},
                        listed);
        FOR_EACH (const ClientProducer, producer, clients->producers)
            if (shows_producer(context, producer))
                add_row(context, &found,
                        (Row){ROW_PRODUCER, i, clients, producer->client, .producer = producer},
                        listed);
        if (!context->subject.name)
            add_others(context, &found, i, listed);
    }
    return found;
}

static RowId row_id(const void *row)
{
    const Row *self = row;
    if (self->bridge)
        return (RowId){self->bridge->connector, self->bridge->address, ROW_BRIDGE, self->broker};
    const char *id = self->consumer   ? self->consumer->id
                     : self->producer ? self->producer->id
                                      : NULL;
    return (RowId){client_name(&self->client), id, (int)self->kind, self->broker};
}

static Target target(const ViewContext *context, RowId row)
{
    (void)context;
    return row.kind == ROW_BRIDGE ? (Target){0} : (Target){OPERAND_CLIENT, .name = row.name};
}

static void add_consumer_fields(ViewRow row, Panel *panel, const ClientConsumer *consumer)
{
    panel_heading(panel, "Consumer");
    panel_text(panel, "destination", STYLE_TEXT, destination(row).text);
    panel_optional(panel, "subscription", STYLE_TEXT, consumer->subscription);
    panel_optional(panel, "selector", STYLE_TEXT, consumer->selector);
    panel_optional(panel, "exclusive", STYLE_TEXT, consumer->exclusive ? "yes" : NULL);
    panel_optional(panel, "network", STYLE_TEXT,
                   consumer->network ? "it forwards to another broker" : NULL);
    panel_printf(panel, "unacked", STYLE_TEXT, "%s, with a prefetch of %s",
                 format_count(panel->arena, figure_of(consumer->unacked)),
                 format_count(panel->arena, figure_of(consumer->prefetch)));
    const Holding *holding = holding_of(row);
    if (holding && holding->state != CONSUMER_WORKING)
        panel_printf(panel, "last ack", STYLE_TEXT, "none since %s or earlier",
                     format_date(panel->arena, holding->unacked_since));
    figures_add_rate(panel, "acks", rate(row).chart);
    panel_count(panel, "dispatched", consumer->dispatched);
    panel_count(panel, "dequeued", consumer->dequeued);
    panel_text(panel, "id", STYLE_FAINT, consumer->id);
}

static void add_producer_fields(ViewRow row, Panel *panel, const ClientProducer *producer)
{
    panel_heading(panel, "Producer");
    panel_text(panel, producer->anonymous ? "last sent to" : "destination", STYLE_TEXT,
               destination(row).text);
    figures_add_tristate(panel, "blocked", producer->blocked,
                         cell_text("yes: a send waits for memory or store space", STYLE_CRITICAL),
                         cell_text("no", STYLE_TEXT));
    panel_figure(panel, "has waited", format_duration, figure_of(producer->blocked_for));
    figures_add_rate(panel, "sends", rate(row).chart);
    panel_count(panel, "sent", producer->sent);
    panel_text(panel, "id", STYLE_FAINT, producer->id);
}

static void add_bridge_fields(Panel *panel, const NetworkBridge *bridge)
{
    panel_text(panel, "connector", STYLE_TEXT, bridge->connector);
    if (!bridge->up) {
        panel_text(panel, "state", STYLE_CRITICAL, "down: the connector has no bridge");
        return;
    }
    panel_text(panel, "broker", STYLE_TEXT, bridge->peer);
    panel_text(panel, "address", STYLE_TEXT, bridge->address);
    panel_text(panel, "opened by", STYLE_TEXT,
               bridge->inbound ? "the other broker" : "this broker");
    panel_count(panel, "forwarded", bridge->forwarded);
    panel_count(panel, "received", bridge->received);
}

static void detail(ViewRow row, Panel *panel)
{
    const Row *self = row.item;
    if (self->bridge) {
        add_bridge_fields(panel, self->bridge);
        return;
    }
    Cell worst = trouble(row);
    panel_text(panel, "client", STYLE_TEXT, self->client.id);
    panel_text(panel, "address", STYLE_TEXT, self->client.address);
    panel_optional(panel, "state", worst.style, worst.text);
    panel_text(panel, "protocol", STYLE_TEXT, self->client.protocol);
    panel_text(panel, "user", self->client.user ? STYLE_TEXT : STYLE_FAINT,
               self->client.user ? self->client.user
                                 : "none, or the broker lacks populateUserNameInMBeans=\"true\"");
    const ClientConnection *connection = self->connection;
    if (connection && connection->transactions > 0)
        panel_printf(panel, "transactions", STYLE_TEXT, "%s open, the oldest for at least %s",
                     format_count(panel->arena, (double)connection->transactions),
                     format_duration(panel->arena, figure_of(connection->transaction_age)));
    const Sighting *sighting = sighting_of(self);
    if (sighting && sighting->reconnects)
        panel_printf(panel, "reconnects", STYLE_TEXT, "at least %s",
                     format_count(panel->arena, (double)sighting->reconnects));
    if (self->consumer)
        add_consumer_fields(row, panel, self->consumer);
    if (self->producer)
        add_producer_fields(row, panel, self->producer);
}

/* JMX has only the last destination of a producer that names one with each message. */
static void note_anonymous_producers(const ViewContext *context, Page *page)
{
    const Clients *clients = clients_in_full(context->snapshot, context->subject.broker);
    Number others = 0;
    for (size_t i = 0; clients && i < clients->producers.count; i++)
        others += clients->producers.items[i].anonymous &&
                  !shows_producer(context, &clients->producers.items[i]);
    if (others)
        page_note(context, page, STYLE_LABEL,
                  arena_printf(context->arena, "%s last sent elsewhere, and may send here too.",
                               format_plural(context->arena, others, "anonymous producer")));
}

static void page(const ViewContext *context, Page *page)
{
    Arena *arena = context->arena;
    if (!context->pair) {
        page_note(context, page, STYLE_UNKNOWN,
                  "The history keeps no lists of clients. Its findings name the clients at fault.");
        return;
    }
    ListState list = clients_state(arena, context->snapshot);
    page_list_state(context, page, &list,
                    context->subject.name ? "It has no consumer, and no producer of its own."
                                          : "No client is connected.");
    if (context->subject.name)
        note_anonymous_producers(context, page);
    Number connections = 0, consumers = 0, producers = 0;
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        const Clients *clients = clients_in_full(context->snapshot, i);
        connections += clients ? (Number)clients->connections.count : 0;
        consumers += clients ? (Number)clients->consumers.count : 0;
        producers += clients ? (Number)clients->producers.count : 0;
    }
    if (list.known && !context->subject.name)
        line_printf(arena, &page->summary, STYLE_LABEL, "%s, %s, %s",
                    format_plural(arena, connections, "connection"),
                    format_plural(arena, consumers, "consumer"),
                    format_plural(arena, producers, "producer"));
}

const View VIEW_CLIENTS = {
    .name = "Clients",
    .help = "Consumers, producers, other connections and network bridges. Those in trouble come "
            "first, then those that hold the most messages.",
    .page = page,
    VIEW_COLUMNS(COLUMNS),
    .sort = STATE_COLUMN,
    .per_broker = true,
    .rows = rows,
    .row_id = row_id,
    .detail = detail,
    .target = target,
    .shows_clients = true,
    .newest_first = true,
};
