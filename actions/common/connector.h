/* Opens OpenWire connections for an action. */
#ifndef AMQTOP_ACTIONS_COMMON_CONNECTOR_H
#define AMQTOP_ACTIONS_COMMON_CONNECTOR_H

#include "actions/engine/task.h"
#include "probes/messages/pair_access.h"
#include "probes/openwire/client.h"

enum { CONNECTOR_LIMIT = 30 * SECOND }; /* the default timeout for one reply */

/* "transport": the active broker, if there is one, accepts an OpenWire login. */
extern const Guard GUARD_TRANSPORT;

/* Opens a connection, as of the latest refresh. It is freed with the task, and openwire_close()
 * closes it sooner. NULL sets the task's error, with the kinds of openwire_connect(). */
OpenWire *connector_open(Task *task, size_t broker);
OpenWire *connector_open_as(Task *task, size_t broker, const char *client_id);

/* For calling openwire_connect() with another deadline, port or thread. The target's strings last
 * as long as the task. */
bool connector_find(Task *task, size_t broker, OpenWireTarget *target);

/* The pair for probes/messages, with progress under the running step. It is valid until the next
 * refresh. */
PairAccess connector_access(Task *task);

#endif
