/* A TLS client on a non-blocking socket. The server's certificate is always verified. */
#ifndef AMQTOP_LINK_TLS_H
#define AMQTOP_LINK_TLS_H

#include <sys/types.h>

#include "probes/base/arena.h"
#include "probes/base/error.h"
#include "probes/base/wait.h"
#include "probes/config/pair.h"

typedef struct ssl_st Tls;

/* Borrows `fd`. Gives NULL on failure. The error is ERROR_UNTRUSTED unless the certificate is
 * for one of `names` and is signed by a CA in `ca_file`, or by a system CA if `ca_file` is NULL. */
Tls *tls_start(int fd, Strings names, const TlsFiles *files, Deadline deadline, Error *error);
void tls_free(Tls *tls); /* takes NULL */

/* Whether the client's certificate and key, if there are any, can be used. */
bool tls_check_client_files(const TlsFiles *files, Error *error);

/* Under TLS 1.3 a server refuses a client only after the handshake. For a connection that has
 * ended, this tells whether the server asked for a certificate and then sent nothing. Takes NULL.
 */
bool tls_was_refused(const Tls *tls);
bool tls_alert_is_about_client(const char *text); /* for the text of libcurl's error */
void tls_explain_refusal(const TlsFiles *files, const char *server, Error *error);

/* Both give the number of bytes transferred, which may be 0, or -1 once the connection has
 * ended. The caller must offer unsent bytes again. */
ssize_t tls_receive(Tls *tls, void *bytes, size_t size);
ssize_t tls_send(Tls *tls, const void *bytes, size_t length);

#endif
