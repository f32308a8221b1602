/* What ssh.c needs of an SSH implementation. One thread makes all the calls for a session. */
#ifndef AMQTOP_LINK_BACKEND_H
#define AMQTOP_LINK_BACKEND_H

#include "probes/link/login.h"
#include "probes/link/stream.h"

typedef struct {
    /* A session, which borrows `login`, or NULL. */
    void *(*connect)(SshLogin *login, Error *error);

    /* Takes the stream, and ends it sooner or later. */
    void (*add)(void *session, Stream *stream);

    /* Moves data, then waits until there is more or `wake` is rung. False once it has broken. */
    bool (*serve)(void *session, Wakeup wake, Error *error);

    /* Ends its streams with `cause`. Does not wait for the host. */
    void (*close)(void *session, const Error *cause);
} SshBackend;

extern const SshBackend LIBSSH2_BACKEND, OPENSSH_BACKEND;

#endif
