/* The SSH key exchange, and the verification of the host key. */
#ifndef AMQTOP_LINK_LIBSSH2_HANDSHAKE_H
#define AMQTOP_LINK_LIBSSH2_HANDSHAKE_H

#include "probes/link/libssh2/socket_io.h"

bool handshake(SocketIo *io, Error *error);

#endif
