#include "probes/link/libssh2/socket_io.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes/base/str.h"
#include "probes/link/dial.h"
#include "probes/link/openssh/options.h"

enum { BUFFER_LIMIT = 256 * 1024, START_BYTES = 16 * 1024 };

static void explain_close(SocketIo *io)
{
    const SshTarget *target = io->login->target;
    if (io->error.kind)
        return;
    if (io->logged_in)
        error_set(&io->error, ERROR_UNREACHABLE, "the connection to %s was lost", target->alias);
    else if (io->proxy.pid)
        ssh_child_explain(&io->proxy, &io->error);
    else
        error_set(&io->error, ERROR_UNREACHABLE,
                  "%s port %d closed the connection during the login; see its sshd's log",
                  target->host, target->port);
}

/* Until it runs its first command, sshd holds back a small packet while the one before is not
 * acknowledged, and Linux delays an acknowledgement by 40 ms. The option lasts for one read. */
static void acknowledge_now(const SocketIo *io)
{
    setsockopt(io->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
}

bool socket_io_exchange(SocketIo *io)
{
    if (io->error.kind)
        return false;
    buf_drop_front(&io->incoming, io->consumed);
    io->consumed = 0;
    ssh_child_read_stderr(&io->proxy);
    size_t before = io->incoming.length;
    bool sent = socket_send(io->fd, &io->outgoing);
    bool open = before >= BUFFER_LIMIT || socket_receive(io->fd, &io->incoming, SOCKET_CHUNK);
    if (!open || (!sent && io->incoming.length == before))
        explain_close(io);
    if (io->total_consumed < START_BYTES && io->incoming.length > before)
        acknowledge_now(io);
    if (!io->logged_in && io->incoming.length > before)
        *io->login->last_heard = clock_now();
    return !io->error.kind;
}

static int events_wanted(const SocketIo *io)
{
    bool has_space = io->incoming.length - io->consumed < BUFFER_LIMIT;
    return (has_space ? POLLIN : 0) | (io->outgoing.length ? POLLOUT : 0);
}

void socket_io_add_to_poll(const SocketIo *io, PollSet *set)
{
    poll_set_add(set, io->fd, events_wanted(io));
    poll_set_add(set, io->proxy.stderr_fd, POLLIN);
}

bool socket_io_is_backed_up(const SocketIo *io)
{
    return io->outgoing.length >= BUFFER_LIMIT;
}

static void await_input(SocketIo *io)
{
    while (io->consumed == io->incoming.length &&
           ssh_child_wait(&io->proxy, io->fd, events_wanted(io), MINUTE, &io->error) &&
           socket_io_exchange(io))
        continue;
}

static LIBSSH2_RECV_FUNC(on_receive)
{
    (void)socket, (void)flags;
    SocketIo *io = *abstract;
    if (!io->logged_in && !io->error.kind)
        await_input(io);
    size_t waiting = io->incoming.length - io->consumed;
    if (!waiting)
        return io->error.kind ? -ECONNRESET : -EAGAIN;
    length = length < waiting ? length : waiting;
    memcpy(buffer, io->incoming.data + io->consumed, length);
    io->consumed += length;
    io->total_consumed += length;
    return (ssize_t)length;
}

static LIBSSH2_SEND_FUNC(on_send)
{
    (void)socket, (void)flags;
    SocketIo *io = *abstract;
    if (io->error.kind)
        return -EPIPE;
    buf_add(&io->outgoing, buffer, length);
    return (ssize_t)length;
}

static LIBSSH2_DISCONNECT_FUNC(on_disconnect)
{
    (void)session, (void)reason, (void)language, (void)language_len;
    SocketIo *io = *abstract;
    const char *text =
        arena_strndup(io->login->arena, message ? message : "", message ? (size_t)message_len : 0);
    const char *alias = io->login->target->alias;
    if (!io->logged_in && strcasestr(text, "authentication"))
        error_set(&io->error, ERROR_LOGIN, "login refused by %s (%s); set `ssh_key`", alias, text);
    else
        error_set(&io->error, ERROR_UNREACHABLE, "%s ended the session: %s", alias, text);
}

static int address_family(const SshTarget *target)
{
    const char *family = target_setting(target, "addressfamily");
    if (str_equal(family, "inet"))
        return AF_INET;
    return str_equal(family, "inet6") ? AF_INET6 : AF_UNSPEC;
}

static bool start_proxy(SocketIo *io, Error *error)
{
    SshLogin *login = io->login;
    const SshTarget *target = login->target;
    if (!target->jump && target_enables(target, "proxyusefdpass"))
        return login_needs_openssh(login, error, ERROR_FAILED, "libssh2 cannot use ProxyUseFdpass");
    const char *shell = getenv("SHELL");
    const char *own[] = {shell && *shell ? shell : "/bin/sh", "-c", target->proxy_command};
    Strings command =
        target->jump ? openssh_jump_command(login) : (Strings){own, .count = COUNT_OF(own)};
    int ends[2];
    socket_pair(ends);
    io->fd = ends[0];
    bool started = ssh_child_start(&io->proxy, command, ends[1], "", error);
    close(ends[1]);
    return started;
}

static void set_callback(LIBSSH2_SESSION *session, int kind, void (*callback)(void))
{
    libssh2_session_callback_set(session, kind, __extension__(void *) callback);
}

bool socket_io_open(SocketIo *io, SshLogin *login, Error *error)
{
    *io = (SocketIo){.login = login, .proxy = NO_SSH_CHILD(login), .fd = -1};
    io->session = libssh2_session_init_ex(NULL, NULL, NULL, io);
    if (!io->session)
        fatal("out of memory");
    libssh2_session_set_blocking(io->session, 0);
    set_callback(io->session, LIBSSH2_CALLBACK_RECV, (void (*)(void))on_receive);
    set_callback(io->session, LIBSSH2_CALLBACK_SEND, (void (*)(void))on_send);
    set_callback(io->session, LIBSSH2_CALLBACK_DISCONNECT, (void (*)(void))on_disconnect);

    /* Without these, libssh2 would connect from another address, or miss a revoked key. */
    static const char *const DIRECTIVES[][2] = {{"bindaddress", "BindAddress"},
                                                {"bindinterface", "BindInterface"},
                                                {"knownhostscommand", "KnownHostsCommand"}};
    const SshTarget *target = login->target;
    for (size_t i = 0; i < COUNT_OF(DIRECTIVES) && login->config->ssh_client == SSH_CLIENT_AUTO;
         i++)
        if (target_setting(target, DIRECTIVES[i][0]))
            return login_needs_openssh(login, error, ERROR_FAILED, "libssh2 cannot use %s",
                                       DIRECTIVES[i][1]);
    if (target->jump || target->proxy_command)
        return start_proxy(io, error);
    io->fd = dial(target->host, target->port, address_family(target), login->deadline, error);
    return io->fd >= 0;
}

void socket_io_logged_in(SocketIo *io)
{
    io->logged_in = true;
    ssh_child_logged_in(&io->proxy);
}

void socket_io_close(SocketIo *io)
{
    if (io->logged_in) {
        libssh2_session_disconnect(io->session, "amqtop has finished");
        socket_send(io->fd, &io->outgoing);
    }
    /* From here on every read and write fails, so libssh2 waits for nothing. */
    error_set(&io->error, ERROR_CANCELLED, "closed");
    io->consumed = io->incoming.length;
    libssh2_session_free(io->session);
    socket_close(&io->fd);
    ssh_child_end(&io->proxy);
    buf_free(&io->incoming);
    buf_free(&io->outgoing);
}

const char *socket_io_last_error(const SocketIo *io)
{
    char *message = NULL;
    libssh2_session_last_error(io->session, &message, NULL, 0);
    return message;
}
