#include "probes/link/tunnel.h"

#include <unistd.h>

void tunnel_open(Tunnel *tunnel, Ssh *ssh, StreamEndpoint endpoint)
{
    *tunnel = (Tunnel){.ssh = ssh, .endpoint = endpoint, .ping = -1};
    tunnel->listener = socket_listen(tunnel->name);
}

void tunnel_close(Tunnel *tunnel)
{
    stream_release(tunnel->stream);
    socket_close(&tunnel->listener);
    socket_close(&tunnel->ping);
}

/* A stopped JVM and a frozen host both leave a request unanswered, but only the first means a
 * hung broker. To tell them apart, the host must send something after the first third of the
 * timeout. Other streams usually see to that. If they have not after two thirds, the tunnel
 * pings the host. */
void tunnel_begin(Tunnel *tunnel, Deadline deadline)
{
    Millis third = deadline_left(deadline) / 3;
    tunnel->alive_after = clock_now() + third;
    tunnel->ping_at = tunnel->alive_after + third;
    tunnel->failure = (Error){0};
    socket_close(&tunnel->ping);
    /* Discard the connections and errors of earlier requests. */
    for (int fd; (fd = socket_accept(tunnel->listener, &(struct ucred){0})) >= 0;)
        close(fd);
    if (tunnel->stream && stream_status(tunnel->stream).error.kind) {
        stream_release(tunnel->stream);
        tunnel->stream = NULL;
    }
}

static bool is_host_alive(const Tunnel *tunnel)
{
    return ssh_last_heard(tunnel->ssh) >= tunnel->alive_after;
}

static void ping(Tunnel *tunnel)
{
    int ends[2];
    socket_pair(ends);
    tunnel->ping = ends[0];
    stream_release(ssh_open(tunnel->ssh, (StreamEndpoint){.command = "exit", .is_ping = true},
                            ends[1], deadline_in(0, NULL), &(Error){0}));
}

static void forward_connection(Tunnel *tunnel, Deadline deadline)
{
    struct ucred peer;
    int fd = socket_accept(tunnel->listener, &peer);
    if (fd < 0 || peer.pid != getpid()) {
        socket_close(&fd);
        return;
    }
    stream_release(tunnel->stream);
    tunnel->stream = ssh_open(tunnel->ssh, tunnel->endpoint, fd, deadline, &tunnel->failure);
}

Millis tunnel_serve(Tunnel *tunnel, Deadline deadline)
{
    forward_connection(tunnel, deadline);
    Millis until_ping = tunnel->ping_at - clock_now();
    if (until_ping > 0)
        return until_ping;
    if (tunnel->ping < 0 && !is_host_alive(tunnel))
        ping(tunnel);
    return deadline_left(deadline);
}

bool tunnel_caused_failure(const Tunnel *tunnel, bool timed_out, Error *error)
{
    Error cause = tunnel->stream ? stream_status(tunnel->stream).error : tunnel->failure;
    if (!tunnel->stream && cause.kind && cause.kind != ERROR_CANCELLED)
        error_set(error, ERROR_UNREACHABLE, "no SSH tunnel: %s", cause.text);
    else if (cause.kind)
        *error = cause;
    else if (timed_out && !is_host_alive(tunnel))
        error_set(error, ERROR_UNREACHABLE, "no SSH tunnel: the host does not answer");
    else
        return false;
    return true;
}

bool tunnel_may_have_connected(const Tunnel *tunnel)
{
    if (!tunnel->stream)
        return false;
    ErrorKind cause = stream_status(tunnel->stream).error.kind;
    return cause != ERROR_CLOSED && cause != ERROR_FORBIDDEN;
}
