/* A libssh2 session and the socket under it, direct or through a proxy.
 *
 * libssh2 reads and writes only our buffers. So a send is never left half done, which would bar
 * every other channel, and a wait during the login obeys its deadline and its cancel. */
#ifndef AMQTOP_LINK_CARRIER_H
#define AMQTOP_LINK_CARRIER_H

#include <libssh2.h>

#include "probes/link/helper.h"
#include "probes/link/socket.h"

typedef struct {
    LIBSSH2_SESSION *session; /* its abstract is this Carrier */
    Login *login;
    bool logged_in; /* until then libssh2's calls block; after it none does */
    Helper proxy;
    int fd;
    Buf incoming, outgoing;
    size_t taken;   /* of `incoming`, by libssh2 */
    uint64_t total; /* all that it has ever taken */
    Error error;    /* set once it has broken */
    void *auth;     /* for auth.c, whose callbacks are given only the abstract */
} Carrier;

/* Whatever the outcome, the caller passes the carrier to carrier_close(). */
bool carrier_open(Carrier *carrier, Login *login, Error *error);
void carrier_close(Carrier *carrier);

void carrier_logged_in(Carrier *carrier);

/* Sends and receives what can be without waiting. False once it has broken. */
bool carrier_exchange(Carrier *carrier);
void carrier_watch(const Carrier *carrier, Watchlist *list);
bool carrier_is_backed_up(const Carrier *carrier);

/* libssh2's words for its last failure; borrowed. */
const char *carrier_failure(const Carrier *carrier);

#endif
