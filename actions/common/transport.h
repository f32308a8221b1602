/* A broker's transport port, for an action: found from the config, Jolokia or activemq.xml. */
#ifndef AMQTOP_ACTIONS_TRANSPORT_H
#define AMQTOP_ACTIONS_TRANSPORT_H

#include "actions/engine/task.h"
#include "probes/openwire/client.h"

enum { TRANSPORT_LIMIT = 30 * SECOND }; /* for one reply, where nothing calls for another */

/* "transport": the active broker, if there is one, takes an OpenWire login. */
extern const Guard GUARD_TRANSPORT;

/* A new connection, by the latest look, which is freed with the task; openwire_hang_up() ends it
 * sooner. NULL sets the task's error, of the kinds that openwire_connect() gives. */
OpenWire *transport_open(Task *task, size_t broker);
OpenWire *transport_open_as(Task *task, size_t broker, const char *client_id);

/* For openwire_connect() with another deadline, port or thread. It lasts as long as the task. */
bool transport_find(Task *task, size_t broker, OpenWireTarget *target);

#endif
