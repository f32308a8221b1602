/* A procedure's sign of life: a file in `.amqtop/` that a script on the host renews while this
 * process feeds it, and removes when that ends, however it ends. */
#ifndef AMQTOP_ACTIONS_COMMON_HEARTBEAT_H
#define AMQTOP_ACTIONS_COMMON_HEARTBEAT_H

#include "actions/engine/task.h"

typedef struct Heartbeat Heartbeat;

/* Returns once the first beat is there, or has failed; a thread keeps it up, through either host.
 * The caller passes the result to heartbeat_stop(). */
Heartbeat *heartbeat_start(Task *task, const char *run);
void heartbeat_stop(Heartbeat *heartbeat); /* takes NULL */

#endif
