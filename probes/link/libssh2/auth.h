/* The two steps of a login with libssh2. */
#ifndef AMQTOP_LINK_LIBSSH2_AUTH_H
#define AMQTOP_LINK_LIBSSH2_AUTH_H

#include "probes/link/libssh2/socket_io.h"

/* Exchanges keys, and verifies the host key. */
bool authenticate_host(SocketIo *io, Error *error);

/* Tries the keys in the agent, key files, keyboard-interactive, and then a password. */
bool authenticate_user(SocketIo *io, Error *error);

#endif
