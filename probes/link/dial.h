/* Outgoing TCP connections, with a DNS lookup that obeys a deadline. */
#ifndef AMQTOP_LINK_DIAL_H
#define AMQTOP_LINK_DIAL_H

#include "probes/base/arena.h"
#include "probes/base/error.h"
#include "probes/base/wait.h"

/* Gives the host's addresses as text, in order of preference. `family` is AF_UNSPEC for any. */
bool dial_resolve(Arena *arena, const char *host, int family, Strings *addresses, Deadline deadline,
                  Error *error);

/* Gives a connected, non-blocking socket that the caller closes, or -1. */
int dial(const char *host, int port, int family, Deadline deadline, Error *error);

#endif
