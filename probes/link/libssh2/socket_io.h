/* A libssh2 session and the socket under it, direct or through a proxy.
 *
 * libssh2 reads and writes only our buffers. So a send is never left half done, which would bar
 * every other channel, and a wait during the login obeys its deadline and its cancel. */
#ifndef AMQTOP_LINK_LIBSSH2_SOCKET_IO_H
#define AMQTOP_LINK_LIBSSH2_SOCKET_IO_H

#include <libssh2.h>

#include "probes/link/socket.h"
#include "probes/link/ssh_child.h"

typedef struct {
    LIBSSH2_SESSION *session; /* its abstract is this Carrier */
    SshLogin *login;
    bool logged_in; /* until then libssh2's calls block; after it none does */
    SshChild proxy;
    int fd;
    Buf incoming, outgoing;
    size_t taken;   /* of `incoming`, by libssh2 */
    uint64_t total; /* all that it has ever taken */
    Error error;    /* set once it has broken */
    void *auth;     /* for auth.c, whose callbacks are given only the abstract */
} SocketIo;

/* Whatever the outcome, the caller passes the carrier to socket_io_close(). */
bool socket_io_open(SocketIo *io, SshLogin *login, Error *error);
void socket_io_close(SocketIo *io);

void socket_io_logged_in(SocketIo *io);

/* Sends and receives what can be without waiting. False once it has broken. */
bool socket_io_exchange(SocketIo *io);
void socket_io_watch(const SocketIo *io, Watchlist *list);
bool socket_io_is_backed_up(const SocketIo *io);

/* libssh2's words for its last failure; borrowed. */
const char *socket_io_failure(const SocketIo *io);

#endif
