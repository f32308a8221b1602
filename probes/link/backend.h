/* The interface between ssh.c and a way to reach a host. The session thread makes every call. */
#ifndef AMQTOP_LINK_BACKEND_H
#define AMQTOP_LINK_BACKEND_H

#include "probes/link/login.h"
#include "probes/link/stream.h"

typedef struct {
    /* Logs in. Gives a session, which borrows `login`, or NULL. */
    void *(*connect)(SshLogin *login, Error *error);

    /* Takes over the stream, and eventually calls stream_end() or stream_refuse() on it. */
    void (*add)(void *session, Stream *stream);

    /* Moves data, then waits for more or for `wake`. False once the session has broken. */
    bool (*serve)(void *session, Wakeup wake, Error *error);

    /* Ends the session, and its streams with `cause`. Does not wait for the host. */
    void (*close)(void *session, const Error *cause);
} SshBackend;

extern const SshBackend LIBSSH2_BACKEND, OPENSSH_BACKEND, COMMAND_BACKEND;

#endif
