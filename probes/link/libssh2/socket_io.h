/* The libssh2 backend, which is tried first. A login goes through this file (connect)
 * and auth.h (host key and user). After that, channels.c moves the data.
 *
 * This file owns the libssh2 session and its socket, which is direct or leads to a proxy.
 * libssh2 never touches the socket: its callbacks read and write two buffers. So a send is never
 * left half done, which in libssh2 would block every other channel, and a wait during the login
 * obeys the deadline and can be cancelled. */
#ifndef AMQTOP_LINK_LIBSSH2_SOCKET_IO_H
#define AMQTOP_LINK_LIBSSH2_SOCKET_IO_H

#include <libssh2.h>

#include "probes/link/socket.h"
#include "probes/link/ssh_child.h"

typedef struct {
    LIBSSH2_SESSION *session; /* its abstract pointer is this SocketIo */
    SshLogin *login;
    bool logged_in; /* libssh2's calls block before the login, and never after it */
    SshChild proxy;
    int fd;
    Buf incoming, outgoing;
    size_t consumed;         /* bytes of `incoming` that libssh2 has read */
    uint64_t total_consumed; /* since the start of the session */
    Error error;             /* set once the connection has broken */
    void *auth;              /* for auth.c, whose callbacks get only the abstract pointer */
} SocketIo;

/* The caller calls socket_io_close() even if this fails. */
bool socket_io_open(SocketIo *io, SshLogin *login, Error *error);
void socket_io_close(SocketIo *io);

void socket_io_logged_in(SocketIo *io);

/* Sends and receives as much as possible without waiting. False once the connection has broken. */
bool socket_io_exchange(SocketIo *io);
void socket_io_add_to_poll(const SocketIo *io, PollSet *set);
bool socket_io_is_backed_up(const SocketIo *io);

/* libssh2's text for its last error. Borrowed. */
const char *socket_io_last_error(const SocketIo *io);

#endif
