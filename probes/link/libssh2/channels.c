/* Moves data between the channels of a libssh2 session and their streams.
 *
 * libssh2 opens one channel at a time and cannot abort an open, and sshd can take minutes to
 * connect to the port of a stopped JVM. Commands must not queue behind such a connection. So
 * each command takes a spare session channel, which was opened in advance and costs the host
 * nothing until it is used. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "probes/link/backend.h"
#include "probes/link/libssh2/auth.h"

enum { SPARES = 2, WRITE_SIZE = 32000 };

typedef enum { QUEUED, STARTING, OPEN, CLOSING, GONE } ChannelStage;

typedef struct Channel {
    ChannelStage stage;
    Stream *stream; /* NULL once the stream has ended */
    LIBSSH2_CHANNEL *remote;
    Buf input; /* unchanged until libssh2 has taken it */
    enum { INPUT_OPEN, INPUT_ENDED, INPUT_END_SENT } input_stage;
    int events; /* that the last poll() found on the stream's socket */
    struct Channel *next;
} Channel;

typedef struct {
    SocketIo io;
    Channel *channels; /* oldest first */
    LIBSSH2_CHANNEL *spares[SPARES];
    size_t spare_count;
    bool spares_refused;
    bool opening_spare;
    Channel *connecting; /* the channel that libssh2 is opening to a port */
    bool progressed;     /* in this pass, so another pass may get further */
} Backend;

static void *channels_connect(SshLogin *login, Error *error)
{
    Backend *backend = ARENA_NEW(login->arena, Backend);
    SocketIo *io = &backend->io;
    if (socket_io_open(io, login, error) && authenticate_host(io, error) &&
        authenticate_user(io, error)) {
        socket_io_logged_in(io);
        return backend;
    }
    socket_io_close(io);
    return NULL;
}

static void channels_add(void *session, Stream *stream)
{
    Channel **link = &((Backend *)session)->channels;
    while (*link)
        link = &(*link)->next;
    *link = xcalloc(1, sizeof **link);
    (*link)->stream = stream;
}

static void remove_channel(Channel **link)
{
    Channel *channel = *link;
    *link = channel->next;
    buf_free(&channel->input);
    free(channel);
}

static void channels_close(void *session, const Error *cause)
{
    Backend *backend = session;
    while (backend->channels) {
        if (backend->channels->stream)
            stream_end(backend->channels->stream, cause);
        remove_channel(&backend->channels);
    }
    socket_io_close(&backend->io);
}

static void set_stage(Backend *backend, Channel *channel, ChannelStage stage)
{
    if (stage == OPEN)
        stream_mark_open(channel->stream);
    if (stage >= CLOSING)
        channel->stream = NULL;
    channel->stage = stage == CLOSING && !channel->remote ? GONE : stage;
    backend->progressed = true;
}

static void finish(Backend *backend, Channel *channel)
{
    stream_end(channel->stream, NULL);
    set_stage(backend, channel, CLOSING);
}

static void refuse(Backend *backend, Channel *channel)
{
    if (libssh2_session_last_errno(backend->io.session) == LIBSSH2_ERROR_TIMEOUT)
        stream_end(channel->stream,
                   &(Error){ERROR_TIMEOUT, "the port does not accept the connection"});
    else
        stream_refuse(channel->stream, socket_io_last_error(&backend->io));
    set_stage(backend, channel, CLOSING);
}

static Channel *find_first(const Backend *backend, ChannelStage stage, bool command)
{
    Channel *channel = backend->channels;
    while (channel && (channel->stage != stage ||
                       (stream_endpoint(channel->stream)->command != NULL) != command))
        channel = channel->next;
    return channel;
}

/* Whether an attempt to open a channel has succeeded or been refused. False while it is pending,
 * and if the session has broken. */
static bool open_has_finished(Backend *backend, const LIBSSH2_CHANNEL *opened)
{
    int failure = libssh2_session_last_errno(backend->io.session);
    bool finished = opened || (failure != LIBSSH2_ERROR_EAGAIN && !backend->io.error.kind);
    backend->progressed |= finished;
    return finished;
}

static void open_spare(Backend *backend)
{
    LIBSSH2_CHANNEL *spare = libssh2_channel_open_session(backend->io.session);
    backend->opening_spare = !open_has_finished(backend, spare);
    if (backend->opening_spare)
        return;
    backend->spares_refused = !spare;
    Channel *waiting = find_first(backend, QUEUED, true);
    if (spare)
        backend->spares[backend->spare_count++] = spare;
    else if (waiting && !backend->spare_count)
        refuse(backend, waiting);
}

static void open_connection(Backend *backend)
{
    Channel *channel = backend->connecting;
    const StreamEndpoint *endpoint = stream_endpoint(channel->stream);
    channel->remote =
        libssh2_channel_direct_tcpip(backend->io.session, endpoint->host, endpoint->port);
    if (!open_has_finished(backend, channel->remote))
        return;
    backend->connecting = NULL;
    if (channel->remote)
        set_stage(backend, channel, OPEN);
    else
        refuse(backend, channel);
}

static void open_next(Backend *backend)
{
    bool spare_wanted = backend->spares_refused
                            ? !backend->spare_count && find_first(backend, QUEUED, true)
                            : backend->spare_count < SPARES;
    if (backend->opening_spare || (spare_wanted && !backend->connecting)) {
        open_spare(backend);
        return;
    }
    if (!backend->connecting)
        backend->connecting = find_first(backend, QUEUED, false);
    if (backend->connecting)
        open_connection(backend);
}

static void start_command(Backend *backend, Channel *channel)
{
    assert(channel->remote || backend->spare_count); /* read_spares() frees none during a start */
    if (!channel->remote)
        channel->remote = backend->spares[--backend->spare_count];
    const char *command = stream_endpoint(channel->stream)->command;
    int failure = libssh2_channel_process_startup(channel->remote, "exec", sizeof "exec" - 1,
                                                  command, (unsigned)strlen(command));
    if (!failure)
        set_stage(backend, channel, OPEN);
    else if (failure != LIBSSH2_ERROR_EAGAIN && !backend->io.error.kind)
        refuse(backend, channel);
}

/* Setting a variable is a round trip to sshd, which usually refuses, and it leaves the spare
 * unused. */
static void ping(Backend *backend, Channel *channel)
{
    int failure = libssh2_channel_setenv(backend->spares[0], "AMQTOP_PING", "");
    if (!failure || failure == LIBSSH2_ERROR_CHANNEL_REQUEST_DENIED)
        stream_mark_open(channel->stream);
    if (failure != LIBSSH2_ERROR_EAGAIN)
        finish(backend, channel);
}

/* Starts one command at a time, because libssh2 1.10 mistakes the reply to another channel's
 * request for a failure. */
static void start_next(Backend *backend)
{
    Channel *channel = find_first(backend, STARTING, true);
    if (!channel && backend->spare_count && (channel = find_first(backend, QUEUED, true)))
        set_stage(backend, channel, STARTING);
    if (channel && stream_endpoint(channel->stream)->is_ping)
        ping(backend, channel);
    else if (channel)
        start_command(backend, channel);
}

/* Gives the number of bytes read. Any error other than EAGAIN breaks the whole session. */
static size_t read_remote(Backend *backend, LIBSSH2_CHANNEL *remote, int id,
                          char bytes[SOCKET_CHUNK])
{
    ssize_t length = libssh2_channel_read_ex(remote, id, bytes, SOCKET_CHUNK);
    SocketIo *io = &backend->io;
    if (length < 0 && length != LIBSSH2_ERROR_EAGAIN && !io->error.kind)
        error_set(&io->error, ERROR_UNREACHABLE, "the session with %s broke: %s",
                  io->login->target->alias, socket_io_last_error(io));
    backend->progressed |= length > 0;
    return length > 0 ? (size_t)length : 0;
}

/* Frees the spares that sshd has closed. Reading also makes libssh2 answer the server's
 * keep-alives. */
static void read_spares(Backend *backend)
{
    char bytes[SOCKET_CHUNK];
    for (size_t i = 0; i < backend->spare_count; i++) {
        LIBSSH2_CHANNEL *spare = backend->spares[i];
        read_remote(backend, spare, 0, bytes);
        if (libssh2_channel_eof(spare) && !find_first(backend, STARTING, true) &&
            libssh2_channel_free(spare) == 0) {
            backend->spares[i] = backend->spares[--backend->spare_count];
            backend->progressed = true;
        }
    }
}

static bool wants_input(const Backend *backend, const Channel *channel)
{
    return channel->stage == OPEN && channel->input_stage == INPUT_OPEN && !channel->input.length &&
           !socket_io_is_backed_up(&backend->io);
}

static void send_input(Backend *backend, Channel *channel)
{
    Buf *input = &channel->input;
    if (wants_input(backend, channel) && channel->events &&
        !socket_receive(stream_fd(channel->stream), input, WRITE_SIZE))
        channel->input_stage = INPUT_ENDED;
    ssize_t written =
        input->length ? libssh2_channel_write(channel->remote, input->data, input->length) : 0;
    if (written > 0) {
        buf_drop_front(input, (size_t)written);
        if (!input->length)
            buf_free(input);
        backend->progressed = true;
    }
    if (channel->input_stage == INPUT_ENDED &&
        libssh2_channel_send_eof(channel->remote) != LIBSSH2_ERROR_EAGAIN)
        channel->input_stage = INPUT_END_SENT;
}

static void receive_output(Backend *backend, Channel *channel)
{
    char bytes[SOCKET_CHUNK];
    size_t length = read_remote(backend, channel->remote, SSH_EXTENDED_DATA_STDERR, bytes);
    if (length)
        stream_add_stderr(channel->stream, bytes, length);
    if (!stream_flush(channel->stream))
        return;
    length = read_remote(backend, channel->remote, 0, bytes);
    if (length)
        stream_deliver(channel->stream, bytes, length);
    else if (libssh2_channel_eof(channel->remote))
        finish(backend, channel);
}

/* A channel that libssh2 is opening or starting cannot be abandoned until that has finished. */
static bool can_be_abandoned(const Backend *backend, const Channel *channel)
{
    return channel->stage == OPEN || (channel->stage == QUEUED && channel != backend->connecting);
}

static void advance(Backend *backend, Channel *channel)
{
    /* A new channel has not been polled yet, and must not start if its reader has left. */
    if (can_be_abandoned(backend, channel) && (channel->events || channel->stage == QUEUED) &&
        stream_is_abandoned(channel->stream))
        finish(backend, channel);
    if (channel->stage == OPEN) {
        send_input(backend, channel);
        receive_output(backend, channel);
    }
    if (channel->stage == CLOSING && libssh2_channel_free(channel->remote) != LIBSSH2_ERROR_EAGAIN)
        set_stage(backend, channel, GONE);
}

/* One poll() for all the streams spares the next pass two system calls for each idle one. */
static void await_work(const Backend *backend, Wakeup wake, Millis timeout)
{
    PollSet set = {0};
    poll_set_add(&set, wake.fd, POLLIN);
    socket_io_add_to_poll(&backend->io, &set);
    size_t next = set.count;
    for (const Channel *channel = backend->channels; channel; channel = channel->next)
        if (can_be_abandoned(backend, channel))
            poll_set_add(&set, stream_fd(channel->stream),
                         (wants_input(backend, channel) ? POLLIN : 0) |
                             (stream_is_backed_up(channel->stream) ? POLLOUT : 0));
    poll_set_wait(&set, timeout);
    for (Channel *channel = backend->channels; channel; channel = channel->next)
        channel->events = can_be_abandoned(backend, channel) ? set.items[next++].revents : 0;
    free(set.items);
}

static bool channels_serve(void *session, Wakeup wake, Error *error)
{
    Backend *backend = session;
    SocketIo *io = &backend->io;
    if (!socket_io_exchange(io)) {
        *error = io->error;
        return false;
    }
    uint64_t before = io->total_consumed;
    backend->progressed = false;
    read_spares(backend);
    for (Channel **link = &backend->channels; *link;) {
        advance(backend, *link);
        if ((*link)->stage == GONE)
            remove_channel(link);
        else
            link = &(*link)->next;
    }
    start_next(backend);
    open_next(backend);
    /* A call for one channel may have read packets for a channel earlier in this pass. */
    bool is_idle = !backend->progressed && io->total_consumed == before && !io->error.kind;
    await_work(backend, wake, is_idle ? MINUTE : 0);
    return true;
}

const SshBackend LIBSSH2_BACKEND = {channels_connect, channels_add, channels_serve, channels_close};
