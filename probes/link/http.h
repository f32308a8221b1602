/* POSTs JSON to one URL, directly or through a host's SSH session. Only one thread at a time may
 * use an Http. */
#ifndef AMQTOP_LINK_HTTP_H
#define AMQTOP_LINK_HTTP_H

#include "probes/base/buf.h"
#include "probes/link/ssh.h"

typedef struct Http Http;

typedef struct {
    const char *body;
    const char *user; /* NULL sends no credentials */
    const char *password;
    size_t reply_limit; /* bytes; more is ERROR_TOO_LARGE */
    bool once;          /* the request changes something, so it is never sent twice */
    /* If set, it is called with the body so far whenever more of a reply with the status 200 has
     * arrived, and may remove what it has used. The removed bytes count towards `reply_limit`. */
    void (*consume)(void *context, Buf *body);
    void *context;
} HttpRequest;

typedef struct {
    long status;
    Buf body; /* the caller frees it, even after a failure */
} HttpReply;

/* Does no I/O. Borrows the paths in `tls`, which may be NULL, and `tunnel`, which is NULL for a
 * direct connection. TLS is always verified. */
Http *http_new(const char *url, const TlsFiles *tls, Ssh *tunnel);

/* For a URL that is a secret: errors name only its host and port. It may contain a login. An
 * https:// URL is reached through the environment's https_proxy, as with curl. */
Http *http_new_webhook(const char *url);

void http_free(Http *http); /* takes NULL */

/* True for a complete reply with any status; redirects are not followed. Without `once` the
 * request may be sent twice, so it must change nothing. Callers distinguish these failures:
 *   ERROR_UNCERTAIN    with `once`, any failure after the request may have reached the server
 *   ERROR_UNREACHABLE  the host or the tunnel's session is down or frozen
 *   ERROR_CLOSED       nothing listens on the port
 *   ERROR_TIMEOUT      the port accepted the connection, and the reply did not come in time
 *   ERROR_MALFORMED    the reply was truncated, or is not HTTP
 *   ERROR_FORBIDDEN    sshd does not allow forwarding */
bool http_post(Http *http, const HttpRequest *request, HttpReply *reply, Deadline deadline,
               Error *error);

#endif
