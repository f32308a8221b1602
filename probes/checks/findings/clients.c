#include "probes/checks/findings/clients.h"

#include <ctype.h>

const Clients *clients_of(const CheckRun *run, size_t broker)
{
    const Inventory *inventory = run->snapshot->catalog->inventories[broker];
    return inventory ? inventory->clients : NULL;
}

const Clients *require_clients(CheckRun *run, size_t *broker)
{
    *broker = require_active_broker(run);
    const Clients *clients = *broker != NO_BROKER ? clients_of(run, *broker) : NULL;
    if (!clients)
        return NULL;
    const char *name = run->snapshot->brokers[*broker].name;
    if (clients->reading.error.kind) {
        check_unavailable(run, "%s: %s", name, clients->reading.error.text);
        return NULL;
    }
    if (clients->caveat)
        check_unavailable(run, "%s: %s", name, clients->caveat);
    return clients;
}

const char *client_sentence_title(CheckRun *run, const Client *client)
{
    char *title = arena_strdup(run->arena, client_title(run->arena, client));
    title[0] = (char)toupper((unsigned char)title[0]);
    return title;
}

void advise_on_client(CheckRun *run, const Client *client, const char *text)
{
    run->finding->client = arena_strdup(run->arena, client_name(client));
    set_advice(run, advice_with(run, text, (Strings){&run->finding->client, .count = 1}));
}

void cite_clients(CheckRun *run, const char *label, ClientList list)
{
    if (list.count)
        add_evidence(run, "%s: %s", label, client_list_title(run->arena, list));
}

ClientList blocked_producers(CheckRun *run, size_t broker, const Destination *destination)
{
    const Clients *clients = clients_of(run, broker);
    ClientList list = {0};
    for (size_t i = 0; clients && i < clients->producers.count; i++) {
        const ClientProducer *producer = &clients->producers.items[i];
        if (producer->blocked == YES &&
            (!destination ||
             producer_sends_to(producer, (DestinationName){destination->kind, destination->name})))
            *ARRAY_PUSH(run->arena, list) = &producer->client;
    }
    return list;
}
