#include "probes/checks/clients.h"

#include <string.h>

#include "probes/checks/mkahadb.h"

static bool covers(DestinationKind kind, const char *pattern, DestinationName destination)
{
    if (!strpbrk(pattern, "*>,"))
        return kind == destination.kind && strcmp(pattern, destination.name) == 0;
    return kind == destination.kind && mkahadb_matches(pattern, destination.name);
}

bool consumer_reads(const ClientConsumer *consumer, DestinationName destination)
{
    return covers(consumer->kind, consumer->destination, destination);
}

bool producer_sends_to(const ClientProducer *producer, DestinationName destination)
{
    return covers(producer->kind, producer->destination, destination);
}

ClientList clients_reading(Arena *arena, const Clients *clients, DestinationName destination)
{
    ClientList list = {0};
    for (size_t i = 0; clients && i < clients->consumers.count; i++)
        if (consumer_reads(&clients->consumers.items[i], destination))
            *ARRAY_PUSH(arena, list) = &clients->consumers.items[i].client;
    return list;
}

ClientList clients_sending_to(Arena *arena, const Clients *clients, DestinationName destination)
{
    ClientList list = {0};
    for (size_t i = 0; clients && i < clients->producers.count; i++)
        if (producer_sends_to(&clients->producers.items[i], destination))
            *ARRAY_PUSH(arena, list) = &clients->producers.items[i].client;
    return list;
}
