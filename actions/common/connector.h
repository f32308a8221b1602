/* A broker's transport port, for an action: found from the config, Jolokia or activemq.xml. */
#ifndef AMQTOP_ACTIONS_COMMON_CONNECTOR_H
#define AMQTOP_ACTIONS_COMMON_CONNECTOR_H

#include "actions/engine/task.h"
#include "probes/openwire/client.h"

enum { CONNECTOR_LIMIT = 30 * SECOND }; /* for one reply, where nothing calls for another */

/* "transport": the active broker, if there is one, takes an OpenWire login. */
extern const Guard GUARD_TRANSPORT;

/* A new connection, by the latest look, which is freed with the task; openwire_close() ends it
 * sooner. NULL sets the task's error, of the kinds that openwire_connect() gives. */
OpenWire *connector_open(Task *task, size_t broker);
OpenWire *connector_open_as(Task *task, size_t broker, const char *client_id);

/* For openwire_connect() with another deadline, port or thread. It lasts as long as the task. */
bool connector_find(Task *task, size_t broker, OpenWireTarget *target);

#endif
