/* A command or a TCP connection on an SSH host, connected to one end of a local socket pair.
 *
 * The thread that opened the stream reads and writes the other end. Shutting that end down for
 * writing ends the remote input, and closing it abandons the stream. At end of file,
 * stream_status() says why the stream ended. */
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
    bool is_ping; /* the backend may use a cheaper round trip instead of the command */
} StreamEndpoint;

typedef struct {
    bool opened;
    Error error; /* why the stream was refused, or its session broke */
    char last_stderr_line[256];
} StreamStatus;

StreamStatus stream_status(Stream *stream);
void stream_release(Stream *stream); /* takes NULL */

/* The rest is for the session thread. */

/* Takes over `fd`. The stream is freed after both stream_release() and stream_end() have been
 * called. Whenever the host sends something, the time is stored in `*last_heard`. */
Stream *stream_new(StreamEndpoint endpoint, int fd, _Atomic Millis *last_heard);

const StreamEndpoint *stream_endpoint(const Stream *stream);
int stream_fd(const Stream *stream);
bool stream_is_abandoned(const Stream *stream);

void stream_mark_open(Stream *stream);
void stream_add_stderr(Stream *stream, const char *bytes, size_t length);

/* stream_deliver() writes remote output to the local socket, and buffers what does not fit. The
 * caller delivers no more until stream_flush() gives true, which means that the buffer is empty. */
void stream_deliver(Stream *stream, const char *bytes, size_t length);
bool stream_flush(Stream *stream);
bool stream_is_backed_up(const Stream *stream);

/* Both end the stream. `reason` is the backend's text for sshd's refusal; `cause` may be NULL. */
void stream_refuse(Stream *stream, const char *reason);
void stream_end(Stream *stream, const Error *cause);

#endif
