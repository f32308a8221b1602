/* TLS as a client, always verified, on a socket that does not block. */
#ifndef AMQTOP_LINK_TLS_H
#define AMQTOP_LINK_TLS_H

#include <sys/types.h>

#include "probes/base/arena.h"
#include "probes/base/error.h"
#include "probes/base/wait.h"

typedef struct ssl_st Tls;

/* Borrows `fd`. The certificate has to be for one of `names`, and from `ca_file`, or with NULL from
 * the system's authorities; else it is ERROR_UNTRUSTED. NULL on failure. */
Tls *tls_start(int fd, Strings names, const char *ca_file, Deadline deadline, Error *error);
void tls_free(Tls *tls); /* takes NULL */

/* How many bytes came or went, which may be none; or -1 once the connection has ended. What was not
 * sent has to be offered again. */
ssize_t tls_receive(Tls *tls, void *bytes, size_t room);
ssize_t tls_send(Tls *tls, const void *bytes, size_t length);

#endif
