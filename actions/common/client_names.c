#include "actions/common/client_names.h"

#include "probes/base/shared.h"
#include "probes/checks/clients.h"
#include "probes/jolokia/clients.h"

enum { NAMES_LIMIT = 5 * SECOND }; /* the names are not worth a long wait */

static const Clients *read_consumers(Task *task, const JmxBroker *broker, DestinationName name)
{
    return jolokia_read_clients(broker->jolokia, broker->stats,
                                (ClientScope){.destinations = {&name, .count = 1}}, NULL,
                                task_timeout(task, NAMES_LIMIT));
}

const char *name_consumers(Task *task, const JmxQueue *queue, bool holders)
{
    DestinationName name = {DESTINATION_QUEUE, queue->name};
    const Clients *clients = read_consumers(task, queue->broker, name);
    ClientList all = {0}, holding = {0};
    FOR_EACH (const ClientConsumer, consumer, clients->consumers) {
        if (consumer->client.own || !consumer_reads(consumer, name))
            continue;
        *ARRAY_PUSH(task->arena, all) = &consumer->client;
        if (holders && consumer->unacked > 0)
            *ARRAY_PUSH(task->arena, holding) = &consumer->client;
    }
    const char *names = client_list_title(task->arena, holding.count ? holding : all);
    shared_release(clients);
    return names ? names : "its consumers";
}

const char *name_subscriber(Task *task, const JmxBroker *broker, const Subscription *durable)
{
    const char *name = "its subscriber";
    if (!broker || !durable->topic)
        return name;
    const Clients *clients =
        read_consumers(task, broker, (DestinationName){DESTINATION_TOPIC, durable->topic});
    const ClientConnection *connection = clients_find_connection(clients, durable->client_id);
    if (connection)
        name = arena_printf(task->arena, "%s, %s", name,
                            client_title(task->arena, &connection->client));
    shared_release(clients);
    return name;
}
