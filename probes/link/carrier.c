#include "probes/link/carrier.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes/base/str.h"
#include "probes/link/dial.h"
#include "probes/link/openssh.h"

enum { BUFFER_LIMIT = 256 * 1024 };

static void note_end(Carrier *carrier)
{
    const Target *target = carrier->login->target;
    if (carrier->error.kind)
        return;
    if (carrier->logged_in)
        error_set(&carrier->error, ERROR_UNREACHABLE, "the connection to %s was lost",
                  target->alias);
    else if (carrier->proxy.pid)
        helper_explain(&carrier->proxy, &carrier->error);
    else
        error_set(&carrier->error, ERROR_UNREACHABLE,
                  "%s port %d closed the connection during the login; see its sshd's log",
                  target->host, target->port);
}

bool carrier_exchange(Carrier *carrier)
{
    if (carrier->error.kind)
        return false;
    buf_drop_front(&carrier->incoming, carrier->taken);
    carrier->taken = 0;
    helper_listen(&carrier->proxy);
    size_t before = carrier->incoming.length;
    bool sent = socket_send(carrier->fd, &carrier->outgoing);
    bool open =
        before >= BUFFER_LIMIT || socket_receive(carrier->fd, &carrier->incoming, SOCKET_CHUNK);
    if (!open || (!sent && carrier->incoming.length == before))
        note_end(carrier);
    if (!carrier->logged_in && carrier->incoming.length > before)
        *carrier->login->heard = clock_now();
    return !carrier->error.kind;
}

static int events_wanted(const Carrier *carrier)
{
    bool has_room = carrier->incoming.length - carrier->taken < BUFFER_LIMIT;
    return (has_room ? POLLIN : 0) | (carrier->outgoing.length ? POLLOUT : 0);
}

void carrier_watch(const Carrier *carrier, Watchlist *list)
{
    watchlist_add(list, carrier->fd, events_wanted(carrier));
    watchlist_add(list, carrier->proxy.errors, POLLIN);
}

bool carrier_is_backed_up(const Carrier *carrier)
{
    return carrier->outgoing.length >= BUFFER_LIMIT;
}

static void await_input(Carrier *carrier)
{
    while (carrier->taken == carrier->incoming.length &&
           helper_wait(&carrier->proxy, carrier->fd, events_wanted(carrier), MINUTE,
                       &carrier->error) &&
           carrier_exchange(carrier))
        continue;
}

static LIBSSH2_RECV_FUNC(take_input)
{
    (void)socket, (void)flags;
    Carrier *carrier = *abstract;
    if (!carrier->logged_in && !carrier->error.kind)
        await_input(carrier);
    size_t waiting = carrier->incoming.length - carrier->taken;
    if (!waiting)
        return carrier->error.kind ? -ECONNRESET : -EAGAIN;
    length = length < waiting ? length : waiting;
    memcpy(buffer, carrier->incoming.data + carrier->taken, length);
    carrier->taken += length;
    carrier->total += length;
    return (ssize_t)length;
}

static LIBSSH2_SEND_FUNC(give_output)
{
    (void)socket, (void)flags;
    Carrier *carrier = *abstract;
    if (carrier->error.kind)
        return -EPIPE;
    buf_add(&carrier->outgoing, buffer, length);
    return (ssize_t)length;
}

static LIBSSH2_DISCONNECT_FUNC(note_farewell)
{
    (void)session, (void)reason, (void)language, (void)language_len;
    Carrier *carrier = *abstract;
    const char *words = arena_strndup(carrier->login->arena, message ? message : "",
                                      message ? (size_t)message_len : 0);
    const char *alias = carrier->login->target->alias;
    if (!carrier->logged_in && strcasestr(words, "authentication"))
        error_set(&carrier->error, ERROR_LOGIN,
                  "login refused by %s (%s); set `ssh_key`, then start amqtop again", alias, words);
    else
        error_set(&carrier->error, ERROR_UNREACHABLE, "%s ended the session: %s", alias, words);
}

static int address_family(const Target *target)
{
    const char *family = target_setting(target, "addressfamily");
    if (str_equal(family, "inet"))
        return AF_INET;
    return str_equal(family, "inet6") ? AF_INET6 : AF_UNSPEC;
}

static bool start_proxy(Carrier *carrier, Error *error)
{
    Login *login = carrier->login;
    const Target *target = login->target;
    if (!target->jump && target_enables(target, "proxyusefdpass"))
        return FAIL(error, ERROR_FAILED,
                    "set `ssh_client = openssh`: libssh2 cannot use ProxyUseFdpass");
    const char *shell = getenv("SHELL");
    const char *own[] = {shell && *shell ? shell : "/bin/sh", "-c", target->proxy_command};
    Strings command =
        target->jump ? openssh_jump_command(login) : (Strings){own, .count = COUNT_OF(own)};
    int ends[2];
    socket_pair(ends);
    carrier->fd = ends[0];
    bool started = helper_start(&carrier->proxy, command, ends[1], "", error);
    close(ends[1]);
    return started;
}

static void set_callback(LIBSSH2_SESSION *session, int kind, void (*callback)(void))
{
    libssh2_session_callback_set(session, kind, __extension__(void *) callback);
}

bool carrier_open(Carrier *carrier, Login *login, Error *error)
{
    *carrier = (Carrier){.login = login, .proxy = NO_HELPER(login), .fd = -1};
    carrier->session = libssh2_session_init_ex(NULL, NULL, NULL, carrier);
    if (!carrier->session)
        fatal("out of memory");
    libssh2_session_set_blocking(carrier->session, 0);
    set_callback(carrier->session, LIBSSH2_CALLBACK_RECV, (void (*)(void))take_input);
    set_callback(carrier->session, LIBSSH2_CALLBACK_SEND, (void (*)(void))give_output);
    set_callback(carrier->session, LIBSSH2_CALLBACK_DISCONNECT, (void (*)(void))note_farewell);

    const Target *target = login->target;
    if (target->jump || target->proxy_command)
        return start_proxy(carrier, error);
    carrier->fd = dial(target->host, target->port, address_family(target), login->deadline, error);
    return carrier->fd >= 0;
}

void carrier_logged_in(Carrier *carrier)
{
    carrier->logged_in = true;
    helper_logged_in(&carrier->proxy);
}

void carrier_close(Carrier *carrier)
{
    if (carrier->logged_in) {
        libssh2_session_disconnect(carrier->session, "amqtop has finished");
        socket_send(carrier->fd, &carrier->outgoing);
    }
    /* From here on every read and write fails, so libssh2 waits for nothing. */
    error_set(&carrier->error, ERROR_CANCELLED, "closed");
    carrier->taken = carrier->incoming.length;
    libssh2_session_free(carrier->session);
    socket_close(&carrier->fd);
    helper_end(&carrier->proxy);
    buf_free(&carrier->incoming);
    buf_free(&carrier->outgoing);
}

const char *carrier_failure(const Carrier *carrier)
{
    char *message = NULL;
    libssh2_session_last_error(carrier->session, &message, NULL, 0);
    return message;
}
