#include "probes/jolokia/client_rows.h"

#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/model/names.h"

enum { SIGHTING_LIFETIME = 3 * MINUTE };

static const char NOT_SET[] = "NOTSET"; /* the broker's word for a missing name */

static const char *copy_text(Clients *clients, const cJSON *attributes, const char *name)
{
    const char *text = jmx_text(attributes, name);
    return text && *text ? arena_strdup(shared_arena(clients), text) : NULL;
}

/* To export a durable subscription, amqtop borrows its client id. The connection id is always its
 * own. */
static Client parse_client(Clients *clients, const cJSON *attributes)
{
    const char *id = copy_text(clients, attributes, "ClientId");
    const char *connection = jmx_text(attributes, "ConnectionId");
    return (Client){.id = id,
                    .user = copy_text(clients, attributes, "UserName"),
                    .own = (id && str_starts(id, OWN_ID_PREFIX)) ||
                           (connection && str_starts(connection, OWN_ID_PREFIX))};
}

static DestinationKind parse_kind(const cJSON *attributes)
{
    return json_get_flag(attributes, "DestinationTopic") == YES ? DESTINATION_TOPIC
                                                                : DESTINATION_QUEUE;
}

static bool add_connection(void *context, const char *mbean, const cJSON *attributes)
{
    Clients *clients = context;
    Arena *arena = shared_arena(clients);
    ClientConnection connection = {
        .client = parse_client(clients, attributes),
        .mbean = arena_strdup(arena, mbean),
        .connector = jmx_name_part(arena, mbean, "connectorName"),
        .slow = json_get_flag(attributes, "Slow"),
        .blocked = json_get_flag(attributes, "Blocked"),
        .transactions = json_get_number(attributes, "ActiveTransactionCount"),
        .transaction_age = json_get_number(attributes, "OldestActiveTransactionDuration"),
    };
    connection.client.address = copy_text(clients, attributes, "RemoteAddress");
    if (connection.client.address || connection.client.id)
        *ARRAY_PUSH(arena, clients->connections) = connection;
    return connection.slow != TRI_UNKNOWN; /* a socket that has just closed has neither */
}

static bool add_consumer(void *context, const char *mbean, const cJSON *attributes)
{
    Clients *clients = context;
    Arena *arena = shared_arena(clients);
    const char *destination = jmx_text(attributes, "DestinationName");
    if (json_get_flag(attributes, "Active") == NO ||
        (destination && str_starts(destination, "ActiveMQ.Advisory.TempQueue,")))
        return true;
    const char *connection = jmx_text(attributes, "ConnectionId");
    Number session = json_get_number(attributes, "SessionId");
    Number number = json_get_number(attributes, "SubscriptionId");
    if (!destination || !connection || !known(session) || !known(number))
        return false;
    *ARRAY_PUSH(arena, clients->consumers) = (ClientConsumer){
        .client = parse_client(clients, attributes),
        .id =
            arena_printf(arena, "%s:%lld:%lld", connection, (long long)session, (long long)number),
        .mbean = arena_strdup(arena, mbean),
        .kind = parse_kind(attributes),
        .destination = arena_strdup(arena, destination),
        .subscription = copy_text(clients, attributes, "SubscriptionName"),
        .selector = copy_text(clients, attributes, "Selector"),
        .prefetch = json_get_number(attributes, "PrefetchSize"),
        .priority = json_get_number(attributes, "Priority"),
        .unacked = json_get_number(attributes, "DispatchedQueueSize"),
        .pending = json_get_number(attributes, "PendingQueueSize"),
        .dispatched = json_get_number(attributes, "DispatchedCounter"),
        .dequeued = json_get_number(attributes, "DequeueCounter"),
        .exclusive = json_get_flag(attributes, "Exclusive") == YES,
        .slow = json_get_flag(attributes, "SlowConsumer") == YES,
        .network = json_get_flag(attributes, "Network") == YES,
    };
    return true;
}

static bool add_producer(void *context, const char *mbean, const cJSON *attributes)
{
    Clients *clients = context;
    const char *id = jmx_text(attributes, "ProducerId");
    const char *destination = jmx_text(attributes, "DestinationName");
    bool anonymous = strstr(mbean, "endpoint=dynamicProducer");
    if (!id || !destination)
        return false;
    if (anonymous && str_equal(destination, NOT_SET))
        return true;
    Arena *arena = shared_arena(clients);
    *ARRAY_PUSH(arena, clients->producers) = (ClientProducer){
        .client = parse_client(clients, attributes),
        .id = arena_strdup(arena, id),
        .kind = parse_kind(attributes),
        .destination = arena_strdup(arena, destination),
        .anonymous = anonymous,
        .blocked = json_get_flag(attributes, "ProducerBlocked"),
        .blocked_for = json_get_number(attributes, "TotalTimeBlocked"),
        .sent = json_get_number(attributes, "SentCount"),
    };
    return true;
}

static bool add_bridge(void *context, const char *mbean, const cJSON *attributes)
{
    Clients *clients = context;
    Arena *arena = shared_arena(clients);
    const char *connector = jmx_name_part(arena, mbean, "networkConnectorName");
    if (!connector)
        return false;
    *ARRAY_PUSH(arena, clients->bridges) = (NetworkBridge){
        .connector = connector,
        .up = true,
        .inbound = json_get_flag(attributes, "CreatedByDuplex") == YES,
        .peer = copy_text(clients, attributes, "RemoteBrokerName"),
        .address = copy_text(clients, attributes, "RemoteAddress"),
        .forwarded = json_get_number(attributes, "DequeueCounter"),
        .received = json_get_number(attributes, "ReceivedCounter"),
    };
    return true;
}

static bool add_network_connector(void *context, const char *mbean, const cJSON *attributes)
{
    (void)attributes;
    Clients *clients = context;
    Arena *arena = shared_arena(clients);
    const char *connector = jmx_name_part(arena, mbean, "networkConnectorName");
    FOR_EACH (const NetworkBridge, bridge, clients->bridges)
        if (!bridge->inbound && str_equal(bridge->connector, connector))
            return true;
    if (connector)
        *ARRAY_PUSH(arena, clients->bridges) =
            (NetworkBridge){connector, .forwarded = UNKNOWN, .received = UNKNOWN};
    return connector;
}

const ClientRows CONNECTION_ROWS = {"the connections",
                                    "ClientId RemoteAddress UserName Slow Blocked "
                                    "ActiveTransactionCount OldestActiveTransactionDuration",
                                    add_connection};
const ClientRows CONSUMER_ROWS = {
    "the consumers",
    "ClientId ConnectionId SessionId SubscriptionId UserName Active DestinationName "
    "DestinationTopic SubscriptionName Selector PrefetchSize Priority DispatchedQueueSize "
    "PendingQueueSize DispatchedCounter DequeueCounter Exclusive SlowConsumer Network",
    add_consumer};
const ClientRows PRODUCER_ROWS = {"the producers",
                                  "ClientId ConnectionId ProducerId UserName DestinationName "
                                  "DestinationTopic ProducerBlocked TotalTimeBlocked SentCount",
                                  add_producer};
const ClientRows BRIDGE_ROWS = {
    "the network bridges",
    "RemoteBrokerName RemoteAddress CreatedByDuplex DequeueCounter ReceivedCounter", add_bridge};
const ClientRows NETWORK_CONNECTOR_ROWS = {"the network connectors", "Name Duplex",
                                           add_network_connector};

/* While a client takes over its own id from a dead socket, two connections have that id. */
static int compare_connections(const void *a, const void *b)
{
    const Client *one = a, *other = b;
    int order = client_compare(one, other);
    return order || !one->address || !other->address ? order : strcmp(one->address, other->address);
}

void client_rows_sort(Clients *clients)
{
    SORT_UNIQUE(clients->connections, compare_connections);
    SORT_UNIQUE(clients->consumers, consumer_compare);
    SORT_UNIQUE(clients->producers, producer_compare);
}

/* A scheme is a protocol with its transports, as in stomp+nio+ssl. OpenWire has only the latter. */
static const char *protocol_of(Arena *arena, const BrokerStats *stats, const char *connector)
{
    static const char *const OPENWIRE[] = {"tcp", "ssl", "nio", "udp", "http", "https", "vm"};
    const char *uri = broker_connector_uri(stats, connector);
    if (!uri)
        return NULL;
    const char *scheme = arena_strndup(arena, uri, strcspn(uri, "+:"));
    for (size_t i = 0; i < COUNT_OF(OPENWIRE); i++)
        if (str_equal(scheme, OPENWIRE[i]))
            return "openwire";
    return scheme;
}

static void join_client(Clients *clients, Client *client)
{
    ClientConnection *connection =
        client->id ? FIND(client, clients->connections, client_compare) : NULL;
    if (!connection)
        return;
    client->address = connection->client.address;
    client->protocol = connection->client.protocol;
    connection->client.own |= client->own;
}

void client_rows_join(Clients *clients, const BrokerStats *stats)
{
    FOR_EACH (ClientConnection, connection, clients->connections)
        connection->client.protocol =
            protocol_of(shared_arena(clients), stats, connection->connector);
    FOR_EACH (ClientConsumer, consumer, clients->consumers)
        join_client(clients, &consumer->client);
    FOR_EACH (ClientProducer, producer, clients->producers)
        join_client(clients, &producer->client);
}

static Sighting updated_sighting(const Sighting *old, const Client *client, Millis now)
{
    Sighting sighting = old ? *old : (Sighting){0};
    if (old && !str_equal(old->client.address, client->address)) {
        sighting.reconnects++;
        memcpy(&sighting.reconnected_at[1], old->reconnected_at,
               (RECONNECTS_KEPT - 1) * sizeof(Millis));
        sighting.reconnected_at[0] = now;
    }
    sighting.client = *client;
    sighting.seen_at = now;
    return sighting;
}

/* Two connections that have one id at the same instant are not one client that reconnects. */
static bool is_only_holder_of_id(const Clients *clients, const ClientConnection *connection)
{
    const ClientConnection *first = clients->connections.items;
    const ClientConnection *last = first + clients->connections.count - 1;
    return connection->client.id &&
           (connection == first || client_compare(connection - 1, connection) != 0) &&
           (connection == last || client_compare(connection + 1, connection) != 0);
}

void client_rows_update_sightings(Clients *clients, const Clients *before, Millis now)
{
    Arena *arena = shared_arena(clients);
    Clients old = {0};
    if (before)
        old.sightings = before->sightings;
    clients->sightings.count = 0;
    clients->sightings.capacity = old.sightings.count + clients->connections.count;
    clients->sightings.items = arena_alloc(arena, clients->sightings.capacity, sizeof(Sighting));
    FOR_EACH (const ClientConnection, connection, clients->connections)
        if (is_only_holder_of_id(clients, connection) && connection->client.address)
            *ARRAY_PUSH(arena, clients->sightings) = updated_sighting(
                FIND(connection, old.sightings, client_compare), &connection->client, now);
    Clients seen = {.sightings = clients->sightings};
    FOR_EACH (const Sighting, sighting, old.sightings) {
        if (now - sighting->seen_at > SIGHTING_LIFETIME ||
            FIND(sighting, seen.sightings, client_compare))
            continue;
        Sighting *kept = ARRAY_PUSH(arena, clients->sightings);
        *kept = *sighting;
        kept->client =
            (Client){arena_strdup(arena, sighting->client.id),
                     arena_strdup(arena, sighting->client.address), .own = sighting->client.own};
    }
    SORT(clients->sightings, client_compare);
}

/* The first rate is given early, because a command has only two readings, a second apart. */
static Trend extend_rate(Arena *arena, Trend rate, Number from, Number to, Millis elapsed)
{
    return (rate.count ? trend_of_counter : trend_of_fast_counter)(arena, rate, from, to, elapsed);
}

void client_rows_carry_over(Clients *clients, const Clients *previous)
{
    if (!previous)
        return;
    Arena *arena = shared_arena(clients);
    Millis elapsed = clients->reading.asked - previous->reading.asked;
    FOR_EACH (ClientConsumer, now, clients->consumers) {
        const ClientConsumer *old = FIND(now, previous->consumers, consumer_compare);
        if (old)
            now->rate = extend_rate(arena, old->rate, old->dequeued, now->dequeued, elapsed);
    }
    FOR_EACH (ClientProducer, now, clients->producers) {
        const ClientProducer *old = FIND(now, previous->producers, producer_compare);
        if (old)
            now->rate = extend_rate(arena, old->rate, old->sent, now->sent, elapsed);
    }
}
