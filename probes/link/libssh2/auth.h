/* User authentication: keys in the agent, key files, keyboard-interactive, and then a password. */
#ifndef AMQTOP_LINK_LIBSSH2_AUTH_H
#define AMQTOP_LINK_LIBSSH2_AUTH_H

#include "probes/link/libssh2/socket_io.h"

bool authenticate(SocketIo *io, Error *error);

#endif
