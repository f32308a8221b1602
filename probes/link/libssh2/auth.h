/* Logging in with libssh2: the agent, key files, then what the operator can type. */
#ifndef AMQTOP_LINK_LIBSSH2_AUTH_H
#define AMQTOP_LINK_LIBSSH2_AUTH_H

#include "probes/link/libssh2/socket_io.h"

bool authenticate(SocketIo *io, Error *error);

#endif
