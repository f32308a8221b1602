/* Agreeing on keys with libssh2, and making sure of who is on the other side. */
#ifndef AMQTOP_LINK_HANDSHAKE_H
#define AMQTOP_LINK_HANDSHAKE_H

#include "probes/link/carrier.h"

bool handshake(Carrier *carrier, Error *error);

#endif
