/* `ssh_client = libssh2`: moves data between a session's channels and their streams.
 *
 * libssh2 opens one channel at a time and cannot give one up, and sshd can take minutes over a
 * connection to a stopped JVM. So commands do not queue behind those: they take a spare channel,
 * which was opened beforehand and costs the host nothing. */
#include <stdlib.h>
#include <string.h>

#include "probes/link/backend.h"
#include "probes/link/libssh2/auth.h"
#include "probes/link/libssh2/handshake.h"

enum { SPARES = 2, WRITE_SIZE = 32000 };

typedef enum { QUEUED, STARTING, OPEN, CLOSING, GONE } Stage;

typedef struct Channel {
    Stage stage;
    Stream *stream; /* NULL once it has ended */
    LIBSSH2_CHANNEL *remote;
    Buf input; /* unchanged until libssh2 has taken it */
    enum { INPUT_OPEN, INPUT_ENDED, INPUT_END_SENT } input_stage;
    struct Channel *next;
} Channel;

typedef struct {
    SocketIo io;
    Channel *channels; /* oldest first */
    LIBSSH2_CHANNEL *spares[SPARES];
    size_t spare_count;
    bool spares_refused;
    bool opening_spare;
    Channel *connecting; /* whose connection libssh2 is opening */
    bool moved;          /* in this pass, so another may get further */
} Pump;

static void *pump_connect(SshLogin *login, Error *error)
{
    Pump *pump = ARENA_NEW(login->arena, Pump);
    SocketIo *io = &pump->io;
    if (socket_io_open(io, login, error) && handshake(io, error) && authenticate(io, error)) {
        socket_io_logged_in(io);
        return pump;
    }
    socket_io_close(io);
    return NULL;
}

static void pump_add(void *session, Stream *stream)
{
    Channel **link = &((Pump *)session)->channels;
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

static void pump_close(void *session, const Error *cause)
{
    Pump *pump = session;
    while (pump->channels) {
        if (pump->channels->stream)
            stream_end(pump->channels->stream, cause);
        remove_channel(&pump->channels);
    }
    socket_io_close(&pump->io);
}

static void move_to(Pump *pump, Channel *channel, Stage stage)
{
    if (stage == OPEN)
        stream_mark_open(channel->stream);
    if (stage >= CLOSING)
        channel->stream = NULL;
    channel->stage = stage == CLOSING && !channel->remote ? GONE : stage;
    pump->moved = true;
}

static void finish(Pump *pump, Channel *channel)
{
    stream_end(channel->stream, NULL);
    move_to(pump, channel, CLOSING);
}

static void refuse(Pump *pump, Channel *channel)
{
    if (libssh2_session_last_errno(pump->io.session) == LIBSSH2_ERROR_TIMEOUT)
        stream_end(channel->stream,
                   &(Error){ERROR_TIMEOUT, "the port does not accept the connection"});
    else
        stream_refuse(channel->stream, socket_io_failure(&pump->io));
    move_to(pump, channel, CLOSING);
}

static Channel *first(const Pump *pump, Stage stage, bool command)
{
    Channel *channel = pump->channels;
    while (channel && (channel->stage != stage ||
                       (stream_endpoint(channel->stream)->command != NULL) != command))
        channel = channel->next;
    return channel;
}

/* Whether an attempt to open a channel has an outcome. One that broke the session has none. */
static bool has_outcome(Pump *pump, const LIBSSH2_CHANNEL *opened)
{
    int failure = libssh2_session_last_errno(pump->io.session);
    bool settled = opened || (failure != LIBSSH2_ERROR_EAGAIN && !pump->io.error.kind);
    pump->moved |= settled;
    return settled;
}

static void open_spare(Pump *pump)
{
    LIBSSH2_CHANNEL *spare = libssh2_channel_open_session(pump->io.session);
    pump->opening_spare = !has_outcome(pump, spare);
    if (pump->opening_spare)
        return;
    pump->spares_refused = !spare;
    Channel *waiting = first(pump, QUEUED, true);
    if (spare)
        pump->spares[pump->spare_count++] = spare;
    else if (waiting && !pump->spare_count)
        refuse(pump, waiting);
}

static void open_connection(Pump *pump)
{
    Channel *channel = pump->connecting;
    const StreamEndpoint *endpoint = stream_endpoint(channel->stream);
    channel->remote =
        libssh2_channel_direct_tcpip(pump->io.session, endpoint->host, endpoint->port);
    if (!has_outcome(pump, channel->remote))
        return;
    pump->connecting = NULL;
    if (channel->remote)
        move_to(pump, channel, OPEN);
    else
        refuse(pump, channel);
}

static void open_next(Pump *pump)
{
    bool spare_wanted = pump->spares_refused ? !pump->spare_count && first(pump, QUEUED, true)
                                             : pump->spare_count < SPARES;
    if (pump->opening_spare || (spare_wanted && !pump->connecting)) {
        open_spare(pump);
        return;
    }
    if (!pump->connecting)
        pump->connecting = first(pump, QUEUED, false);
    if (pump->connecting)
        open_connection(pump);
}

static void start_command(Pump *pump, Channel *channel)
{
    if (!channel->remote)
        channel->remote = pump->spares[--pump->spare_count];
    const char *command = stream_endpoint(channel->stream)->command;
    int failure = libssh2_channel_process_startup(channel->remote, "exec", sizeof "exec" - 1,
                                                  command, (unsigned)strlen(command));
    if (!failure)
        move_to(pump, channel, OPEN);
    else if (failure != LIBSSH2_ERROR_EAGAIN && !pump->io.error.kind)
        refuse(pump, channel);
}

/* A request that sshd answers, usually with no, and that does not use the spare up. */
static void ping(Pump *pump, Channel *channel)
{
    int failure = libssh2_channel_setenv(pump->spares[0], "AMQTOP_PING", "");
    if (!failure || failure == LIBSSH2_ERROR_CHANNEL_REQUEST_DENIED)
        stream_mark_open(channel->stream);
    if (failure != LIBSSH2_ERROR_EAGAIN)
        finish(pump, channel);
}

/* One at a time: libssh2 1.10 takes the answer to another channel's request for a failure. */
static void start_next(Pump *pump)
{
    Channel *channel = first(pump, STARTING, true);
    if (!channel && pump->spare_count && (channel = first(pump, QUEUED, true)))
        move_to(pump, channel, STARTING);
    if (channel && stream_endpoint(channel->stream)->is_ping)
        ping(pump, channel);
    else if (channel)
        start_command(pump, channel);
}

/* Gives the length read, or 0. Any failure but having to wait is the whole session's. */
static size_t read_remote(Pump *pump, LIBSSH2_CHANNEL *remote, int id, char bytes[SOCKET_CHUNK])
{
    ssize_t length = libssh2_channel_read_ex(remote, id, bytes, SOCKET_CHUNK);
    SocketIo *io = &pump->io;
    if (length < 0 && length != LIBSSH2_ERROR_EAGAIN && !io->error.kind)
        error_set(&io->error, ERROR_UNREACHABLE, "the session with %s broke: %s",
                  io->login->target->alias, socket_io_failure(io));
    pump->moved |= length > 0;
    return length > 0 ? (size_t)length : 0;
}

/* Reading is also what makes libssh2 answer the server's keepalives. */
static void tend_spares(Pump *pump)
{
    char bytes[SOCKET_CHUNK];
    for (size_t i = 0; i < pump->spare_count; i++) {
        LIBSSH2_CHANNEL *spare = pump->spares[i];
        read_remote(pump, spare, 0, bytes);
        if (libssh2_channel_eof(spare) && !first(pump, STARTING, true) &&
            libssh2_channel_free(spare) == 0) {
            pump->spares[i] = pump->spares[--pump->spare_count]; /* sshd found it idle */
            pump->moved = true;
        }
    }
}

static bool wants_input(const Pump *pump, const Channel *channel)
{
    return channel->stage == OPEN && channel->input_stage == INPUT_OPEN && !channel->input.length &&
           !socket_io_is_backed_up(&pump->io);
}

static void pump_input(Pump *pump, Channel *channel)
{
    Buf *input = &channel->input;
    if (wants_input(pump, channel) &&
        !socket_receive(stream_fd(channel->stream), input, WRITE_SIZE))
        channel->input_stage = INPUT_ENDED;
    ssize_t written =
        input->length ? libssh2_channel_write(channel->remote, input->data, input->length) : 0;
    if (written > 0) {
        buf_drop_front(input, (size_t)written);
        pump->moved = true;
    }
    if (channel->input_stage == INPUT_ENDED &&
        libssh2_channel_send_eof(channel->remote) != LIBSSH2_ERROR_EAGAIN)
        channel->input_stage = INPUT_END_SENT;
}

static void pump_output(Pump *pump, Channel *channel)
{
    char bytes[SOCKET_CHUNK];
    size_t length = read_remote(pump, channel->remote, SSH_EXTENDED_DATA_STDERR, bytes);
    if (length)
        stream_add_stderr(channel->stream, bytes, length);
    if (!stream_flush(channel->stream))
        return;
    length = read_remote(pump, channel->remote, 0, bytes);
    if (length)
        stream_deliver(channel->stream, bytes, length);
    else if (libssh2_channel_eof(channel->remote))
        finish(pump, channel);
}

/* One that libssh2 is in the middle of opening has to be seen through. */
static bool can_be_abandoned(const Pump *pump, const Channel *channel)
{
    return channel->stage == OPEN || (channel->stage == QUEUED && channel != pump->connecting);
}

static void advance(Pump *pump, Channel *channel)
{
    if (can_be_abandoned(pump, channel) && stream_is_abandoned(channel->stream))
        finish(pump, channel);
    if (channel->stage == OPEN) {
        pump_input(pump, channel);
        pump_output(pump, channel);
    }
    if (channel->stage == CLOSING && libssh2_channel_free(channel->remote) != LIBSSH2_ERROR_EAGAIN)
        move_to(pump, channel, GONE);
}

static void await_work(const Pump *pump, Wakeup wake)
{
    Watchlist list = {0};
    watchlist_add(&list, wake.fd, POLLIN);
    socket_io_watch(&pump->io, &list);
    for (const Channel *channel = pump->channels; channel; channel = channel->next)
        if (can_be_abandoned(pump, channel))
            watchlist_add(&list, stream_fd(channel->stream),
                          (wants_input(pump, channel) ? POLLIN : 0) |
                              (stream_is_backed_up(channel->stream) ? POLLOUT : 0));
    watchlist_wait(&list, MINUTE);
    watchlist_free(&list);
}

static bool pump_serve(void *session, Wakeup wake, Error *error)
{
    Pump *pump = session;
    SocketIo *io = &pump->io;
    if (!socket_io_exchange(io)) {
        *error = io->error;
        return false;
    }
    uint64_t before = io->total;
    pump->moved = false;
    tend_spares(pump);
    for (Channel **link = &pump->channels; *link;) {
        advance(pump, *link);
        if ((*link)->stage == GONE)
            remove_channel(link);
        else
            link = &(*link)->next;
    }
    start_next(pump);
    open_next(pump);
    /* A call for one channel may have read packets for another that this pass had already left. */
    if (!pump->moved && io->total == before && !io->error.kind)
        await_work(pump, wake);
    return true;
}

const SshBackend LIBSSH2_BACKEND = {pump_connect, pump_add, pump_serve, pump_close};
