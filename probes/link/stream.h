/* A command or a TCP connection on an SSH host, joined to one end of a local socket.
 *
 * Whoever opened it reads and writes the other end: shutting that for writing ends the input, and
 * closing it abandons the stream. At end of file, stream_status() says how it went. */
#ifndef AMQTOP_LINK_STREAM_H
#define AMQTOP_LINK_STREAM_H

#include <stdatomic.h>

#include "probes/base/error.h"
#include "probes/link/socket.h"

typedef struct Stream Stream;

typedef struct {
    const char *command; /* for the login shell; NULL to connect to `host` and `port` */
    const char *host;    /* as the SSH host sees it */
    int port;
    bool is_ping; /* the command need not run, if the host can be heard from more cheaply */
} StreamEndpoint;

typedef struct {
    bool opened;
    Error error;                /* why it was refused, or the session broke under it */
    char last_stderr_line[256]; /* the last line of the command's errors */
} StreamStatus;

StreamStatus stream_status(Stream *stream);
void stream_release(Stream *stream); /* takes NULL */

/* The rest is for the session's thread. */

/* Takes `fd`. It lasts until both stream_release() and stream_end(). Whenever the host is heard
 * from, the time goes into `*heard`. */
Stream *stream_new(StreamEndpoint endpoint, int fd, _Atomic Millis *heard);

const StreamEndpoint *stream_endpoint(const Stream *stream);
int stream_fd(const Stream *stream);
bool stream_is_abandoned(const Stream *stream);

void stream_mark_open(Stream *stream);
void stream_add_stderr(Stream *stream, const char *bytes, size_t length);

/* Passes output on, and keeps what there is no room for until a flush, which is true if nothing is
 * left. The caller delivers no more until then. */
void stream_deliver(Stream *stream, const char *bytes, size_t length);
bool stream_flush(Stream *stream);
bool stream_is_backed_up(const Stream *stream);

/* Either ends it. `reason` is sshd's, as the client words it; `cause` may be NULL. */
void stream_refuse(Stream *stream, const char *reason);
void stream_end(Stream *stream, const Error *cause);

#endif
