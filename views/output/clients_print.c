#include "views/output/clients_print.h"

#include "probes/base/sort.h"
#include "views/output/print.h"
#include "views/screens/clients.h"
#include "views/screens/tabs.h"

void clients_print_text(FILE *out, const PairConfig *pair, const Snapshot *snapshot)
{
    Printer printer = printer_for(out);
    ViewContext context = {arena_new(), &VIEW_CLIENTS, pair,
                           snapshot,    snapshot,      .width = printer.width};
    print_table(&printer, &context, SIZE_MAX);
    arena_free(context.arena);
}

/* One broker's part of a list. */
typedef struct {
    JsonOut *json;
    Arena *arena;
    const Snapshot *snapshot;
    const char *broker;
    const Clients *clients;
} Writer;

static void begin_client(const Writer *writer, const Client *client)
{
    JsonOut *json = writer->json;
    json_begin_object(json, NULL);
    json_put_text(json, "client_id", client->id);
    json_put_text(json, "address", client->address);
    json_put_text(json, "host", client_host(writer->arena, client));
    json_put_text(json, "user", client->user);
    json_put_text(json, "protocol", client->protocol);
    json_put_text(json, "broker", writer->broker);
}

static void put_destination(JsonOut *json, DestinationKind kind, const char *name)
{
    json_put_text(json, "destination", name);
    json_put_text(json, "kind", kind == DESTINATION_TOPIC ? "topic" : "queue");
}

static void put_connections(const Writer *writer)
{
    JsonOut *json = writer->json;
    FOR_EACH (const ClientConnection, connection, writer->clients->connections) {
        const Sighting *sighting = FIND(connection, writer->clients->sightings, client_compare);
        begin_client(writer, &connection->client);
        json_put_text(json, "connector", connection->connector);
        json_put_number(json, "transactions", connection->transactions);
        json_put_number(json, "transaction_age_ms", connection->transaction_age);
        json_put_number(json, "reconnects", sighting ? sighting->reconnects : UNKNOWN);
        json_end_object(json);
    }
}

static void put_consumers(const Writer *writer)
{
    JsonOut *json = writer->json;
    FOR_EACH (const ClientConsumer, consumer, writer->clients->consumers) {
        const Holding *holding = review_holding(writer->snapshot->review, consumer->id);
        begin_client(writer, &consumer->client);
        json_put_text(json, "id", consumer->id);
        put_destination(json, consumer->kind, consumer->destination);
        json_put_text(json, "subscription", consumer->subscription);
        json_put_text(json, "selector", consumer->selector);
        json_put_number(json, "prefetch", consumer->prefetch);
        json_put_number(json, "unacked", consumer->unacked);
        json_put_time(json, "unacked_since", holding ? holding->unacked_since : UNKNOWN);
        json_put_number(json, "dispatched", consumer->dispatched);
        json_put_number(json, "dequeued", consumer->dequeued);
        json_put_decimal(json, "rate", trend_latest(consumer->rate));
        json_put_flag(json, "exclusive", tristate(consumer->exclusive));
        json_put_flag(json, "network", tristate(consumer->network));
        json_end_object(json);
    }
}

static void put_producers(const Writer *writer)
{
    JsonOut *json = writer->json;
    FOR_EACH (const ClientProducer, producer, writer->clients->producers) {
        begin_client(writer, &producer->client);
        json_put_text(json, "id", producer->id);
        put_destination(json, producer->kind, producer->destination);
        json_put_flag(json, "anonymous", tristate(producer->anonymous));
        json_put_flag(json, "blocked", producer->blocked);
        json_put_number(json, "sent", producer->sent);
        json_put_decimal(json, "rate", trend_latest(producer->rate));
        json_end_object(json);
    }
}

static void put_bridges(const Writer *writer)
{
    JsonOut *json = writer->json;
    FOR_EACH (const NetworkBridge, bridge, writer->clients->bridges) {
        json_begin_object(json, NULL);
        json_put_text(json, "connector", bridge->connector);
        json_put_text(json, "broker", writer->broker);
        json_put_flag(json, "up", tristate(bridge->up));
        json_put_text(json, "peer", bridge->peer);
        json_put_text(json, "address", bridge->address);
        json_put_number(json, "forwarded", bridge->forwarded);
        json_put_number(json, "received", bridge->received);
        json_end_object(json);
    }
}

void clients_print_json(FILE *out, const Snapshot *snapshot)
{
    static const struct {
        const char *key;
        void (*put)(const Writer *writer);
    } LISTS[] = {{"connections", put_connections},
                 {"consumers", put_consumers},
                 {"producers", put_producers},
                 {"bridges", put_bridges}};
    Arena *arena = arena_new();
    ListState state = clients_state(arena, snapshot);
    JsonOut json = json_document_begin(2);
    json_put_text(&json, "pair", snapshot->pair);
    json_put_time(&json, "time", snapshot->wall_at);
    json_put_text(&json, "note", state.note);
    for (size_t list = 0; list < COUNT_OF(LISTS); list++) {
        if (!state.known) {
            json_put_null(&json, LISTS[list].key);
            continue;
        }
        json_begin_array(&json, LISTS[list].key);
        for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
            if (clients_in_full(snapshot, i))
                LISTS[list].put(&(Writer){&json, arena, snapshot, snapshot->brokers[i].name,
                                          clients_in_full(snapshot, i)});
        json_end_array(&json);
    }
    json_document_print(out, &json);
    arena_free(arena);
}

int clients_exit_code(const Snapshot *snapshot)
{
    Arena *arena = arena_new();
    ListState state = clients_state(arena, snapshot);
    arena_free(arena);
    return state.known && !state.note ? EXIT_OK : EXIT_UNKNOWN;
}
