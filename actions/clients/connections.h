/* Reads a broker's connections for an action. Results last as long as the task. */
#ifndef AMQTOP_ACTIONS_CLIENTS_CONNECTIONS_H
#define AMQTOP_ACTIONS_CLIENTS_CONNECTIONS_H

#include "actions/common/mbeans.h"
#include "probes/jolokia/connection_details.h"
#include "probes/model/clients.h"

typedef struct {
    const Clients *clients;
    ConnectionIds ids;
} Connections;

/* `clients` has the connections, and with `everything` also the consumers and the bridges. */
bool connections_read(Task *task, const JmxBroker *broker, bool everything, Connections *all);

/* The distinct connection ids that are known for the client. Usually there is one, or none. */
Strings connections_ids_of(Arena *arena, const Connections *all, const Client *client);

#endif
