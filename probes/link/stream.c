#include "probes/link/stream.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

enum { MAX_STDERR_BYTES = 1024 };

struct Stream {
    Arena *arena;
    StreamEndpoint endpoint;
    atomic_int references;

    /* Only the session thread uses these. */
    int fd;
    Buf undelivered;
    _Atomic Millis *last_heard;

    pthread_mutex_t lock; /* guards the members below */
    bool opened;
    Error error;
    Buf stderr_text;
};

Stream *stream_new(StreamEndpoint endpoint, int fd, _Atomic Millis *last_heard)
{
    Arena *arena = arena_new();
    Stream *stream = ARENA_NEW(arena, Stream);
    endpoint.command = arena_strdup(arena, endpoint.command);
    endpoint.host = arena_strdup(arena, endpoint.host);
    *stream =
        (Stream){arena, endpoint, .references = 2, .fd = fd, .lock = PTHREAD_MUTEX_INITIALIZER};
    stream->last_heard = last_heard;
    return stream;
}

void stream_release(Stream *stream)
{
    if (!stream || --stream->references)
        return;
    buf_free(&stream->undelivered);
    buf_free(&stream->stderr_text);
    arena_free(stream->arena);
}

static void copy_last_line(const Buf *lines, char *line, size_t size)
{
    const char *text = buf_text(lines);
    size_t end = lines->length;
    while (end && strchr("\r\n", text[end - 1]))
        end--;
    const char *newline = memrchr(text, '\n', end), *start = newline ? newline + 1 : text;
    snprintf(line, size, "%.*s", (int)(text + end - start), start);
}

StreamStatus stream_status(Stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    StreamStatus status = {.opened = stream->opened, .error = stream->error};
    copy_last_line(&stream->stderr_text, status.last_stderr_line, sizeof status.last_stderr_line);
    pthread_mutex_unlock(&stream->lock);
    return status;
}

const StreamEndpoint *stream_endpoint(const Stream *stream)
{
    return &stream->endpoint;
}

int stream_fd(const Stream *stream)
{
    return stream->fd;
}

bool stream_is_abandoned(const Stream *stream)
{
    return wait_for(stream->fd, 0, deadline_in(0, NULL)) == WAIT_READY;
}

void stream_mark_open(Stream *stream)
{
    *stream->last_heard = clock_now();
    pthread_mutex_lock(&stream->lock);
    stream->opened = true;
    pthread_mutex_unlock(&stream->lock);
}

void stream_add_stderr(Stream *stream, const char *bytes, size_t length)
{
    pthread_mutex_lock(&stream->lock);
    buf_add(&stream->stderr_text, bytes, length);
    if (stream->stderr_text.length > MAX_STDERR_BYTES)
        buf_drop_front(&stream->stderr_text, stream->stderr_text.length - MAX_STDERR_BYTES);
    pthread_mutex_unlock(&stream->lock);
}

void stream_deliver(Stream *stream, const char *bytes, size_t length)
{
    assert(!stream_is_backed_up(stream));
    *stream->last_heard = clock_now();
    buf_add(&stream->undelivered, bytes, length);
    stream_flush(stream);
}

bool stream_flush(Stream *stream)
{
    socket_send(stream->fd, &stream->undelivered);
    if (!stream->undelivered.length)
        buf_free(&stream->undelivered); /* a watcher has hundreds of idle streams */
    return !stream_is_backed_up(stream);
}

bool stream_is_backed_up(const Stream *stream)
{
    return stream->undelivered.length > 0;
}

void stream_refuse(Stream *stream, const char *reason)
{
    const StreamEndpoint *endpoint = &stream->endpoint;
    Error error;
    if (endpoint->command)
        error_set(&error, ERROR_FORBIDDEN,
                  "sshd refuses another session; set its MaxSessions to 10, which is the default");
    else if (strstr(reason, "administratively prohibited"))
        error_set(&error, ERROR_FORBIDDEN,
                  "sshd does not allow forwarding to %s:%d; set `AllowTcpForwarding local` there "
                  "(see also PermitOpen), or `jolokia_via = direct` here",
                  endpoint->host, endpoint->port);
    else
        error_set(&error, ERROR_CLOSED, "nothing listens on %s:%d, as the SSH host sees it",
                  endpoint->host, endpoint->port);
    *stream->last_heard = clock_now();
    stream_end(stream, &error);
}

void stream_end(Stream *stream, const Error *cause)
{
    pthread_mutex_lock(&stream->lock);
    if (cause)
        stream->error = *cause;
    pthread_mutex_unlock(&stream->lock);
    shutdown(stream->fd, SHUT_RDWR); /* OpenSSH's master may still have a copy */
    socket_close(&stream->fd);
    stream_release(stream);
}
