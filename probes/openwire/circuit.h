/* The frames of one connection: direct or tunnelled, plain or under TLS. One thread uses it, and
 * one of its own keeps it alive. */
#ifndef AMQTOP_OPENWIRE_CIRCUIT_H
#define AMQTOP_OPENWIRE_CIRCUIT_H

#include "probes/openwire/client.h"

typedef struct Circuit Circuit;

Circuit *circuit_open(const OpenWireTarget *target, Deadline deadline, Error *error); /* or NULL */
void circuit_close(Circuit *circuit); /* takes NULL; drops what has not left */

/* From now on it sends a keep-alive this often. */
void circuit_keep_alive(Circuit *circuit, Millis interval);

/* Frames leave during an exchange. */
void circuit_post(Circuit *circuit, const Buf *frame);
size_t circuit_backlog(Circuit *circuit); /* bytes */

void circuit_push(Circuit *circuit); /* sends what there is room for */

/* Waits until some bytes have gone or come. Any error but ERROR_TIMEOUT and ERROR_CANCELLED is the
 * end of the connection. */
bool circuit_exchange(Circuit *circuit, Deadline deadline, Error *error);

/* The next whole frame, without its length, until the next exchange; else no bytes. */
Wire circuit_take(Circuit *circuit);

#endif
