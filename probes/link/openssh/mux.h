/* The protocol of the control master's socket (OpenSSH's PROTOCOL.mux). Speaking it directly
 * saves running an `ssh` for each stream, and keeps the user's ssh_config from affecting the
 * streams. */
#ifndef AMQTOP_LINK_OPENSSH_MUX_H
#define AMQTOP_LINK_OPENSSH_MUX_H

#include "probes/link/stream.h"

/* Gives a connection that the caller closes, or -1 if no master answers. */
int mux_connect(const char *control_path, const Wakeup *cancel);

/* Requests one stream, which lasts until `control` is closed. The master gets copies of
 * `streams`: stdin, stdout and, for a command, stderr. */
bool mux_request(int control, const StreamEndpoint *endpoint, const int streams[3],
                 const Wakeup *cancel);

typedef enum { MUX_OPENED, MUX_REFUSED, MUX_BROKEN } MuxOutcome;

/* Reads the answer to mux_request(). Call it once `control` is readable. */
MuxOutcome mux_outcome(int control, const Wakeup *cancel);

#endif
