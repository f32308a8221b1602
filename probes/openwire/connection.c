#include "probes/openwire/connection.h"

#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>

#include "probes/link/dial.h"
#include "probes/link/tls.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/loose.h"

struct OpenWireConnection {
    int fd;
    Stream *stream; /* if it is tunnelled */
    Buf in;
    size_t taken;
    TlsFiles tls_files;

    Millis keep_alive_interval; /* 0 until the thread is started */
    pthread_t keep_alive_thread;
    Wakeup closing;

    pthread_mutex_t mutex; /* guards the members below, which both threads use */
    Tls *tls;
    Buf out;
    size_t sent;
};

static bool open_socket(OpenWireConnection *connection, const OpenWireTarget *target,
                        Deadline deadline, Error *error)
{
    if (!target->tunnel) {
        connection->fd = dial(target->host, target->port, AF_UNSPEC, deadline, error);
        return connection->fd >= 0;
    }
    int ends[2];
    socket_pair(ends);
    connection->fd = ends[0];
    fcntl(connection->fd, F_SETFL, O_NONBLOCK);
    StreamEndpoint endpoint = {.host = target->host, .port = target->port};
    connection->stream = ssh_open(target->tunnel, endpoint, ends[1], deadline, error);
    return connection->stream != NULL;
}

/* Replaces `error` with the tunnel's own, which is more exact, if there is one. Always false. */
static bool use_tunnel_error(const OpenWireConnection *connection, Error *error)
{
    Error cause = connection->stream ? stream_status(connection->stream).error : (Error){0};
    if (cause.kind)
        *error = cause;
    if (cause.kind == ERROR_TIMEOUT || cause.kind == ERROR_CANCELLED)
        error->kind = ERROR_UNREACHABLE;
    return false;
}

static bool start_tls(OpenWireConnection *connection, const OpenWireTarget *target,
                      Deadline deadline, Error *error)
{
    connection->tls_files = target->tls_files;
    connection->tls =
        tls_start(connection->fd, target->tls_names, &target->tls_files, deadline, error);
    return connection->tls || use_tunnel_error(connection, error);
}

OpenWireConnection *connection_open(const OpenWireTarget *target, Deadline deadline, Error *error)
{
    OpenWireConnection *connection = xcalloc(1, sizeof *connection);
    *connection = (OpenWireConnection){
        .fd = -1, .closing = wakeup_open(), .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (open_socket(connection, target, deadline, error) &&
        (!target->tls || start_tls(connection, target, deadline, error)))
        return connection;
    connection_close(connection);
    return NULL;
}

void connection_close(OpenWireConnection *connection)
{
    if (!connection)
        return;
    wakeup_signal(connection->closing);
    if (connection->keep_alive_interval)
        pthread_join(connection->keep_alive_thread, NULL);
    wakeup_close(connection->closing);
    tls_free(connection->tls);
    socket_close(&connection->fd);
    stream_release(connection->stream);
    buf_free(&connection->in);
    buf_free(&connection->out);
    free(connection);
}

void connection_enqueue(OpenWireConnection *connection, const Buf *frame)
{
    pthread_mutex_lock(&connection->mutex);
    buf_add(&connection->out, frame->data, frame->length);
    pthread_mutex_unlock(&connection->mutex);
}

size_t connection_backlog(OpenWireConnection *connection)
{
    pthread_mutex_lock(&connection->mutex);
    size_t backlog = connection->out.length - connection->sent;
    pthread_mutex_unlock(&connection->mutex);
    return backlog;
}

/* True if any bytes were sent. A failure is left for the next read to find, after whatever the
 * broker sent last. */
static bool send_some(OpenWireConnection *connection)
{
    pthread_mutex_lock(&connection->mutex);
    const char *bytes = buf_text(&connection->out) + connection->sent;
    size_t length = connection->out.length - connection->sent;
    ssize_t sent = !length           ? 0
                   : connection->tls ? tls_send(connection->tls, bytes, length)
                                     : send(connection->fd, bytes, length, MSG_NOSIGNAL);
    if (sent > 0 && (connection->sent += (size_t)sent) >= connection->out.length / 2) {
        buf_drop_front(&connection->out, connection->sent);
        connection->sent = 0;
    }
    pthread_mutex_unlock(&connection->mutex);
    return sent > 0;
}

void connection_flush(OpenWireConnection *connection)
{
    while (send_some(connection))
        continue;
}

static void *keep_alive(void *argument)
{
    OpenWireConnection *connection = argument;
    Buf frame = {0};
    bytes_add_u32(&frame, 1 + LOOSE_COMMAND_HEAD);
    loose_add_integer(&frame, TYPE_KEEP_ALIVE, 1);
    loose_add_nulls(&frame, LOOSE_COMMAND_HEAD);
    while (wait_for(-1, 0, deadline_in(connection->keep_alive_interval, &connection->closing)) ==
           WAIT_TIMEOUT) {
        connection_enqueue(connection, &frame);
        connection_flush(connection);
    }
    buf_free(&frame);
    return NULL;
}

void connection_keep_alive(OpenWireConnection *connection, Millis interval)
{
    assert(interval > 0 && !connection->keep_alive_interval);
    connection->keep_alive_interval = interval;
    connection->keep_alive_thread = thread_start(keep_alive, connection);
}

/* Gives the number of bytes received, or -1 at the end of the connection. */
static ssize_t receive_some(OpenWireConnection *connection)
{
    if (connection->taken)
        buf_drop_front(&connection->in, connection->taken);
    connection->taken = 0;
    size_t before = connection->in.length;
    if (!connection->tls)
        return socket_receive(connection->fd, &connection->in, SOCKET_CHUNK)
                   ? (ssize_t)(connection->in.length - before)
                   : -1;
    char bytes[SOCKET_CHUNK];
    pthread_mutex_lock(&connection->mutex);
    ssize_t length = tls_receive(connection->tls, bytes, sizeof bytes);
    pthread_mutex_unlock(&connection->mutex);
    if (length > 0)
        buf_add(&connection->in, bytes, (size_t)length);
    return length;
}

static bool check_next_length(const OpenWireConnection *connection, Error *error)
{
    ByteSpan waiting = bytes_of(&connection->in);
    return bytes_take_u32(&waiting) <= OPENWIRE_FRAME_LIMIT ||
           FAIL(error, ERROR_MALFORMED,
                "it does not speak OpenWire, or sent a message over %d MiB; check `transport`, or "
                "leave that message out with a selector",
                OPENWIRE_FRAME_LIMIT / 1024 / 1024);
}

static bool was_refused(OpenWireConnection *connection)
{
    pthread_mutex_lock(&connection->mutex);
    bool refused = tls_was_refused(connection->tls);
    pthread_mutex_unlock(&connection->mutex);
    return refused;
}

bool connection_exchange(OpenWireConnection *connection, Deadline deadline, Error *error)
{
    for (;;) {
        bool sent = send_some(connection);
        ssize_t received = receive_some(connection);
        if (received < 0) {
            error_set(error, ERROR_UNREACHABLE, "the connection was closed");
            if (was_refused(connection))
                tls_explain_refusal(&connection->tls_files, "the broker", error);
            return use_tunnel_error(connection, error);
        }
        if (sent || received)
            return check_next_length(connection, error);
        short events = connection_backlog(connection) ? POLLIN | POLLOUT : POLLIN;
        WaitResult waited = wait_for(connection->fd, events, deadline);
        if (waited == WAIT_CANCELLED)
            return FAIL(error, ERROR_CANCELLED, "cancelled");
        if (waited == WAIT_TIMEOUT)
            return FAIL(error, ERROR_TIMEOUT, "the broker did not answer in time");
    }
}

ByteSpan connection_take_frame(OpenWireConnection *connection)
{
    ByteSpan waiting = bytes_of(&connection->in);
    bytes_take(&waiting, connection->taken);
    ByteSpan frame = bytes_take_string(&waiting);
    if (frame.data)
        connection->taken = connection->in.length - waiting.length;
    return frame;
}
