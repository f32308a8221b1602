#include "actions/clients/connections.h"

#include "probes/base/str.h"
#include "probes/jolokia/clients.h"

bool connections_read(Task *task, const JmxBroker *broker, bool everything, Connections *all)
{
    const Clients *clients = jolokia_read_clients(broker->jolokia, broker->stats,
                                                  (ClientScope){everything, .connections = true},
                                                  NULL, task_timeout(task, MBEAN_LIMIT));
    *all = (Connections){.clients = task_adopt(task, clients)};
    const Error *error = &all->clients->reading.error;
    if (error->kind)
        return FAIL(&task->error, error->kind, "the clients of %s could not be read: %s",
                    broker->name, error->text);
    return jolokia_read_connection_ids(broker->jolokia, broker->stats, task->arena, &all->ids,
                                       task_timeout(task, MBEAN_LIMIT), &task->error);
}

Strings connections_ids_of(Arena *arena, const Connections *all, const Client *client)
{
    Strings ids = {0};
    FOR_EACH (const ConnectionId, id, all->ids)
        if (client->id && str_equal(id->client_id, client->id) &&
            !strings_contain(ids, id->connection_id))
            *ARRAY_PUSH(arena, ids) = id->connection_id;
    return ids;
}
