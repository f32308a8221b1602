/* Shows other operators that a procedure is still running.
 *
 * A script on a broker's host rewrites `.amqtop/beat.RUN` whenever this process sends it a line,
 * which is every 2 seconds. The script removes the file when its input ends, so a killed amqtop
 * leaves no heartbeat behind. If the connection hangs instead, the file just grows old. */
#ifndef AMQTOP_ACTIONS_COMMON_HEARTBEAT_H
#define AMQTOP_ACTIONS_COMMON_HEARTBEAT_H

#include "actions/engine/task.h"

typedef struct Heartbeat Heartbeat;

/* Returns once the first beat has been written or has failed. A thread then keeps beating, through
 * either host. The caller passes the result to heartbeat_stop(), which also accepts NULL. */
Heartbeat *heartbeat_start(Task *task, const char *run);
void heartbeat_stop(Heartbeat *heartbeat);

#endif
