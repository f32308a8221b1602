/* A filler lifts a queue's memory usage over its high-water mark for a while. It is a
 * non-persistent message in a transaction that is never committed, so no consumer can see it. */
#ifndef AMQTOP_ACTIONS_COMMON_FILLER_H
#define AMQTOP_ACTIONS_COMMON_FILLER_H

#include "probes/openwire/client.h"

enum { MAX_FILLER_BYTES = 16 << 20 };

/* `client` must be used for nothing else, and closing it rolls the filler back. Only a new reading
 * of the queue's counters shows whether the filler has worked. */
bool filler_send(OpenWire *client, const char *queue, size_t bytes, Deadline deadline);

#endif
