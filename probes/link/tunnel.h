/* A local listening socket whose connections are forwarded to a port on an SSH host. libcurl
 * connects to it, because libcurl 7.88 cannot be given a socket that is already connected. Only
 * one thread may use a Tunnel. */
#ifndef AMQTOP_LINK_TUNNEL_H
#define AMQTOP_LINK_TUNNEL_H

#include "probes/link/ssh.h"

typedef struct {
    Ssh *ssh;
    StreamEndpoint endpoint;
    int listener;
    char name[TOKEN_SIZE]; /* the listener's abstract name */
    Stream *stream;        /* of the latest connection */
    Error failure;         /* why that stream could not be opened */
    Millis alive_after;    /* the host is alive if it has sent anything since this time */
    Millis ping_at;
    int ping; /* the local end of the ping's stream, or -1 */
} Tunnel;

/* Borrows `ssh` and the endpoint's host name. */
void tunnel_open(Tunnel *tunnel, Ssh *ssh, StreamEndpoint endpoint);
void tunnel_close(Tunnel *tunnel);

/* Call this before each request. */
void tunnel_begin(Tunnel *tunnel, Deadline deadline);

/* Forwards a waiting connection, and pings the host if that is due. Gives how long the caller
 * may wait before it calls again. */
Millis tunnel_serve(Tunnel *tunnel, Deadline deadline);

/* Whether the request failed or timed out because of the tunnel. If so, sets `error`. */
bool tunnel_caused_failure(const Tunnel *tunnel, bool timed_out, Error *error);

/* False only if the latest connection is known never to have reached the port. */
bool tunnel_may_have_connected(const Tunnel *tunnel);

#endif
