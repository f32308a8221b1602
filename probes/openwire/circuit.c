#include "probes/openwire/circuit.h"

#include <fcntl.h>
#include <stdlib.h>

#include "probes/link/dial.h"
#include "probes/link/tls.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/loose.h"

struct Circuit {
    int fd;
    Stream *stream; /* if it is tunnelled */
    Buf in;
    size_t taken;

    Millis beat; /* 0 while there is no `heart` */
    pthread_t heart;
    Bell closing;

    pthread_mutex_t mutex; /* for the rest */
    Tls *tls;
    Buf out;
    size_t sent;
};

static bool reach(Circuit *circuit, const OpenWireTarget *target, Deadline deadline, Error *error)
{
    if (!target->tunnel) {
        circuit->fd = dial(target->host, target->port, AF_UNSPEC, deadline, error);
        return circuit->fd >= 0;
    }
    int ends[2];
    socket_pair(ends);
    circuit->fd = ends[0];
    fcntl(circuit->fd, F_SETFL, O_NONBLOCK);
    StreamGoal goal = {.host = target->host, .port = target->port};
    circuit->stream = ssh_open(target->tunnel, goal, ends[1], deadline, error);
    return circuit->stream != NULL;
}

/* The tunnel knows better why it ended, if it does at all. */
static bool blame_tunnel(const Circuit *circuit, Error *error)
{
    Error cause = circuit->stream ? stream_report(circuit->stream).error : (Error){0};
    if (cause.kind)
        *error = cause;
    if (cause.kind == ERROR_TIMEOUT || cause.kind == ERROR_CANCELLED)
        error->kind = ERROR_UNREACHABLE;
    return false;
}

static bool secure(Circuit *circuit, const OpenWireTarget *target, Deadline deadline, Error *error)
{
    circuit->tls = tls_start(circuit->fd, target->tls_names, target->ca_file, deadline, error);
    return circuit->tls || blame_tunnel(circuit, error);
}

Circuit *circuit_open(const OpenWireTarget *target, Deadline deadline, Error *error)
{
    Circuit *circuit = xcalloc(1, sizeof *circuit);
    *circuit = (Circuit){.fd = -1, .closing = bell_open(), .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (reach(circuit, target, deadline, error) &&
        (!target->tls || secure(circuit, target, deadline, error)))
        return circuit;
    circuit_close(circuit);
    return NULL;
}

void circuit_close(Circuit *circuit)
{
    if (!circuit)
        return;
    bell_ring(circuit->closing);
    if (circuit->beat)
        pthread_join(circuit->heart, NULL);
    bell_close(circuit->closing);
    tls_free(circuit->tls);
    socket_close(&circuit->fd);
    stream_release(circuit->stream);
    buf_free(&circuit->in);
    buf_free(&circuit->out);
    free(circuit);
}

void circuit_post(Circuit *circuit, const Buf *frame)
{
    pthread_mutex_lock(&circuit->mutex);
    buf_add(&circuit->out, frame->data, frame->length);
    pthread_mutex_unlock(&circuit->mutex);
}

size_t circuit_backlog(Circuit *circuit)
{
    pthread_mutex_lock(&circuit->mutex);
    size_t backlog = circuit->out.length - circuit->sent;
    pthread_mutex_unlock(&circuit->mutex);
    return backlog;
}

/* Gives whether any went. A failure is left for reading to find, after the broker's last words. */
static bool send_some(Circuit *circuit)
{
    pthread_mutex_lock(&circuit->mutex);
    const char *bytes = buf_text(&circuit->out) + circuit->sent;
    size_t length = circuit->out.length - circuit->sent;
    ssize_t sent = !length        ? 0
                   : circuit->tls ? tls_send(circuit->tls, bytes, length)
                                  : send(circuit->fd, bytes, length, MSG_NOSIGNAL);
    if (sent > 0 && (circuit->sent += (size_t)sent) >= circuit->out.length / 2) {
        buf_drop_front(&circuit->out, circuit->sent);
        circuit->sent = 0;
    }
    pthread_mutex_unlock(&circuit->mutex);
    return sent > 0;
}

void circuit_push(Circuit *circuit)
{
    while (send_some(circuit))
        continue;
}

static void *keep_alive(void *argument)
{
    Circuit *circuit = argument;
    Buf frame = {0};
    wire_add_number(&frame, 1 + LOOSE_COMMAND_HEAD);
    loose_add_integer(&frame, TYPE_KEEP_ALIVE, 1);
    loose_add_nulls(&frame, LOOSE_COMMAND_HEAD);
    while (wait_for(-1, 0, deadline_in(circuit->beat, &circuit->closing)) == WAIT_TIMEOUT) {
        circuit_post(circuit, &frame);
        circuit_push(circuit);
    }
    buf_free(&frame);
    return NULL;
}

void circuit_keep_alive(Circuit *circuit, Millis interval)
{
    circuit->beat = interval;
    circuit->heart = thread_start(keep_alive, circuit);
}

/* Gives how many came, or -1 at the end. */
static ssize_t receive_some(Circuit *circuit)
{
    if (circuit->taken)
        buf_drop_front(&circuit->in, circuit->taken);
    circuit->taken = 0;
    size_t before = circuit->in.length;
    if (!circuit->tls)
        return socket_receive(circuit->fd, &circuit->in, SOCKET_CHUNK)
                   ? (ssize_t)(circuit->in.length - before)
                   : -1;
    char bytes[SOCKET_CHUNK];
    pthread_mutex_lock(&circuit->mutex);
    ssize_t length = tls_receive(circuit->tls, bytes, sizeof bytes);
    pthread_mutex_unlock(&circuit->mutex);
    if (length > 0)
        buf_add(&circuit->in, bytes, (size_t)length);
    return length;
}

static bool check_next_length(const Circuit *circuit, Error *error)
{
    Wire waiting = wire_of(&circuit->in);
    return wire_take_number(&waiting) <= OPENWIRE_FRAME_LIMIT ||
           FAIL(error, ERROR_MALFORMED,
                "it does not speak OpenWire, or sent a message over %d MiB; check `transport`, or "
                "leave that message out with a selector",
                OPENWIRE_FRAME_LIMIT / 1024 / 1024);
}

bool circuit_exchange(Circuit *circuit, Deadline deadline, Error *error)
{
    for (;;) {
        bool sent = send_some(circuit);
        ssize_t received = receive_some(circuit);
        if (received < 0) {
            error_set(error, ERROR_UNREACHABLE, "the connection was closed");
            return blame_tunnel(circuit, error);
        }
        if (sent || received)
            return check_next_length(circuit, error);
        short events = circuit_backlog(circuit) ? POLLIN | POLLOUT : POLLIN;
        WaitResult waited = wait_for(circuit->fd, events, deadline);
        if (waited == WAIT_CANCELLED)
            return FAIL(error, ERROR_CANCELLED, "cancelled");
        if (waited == WAIT_TIMEOUT)
            return FAIL(error, ERROR_TIMEOUT, "the broker did not answer in time");
    }
}

Wire circuit_take(Circuit *circuit)
{
    Wire waiting = wire_of(&circuit->in);
    wire_take(&waiting, circuit->taken);
    Wire frame = wire_take_string(&waiting);
    if (frame.data)
        circuit->taken = circuit->in.length - waiting.length;
    return frame;
}
