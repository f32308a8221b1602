#include "probes/jolokia/clients.h"

#include <string.h>
#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/jolokia/client_rows.h"

enum {
    REPLY_LIMIT = 128 * MIB,
    /* Each pattern makes the JVM go through all its MBeans. Above these numbers, one pattern for
     * all costs it less than a pattern for each. */
    MAX_SINGLE_DESTINATIONS = 20,
    MAX_SINGLE_CONNECTIONS = 20,
    /* While connections are watched, the gap between two requests is WATCH_GAP, or this many times
     * as long as a reading took. The watch ends early if no client logs in for WATCH_QUIET. */
    WATCH_GAP = 100,
    WATCH_GAP_FACTOR = 2,
    WATCH_QUIET = 3 * SECOND / 2,
    MAX_READINGS = 3,
};

/* Collects requests for lists, and sends them a bulk at a time. */
typedef struct {
    JolokiaCall call;
    const BrokerStats *stats;
    Clients *clients;
    Arena *scratch;
    Bulk bulk;
    const ClientRows *rows[BULK_CAPACITY];
} Reader;

static bool has_failed(const Reader *reader)
{
    return reader->clients->reading.error.kind;
}

/* Sends the requests that have been collected, and adds their rows. */
static void flush(Reader *reader)
{
    Clients *clients = reader->clients;
    Error *error = &clients->reading.error;
    if (reader->bulk.count && !has_failed(reader))
        call_post(&reader->call, &reader->bulk, REPLY_LIMIT);
    for (size_t i = 0; i < reader->bulk.count && !has_failed(reader); i++) {
        const ClientRows *rows = reader->rows[i];
        JmxCounts counts;
        if (jmx_each(&reader->bulk.responses[i], rows->what, rows->add_row, clients, &counts,
                     error) &&
            counts.unreadable)
            jmx_fail_truncated(rows->what, error);
    }
    bulk_free(&reader->bulk);
    reader->bulk = (Bulk){0};
    client_rows_sort(clients);
}

/* `pattern` is appended to the Broker MBean's name. */
static void request(Reader *reader, const ClientRows *rows, const char *pattern)
{
    if (reader->bulk.count == BULK_CAPACITY)
        flush(reader);
    reader->rows[reader->bulk.count] = rows;
    bulk_read(&reader->bulk, arena_printf(reader->scratch, "%s,%s", reader->stats->mbean, pattern),
              rows->attributes);
}

/* A connection has an MBean under its address and another under its client id. The first also
 * exists before the login, and never collides with another, but the broker can be told to omit
 * it. */
static void read_all_connections(Reader *reader)
{
    reader->clients->connections.count = 0;
    request(reader, &CONNECTION_ROWS, "connectionViewType=remoteAddress,*");
    flush(reader);
    if (!reader->clients->connections.count && reader->stats->connections != 0)
        request(reader, &CONNECTION_ROWS, "connectionViewType=clientId,*");
    flush(reader);
}

static Number count_logins(Reader *reader)
{
    Bulk bulk = {0};
    const JolokiaResponse *total =
        bulk_read_one(&bulk, reader->stats->mbean, "TotalConnectionsCount");
    Number count = call_post(&reader->call, &bulk, MIB) ? json_span_number(total->value) : UNKNOWN;
    bulk_free(&bulk);
    return count;
}

/* Reads the connections, and again whenever a client has logged in. */
static void watch_connections(Reader *reader, const Clients *previous)
{
    Clients *clients = reader->clients;
    Millis read_at = clock_now(), until = read_at + clients->scope.watch_for;
    Number logins = clients->scope.watch_for ? count_logins(reader) : UNKNOWN;
    read_all_connections(reader);
    client_rows_update_sightings(clients, previous, read_at);
    Millis gap = MAX(WATCH_GAP, (clock_now() - read_at) * WATCH_GAP_FACTOR);
    while (!has_failed(reader) && clock_now() + gap <= MIN(until, read_at + WATCH_QUIET) &&
           wait_for(-1, 0, deadline_in(gap, reader->call.deadline.cancel)) != WAIT_CANCELLED) {
        clients->waited += gap;
        Number before = logins;
        if ((logins = count_logins(reader)) == before)
            continue;
        read_at = clock_now();
        read_all_connections(reader);
        client_rows_update_sightings(clients, clients, read_at);
    }
}

static void add_client_id(Reader *reader, Strings *ids, const Client *client)
{
    if (client->id && ids->count <= MAX_SINGLE_CONNECTIONS && !strings_contain(*ids, client->id))
        *ARRAY_PUSH(reader->scratch, *ids) = client->id;
}

/* Reads the connections of the consumers and producers, for their addresses. */
static void read_their_connections(Reader *reader)
{
    Strings ids = {0};
    FOR_EACH (const ClientConsumer, consumer, reader->clients->consumers)
        add_client_id(reader, &ids, &consumer->client);
    FOR_EACH (const ClientProducer, producer, reader->clients->producers)
        add_client_id(reader, &ids, &producer->client);
    if (ids.count > MAX_SINGLE_CONNECTIONS) {
        read_all_connections(reader);
        return;
    }
    FOR_EACH (const char *, id, ids)
        request(reader, &CONNECTION_ROWS,
                arena_printf(reader->scratch, "connectionViewType=clientId,connectionName=%s,*",
                             jmx_encode_part(reader->scratch, *id)));
    flush(reader);
}

/* A consumer of a wildcard or a list has its MBean under that name, and not under the destinations
 * that it reads. JMX writes the star of a wildcard as &ast;. A list has no mark of its own, since
 * its commas become underscores, but it contains the name. */
static void request_destination(Reader *reader, const DestinationName *destination)
{
    const char *type = destination->kind == DESTINATION_TOPIC ? "Topic" : "Queue";
    const char *name = jmx_encode_part(reader->scratch, destination->name);
    request(reader, &CONSUMER_ROWS,
            arena_printf(reader->scratch,
                         "destinationType=%s,destinationName=*%s*,endpoint=Consumer,*", type,
                         name));
    if (reader->clients->scope.producers)
        request(reader, &PRODUCER_ROWS,
                arena_printf(reader->scratch,
                             "destinationType=%s,destinationName=*%s*,endpoint=Producer,*", type,
                             name));
}

static void read_endpoints(Reader *reader)
{
    const ClientScope *scope = &reader->clients->scope;
    bool all = scope->everything || scope->destinations.count > MAX_SINGLE_DESTINATIONS;
    if (all) {
        request(reader, &CONSUMER_ROWS, "endpoint=Consumer,*");
    } else if (scope->destinations.count) {
        FOR_EACH (const DestinationName, destination, scope->destinations)
            request_destination(reader, destination);
        request(reader, &CONSUMER_ROWS, "destinationName=*>*,endpoint=Consumer,*");
        request(reader, &CONSUMER_ROWS, "destinationName=*&ast;*,endpoint=Consumer,*");
    }
    if (scope->all_producers || (scope->producers && all))
        request(reader, &PRODUCER_ROWS, "endpoint=Producer,*");
    if (scope->all_producers || scope->producers)
        request(reader, &PRODUCER_ROWS, "endpoint=dynamicProducer,*");
    if (scope->bridges) {
        request(reader, &BRIDGE_ROWS, "connector=*,networkConnectorName=*,networkBridge=*");
        request(reader, &NETWORK_CONNECTOR_ROWS,
                "connector=networkConnectors,networkConnectorName=*");
    }
    flush(reader);
}

static bool is_uneven(Peers peers)
{
    bool idles = false, holds = false;
    FOR_EACH (const ClientConsumer, consumer, peers) {
        idles |= consumer->unacked == 0;
        holds |= consumer->unacked >= HOARDED_MESSAGES;
    }
    return idles && holds && peers.items[0].kind == DESTINATION_QUEUE;
}

/* Message groups explain why one consumer has all the messages. A queue lists every group, so only
 * the queues where that matters are asked. A failure leaves the answer unknown. */
static void read_groups(Reader *reader)
{
    Clients *clients = reader->clients;
    Bulk bulk = {0};
    Peers asked[BULK_CAPACITY] = {0};
    for (Peers peers = {0}; bulk.count < BULK_CAPACITY && clients_next_peers(clients, &peers);) {
        if (!is_uneven(peers))
            continue;
        asked[bulk.count] = peers;
        bulk_read_one(&bulk,
                      arena_printf(reader->scratch, "%s,destinationType=Queue,destinationName=%s",
                                   reader->stats->mbean,
                                   jmx_encode_part(reader->scratch, peers.items->destination)),
                      "MessageGroups");
    }
    bool answered = bulk.count && jolokia_post(reader->call.jolokia, &bulk, REPLY_LIMIT,
                                               reader->call.deadline, &(Error){0});
    for (size_t i = 0; answered && i < bulk.count; i++) {
        cJSON *groups = response_parse(&bulk.responses[i]);
        FOR_EACH (ClientConsumer, consumer, asked[i])
            consumer->grouped = cJSON_IsObject(groups) ? tristate(groups->child) : TRI_UNKNOWN;
        cJSON_Delete(groups);
    }
    bulk_free(&bulk);
}

static ClientScope copy_scope(Arena *arena, ClientScope scope)
{
    ClientScope copy = scope;
    copy.destinations.count = copy.destinations.capacity = 0;
    FOR_EACH (const DestinationName, destination, scope.destinations)
        *ARRAY_PUSH(arena, copy.destinations) =
            (DestinationName){destination->kind, arena_strdup(arena, destination->name)};
    copy.all_producers |= scope.everything;
    copy.connections |= scope.everything;
    copy.bridges |= scope.everything;
    return copy;
}

/* The connections are read after the consumers, so that each consumer finds its own. */
static const Clients *read_once(Jolokia *jolokia, const BrokerStats *stats, ClientScope scope,
                                const Clients *previous, Deadline deadline)
{
    Clients *clients = SHARED_NEW(Clients);
    clients->scope = copy_scope(shared_arena(clients), scope);
    Reader reader = {call_begin(jolokia, deadline, &clients->reading), stats, clients,
                     .scratch = arena_new()};
    read_endpoints(&reader);
    if (clients->scope.connections)
        watch_connections(&reader, previous);
    else
        read_their_connections(&reader);
    if (!has_failed(&reader))
        read_groups(&reader);
    arena_free(reader.scratch);
    if (!call_end(&reader.call)) {
        *clients = (Clients){clients->reading, .scope = clients->scope};
        return clients;
    }
    if (clients->scope.connections && !clients->connections.count && clients->consumers.count &&
        stats->connections > 0)
        clients->caveat = "the broker hides its connections from JMX; see suppressMBean";
    client_rows_join(clients, stats);
    client_rows_carry_over(clients, previous);
    return clients;
}

/* Jolokia fails a read if all the MBeans that matched its pattern go away before it reads them. It
 * gives the same error for attributes that do not exist, so that is not taken for an empty list. */
const Clients *jolokia_read_clients(Jolokia *jolokia, const BrokerStats *stats, ClientScope scope,
                                    const Clients *previous, Deadline deadline)
{
    for (int readings = 1;; readings++) {
        const Clients *clients = read_once(jolokia, stats, scope, previous, deadline);
        if (readings == MAX_READINGS ||
            !strstr(clients->reading.error.text, "No matching attributes"))
            return clients;
        shared_release(clients);
    }
}
