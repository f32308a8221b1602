/* A transaction manager runs in the process that did the transaction's work, and may send the
 * outcome on any connection of that process. ActiveMQ's clients make all ids of one process from
 * the same stem. In ID:app7-41234-1772442760000-3:1 that is a port and the time of the process's
 * start, and only the numbers after the last dash differ. So a connection with that stem shows that
 * the process is still there.
 *
 * A manager that has restarted has a new stem, and cannot be told from any other client. */
#include "actions/clients/transaction_manager.h"

#include <string.h>

#include "probes/base/str.h"

enum { STEM_DASHES = 3 };

/* An id of another form is its own stem. */
static const char *stem_of(Arena *arena, const char *id)
{
    const char *last = strrchr(id, '-'), *first = id + strlen(id);
    int dashes = 0;
    while (first > id && dashes < STEM_DASHES)
        dashes += *--first == '-';
    return dashes == STEM_DASHES ? arena_strndup(arena, first, (size_t)(last - first)) : id;
}

static bool has_stem(Arena *arena, Strings stems, const char *id)
{
    return id && strings_contain(stems, stem_of(arena, id));
}

static const char *is_connected(Arena *arena, const Client *client)
{
    return arena_printf(arena, "the process that prepared it is still connected, as %s",
                        client_title(arena, client));
}

/* Only OpenWire has XA. The broker's own process makes the ids for the other protocols. */
static bool may_use_xa(const Client *client)
{
    return !client->own && (!client->protocol || str_equal(client->protocol, "openwire") ||
                            str_equal(client->protocol, "auto"));
}

/* A client id that the application did not set has the stem too. */
static bool has_known_process(Arena *arena, const Connections *all, const Client *client)
{
    return (client->id && str_starts(client->id, "ID:")) ||
           connections_ids_of(arena, all, client).count;
}

const char *transaction_manager_sign(Arena *arena, const Connections *all, Strings workers)
{
    Strings stems = {0};
    FOR_EACH (const char *, id, workers)
        *ARRAY_PUSH(arena, stems) = stem_of(arena, *id);
    FOR_EACH (const ConnectionId, id, all->ids) {
        const ClientConnection *connection = clients_find_connection(all->clients, id->client_id);
        Client client = connection ? connection->client : (Client){.id = id->client_id};
        if (may_use_xa(&client) && has_stem(arena, stems, id->connection_id))
            return is_connected(arena, &client);
    }
    ClientList unidentified = {0};
    FOR_EACH (const ClientConnection, connection, all->clients->connections) {
        const Client *client = &connection->client;
        if (!may_use_xa(client))
            continue;
        if (has_stem(arena, stems, client->id))
            return is_connected(arena, client);
        if (connection->transactions && !(stems.count && has_known_process(arena, all, client)))
            *ARRAY_PUSH(arena, unidentified) = client;
    }
    if (unidentified.count)
        return arena_printf(arena, "it may be one of the unfinished transactions of %s",
                            client_list_title(arena, unidentified));
    if (!all->clients->connections.count && all->ids.count)
        return "the broker hides its connections from JMX (suppressMBean)";
    return NULL;
}
