/* A TLS client on a non-blocking socket. The server's certificate is always verified. */
#ifndef AMQTOP_LINK_TLS_H
#define AMQTOP_LINK_TLS_H

#include <sys/types.h>

#include "probes/base/arena.h"
#include "probes/base/error.h"
#include "probes/base/wait.h"

typedef struct ssl_st Tls;

/* Borrows `fd`. Gives NULL on failure. The error is ERROR_UNTRUSTED unless the certificate is
 * for one of `names` and is signed by a CA in `ca_file`, or by a system CA if `ca_file` is NULL. */
Tls *tls_start(int fd, Strings names, const char *ca_file, Deadline deadline, Error *error);
void tls_free(Tls *tls); /* takes NULL */

/* Both give the number of bytes transferred, which may be 0, or -1 once the connection has
 * ended. The caller must offer unsent bytes again. */
ssize_t tls_receive(Tls *tls, void *bytes, size_t size);
ssize_t tls_send(Tls *tls, const void *bytes, size_t length);

#endif
