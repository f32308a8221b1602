/* The control socket of OpenSSH's master (its PROTOCOL.mux). Speaking to it directly saves running
 * an `ssh` for each stream, and keeps the user's configuration out of them. */
#ifndef AMQTOP_LINK_OPENSSH_MUX_H
#define AMQTOP_LINK_OPENSSH_MUX_H

#include "probes/link/stream.h"

/* A connection that the caller closes, or -1 if no master answers. */
int mux_connect(const char *control_path, const Wakeup *cancel);

/* Asks for one stream, which lasts until the connection is closed. The master gets copies of
 * `streams`: the input, the output and, for a command, the errors. */
bool mux_request(int control, const StreamEndpoint *endpoint, const int streams[3],
                 const Wakeup *cancel);

typedef enum { MUX_OPENED, MUX_REFUSED, MUX_BROKEN } MuxOutcome;

/* For when the connection has become readable. */
MuxOutcome mux_outcome(int control, const Wakeup *cancel);

#endif
