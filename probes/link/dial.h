/* Reaching another host by name, without ever being held up by the name service. */
#ifndef AMQTOP_LINK_DIAL_H
#define AMQTOP_LINK_DIAL_H

#include "probes/base/arena.h"
#include "probes/base/error.h"
#include "probes/base/wait.h"

/* The host's addresses as text, best first. `family` is AF_UNSPEC for any. */
bool dial_look_up(Arena *arena, const char *host, int family, Strings *addresses, Deadline deadline,
                  Error *error);

/* A TCP socket that the caller closes, or -1. */
int dial(const char *host, int port, int family, Deadline deadline, Error *error);

#endif
