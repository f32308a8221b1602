/* The backend for `ssh = local` and `shell_command`, which needs no sshd. Each stream is a child
 * process: `sh`, or the `shell_command` with `sh` appended, or the `tunnel_command`. There is no
 * connection, so a session is only the knowledge that the last attempt to start a shell worked. */
#ifndef AMQTOP_LINK_COMMAND_H
#define AMQTOP_LINK_COMMAND_H

#include "probes/base/wait.h"
#include "probes/config/pair.h"

/* Whether the config has a `down_test`, and it proves now that the container is not running. */
bool command_proves_down(const BrokerConfig *config, Deadline deadline);

#endif
