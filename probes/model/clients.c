#include "probes/model/clients.h"

#include "probes/base/format.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"

enum { NAMED_CLIENTS = 3 };

const char *client_host(Arena *arena, const Client *client)
{
    if (!client->address)
        return NULL;
    const char *scheme_end = strstr(client->address, "://");
    const char *host = scheme_end ? scheme_end + strlen("://") : client->address;
    host += *host == '/'; /* Java prints an address without a name as /10.0.0.7 */
    const char *port = strrchr(host, ':');
    size_t length =
        port && known(number_parse(port + 1, 10)) ? (size_t)(port - host) : strlen(host);
    bool bracketed = length > 2 && host[0] == '[' && host[length - 1] == ']';
    return bracketed ? arena_strndup(arena, host + 1, length - 2)
                     : arena_strndup(arena, host, length);
}

const char *client_name(const Client *client)
{
    return client->id ? client->id : client->address ? client->address : "?";
}

const char *client_title(Arena *arena, const Client *client)
{
    const char *host = client_host(arena, client);
    const char *name = client->own  ? "another amqtop"
                       : client->id ? arena_printf(arena, "client %.200s", client->id)
                                    : "a client without an id";
    return host ? arena_printf(arena, "%s on %.100s", name, host) : name;
}

const char *client_list_title(Arena *arena, ClientList list)
{
    ARRAY(Client) sorted = {0};
    FOR_EACH (const Client *const, client, list)
        *HEAP_PUSH(sorted) = **client;
    SORT(sorted, client_compare);
    Strings titles = {0};
    size_t others = 0;
    FOR_EACH (const Client, client, sorted) {
        if (client > sorted.items && client_compare(client - 1, client) == 0)
            continue;
        if (titles.count < NAMED_CLIENTS)
            *ARRAY_PUSH(arena, titles) = client_title(arena, client);
        else
            others++;
    }
    free(sorted.items);
    if (others)
        *ARRAY_PUSH(arena, titles) =
            arena_printf(arena, "%s more", format_count(arena, (double)others));
    if (titles.count < 2)
        return titles.count ? titles.items[0] : NULL;
    const char *last = titles.items[--titles.count];
    return arena_printf(arena, "%s and %s", str_join(arena, titles, ", "), last);
}

const ClientConnection *clients_find_connection(const Clients *clients, const char *client_id)
{
    return client_id ? FIND(&(Client){.id = client_id}, clients->connections, client_compare)
                     : NULL;
}

bool clients_next_peers(const Clients *clients, Peers *peers)
{
    ClientConsumer *all = clients->consumers.items;
    size_t first = peers->items ? (size_t)(peers->items - all) + peers->count : 0, end = first;
    while (end < clients->consumers.count && all[end].kind == all[first].kind &&
           str_equal(all[end].destination, all[first].destination))
        end++;
    if (end > first)
        *peers = (Peers){&all[first], end - first};
    return end > first;
}

bool sighting_is_loop(const Sighting *sighting, Millis now)
{
    Millis earliest = sighting->reconnected_at[RECONNECTS_KEPT - 1];
    return earliest && now - earliest <= LOOP_WINDOW && !sighting->client.own;
}

int client_compare(const void *a, const void *b)
{
    const Client *one = a, *other = b;
    return !one->id != !other->id ? ORDER(!one->id, !other->id)
                                  : strcmp(client_name(one), client_name(other));
}

int consumer_compare(const void *a, const void *b)
{
    const ClientConsumer *one = a, *other = b;
    if (one->kind != other->kind)
        return ORDER(one->kind, other->kind);
    int order = strcmp(one->destination, other->destination);
    return order ? order : strcmp(one->id, other->id);
}

int producer_compare(const void *a, const void *b)
{
    return strcmp(((const ClientProducer *)a)->id, ((const ClientProducer *)b)->id);
}
