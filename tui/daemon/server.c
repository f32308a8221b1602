#include "tui/daemon/server.h"

#include <ctype.h>
#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/buf.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/model/fresh.h"
#include "views/output/prometheus.h"
#include "views/output/status_json.h"

enum { MAX_CONNECTIONS = 64, MAX_CONNECTIONS_PER_CLIENT = 32, IDLE_SECONDS = 10 };

struct Server {
    Arena *arena;
    ServerSource source;
    struct MHD_Daemon *daemon;
    const char *url;
};

/* Pages */

static void print_metrics(FILE *out, const Server *server, const Fleet *fleet)
{
    (void)server;
    prometheus_print(out, fleet);
}

static void print_status(FILE *out, const Server *server, const Fleet *fleet)
{
    if (server->source.all)
        pairs_print_json(out, fleet);
    else
        status_print_json(out, fleet->pairs.items[0]);
}

typedef struct {
    const char *path, *content_type;
    void (*print)(FILE *out, const Server *server, const Fleet *fleet);
} Page;

static const Page PAGES[] = {
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", print_metrics},
    {"/status", "application/json", print_status},
};

/* Takes over `body`, which is on the heap. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status,
                               const char *content_type, char *body)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(body), body, MHD_RESPMEM_MUST_FREE);
    if (!response)
        fatal("out of memory");
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static ssize_t add_to_body(void *body, const char *bytes, size_t length)
{
    buf_add(body, bytes, length);
    return (ssize_t)length;
}

/* A page may have tens of megabytes, and open_memstream() would need up to three times as much. */
static char *render(const Server *server, const Page *page)
{
    const Fleet *latest = server->source.fleet(server->source.context);
    Fleet *fresh = SHARED_NEW(Fleet);
    for (size_t i = 0; i < latest->pairs.count; i++)
        fleet_add(fresh, snapshot_without_stale(latest->pairs.items[i]));
    fleet_sort(fresh);
    Buf body = {0};
    buf_add_text(&body, "");
    FILE *out = fopencookie(&body, "w", (cookie_io_functions_t){.write = add_to_body});
    if (out)
        page->print(out, server, fresh);
    if (!out || ferror(out) || fclose(out) != 0)
        fatal("out of memory");
    shared_release(fresh);
    shared_release(latest);
    return body.data;
}

/* NOLINTBEGIN(readability-non-const-parameter): the library sets the signature */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_length, void **request)
/* NOLINTEND(readability-non-const-parameter) */
{
    (void)version, (void)upload, (void)upload_length, (void)request;
    if (!str_equal(method, MHD_HTTP_METHOD_GET) && !str_equal(method, MHD_HTTP_METHOD_HEAD))
        return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "text/plain",
                       xstrdup("amqtop answers only GET and HEAD.\n"));
    for (const Page *page = PAGES; page < PAGES + COUNT_OF(PAGES); page++)
        if (str_equal(path, page->path))
            return respond(connection, MHD_HTTP_OK, page->content_type, render(context, page));
    return respond(connection, MHD_HTTP_NOT_FOUND, "text/plain",
                   xstrdup("amqtop serves /metrics and /status.\n"));
}

/* The socket */

static bool split_address(Arena *arena, const char *text, const char **host, const char **port)
{
    const char *colon = strrchr(text, ':');
    size_t length = colon ? (size_t)(colon - text) : 0;
    bool bracketed = length > 2 && text[0] == '[' && colon[-1] == ']';
    *host = bracketed ? arena_strndup(arena, text + 1, length - 2)
            : length  ? arena_strndup(arena, text, length)
                      : "127.0.0.1";
    *port = colon ? colon + 1 : text;
    Number number = isdigit((unsigned char)**port) ? number_parse(*port, 10) : UNKNOWN;
    return number >= 0 && number <= UINT16_MAX && (bracketed || !strpbrk(*host, ":/[]"));
}

static int listen_on(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 ||
        (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
         bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, MAX_CONNECTIONS) == 0))
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

/* Gives the socket, or -1. */
static int open_socket(Arena *arena, const char *text, Error *error)
{
    const char *host, *port;
    if (!split_address(arena, text, &host, &port)) {
        error_set(error, ERROR_MALFORMED,
                  "--listen must be PORT or ADDRESS:PORT, such as 9417, 0.0.0.0:9417 or "
                  "[::1]:9417; not \"%.80s\"",
                  text);
        return -1;
    }
    struct addrinfo *found = NULL;
    int failure = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure) {
        error_set(error, ERROR_NOT_FOUND,
                  "cannot listen on %.80s: %s; give an address of this machine", text,
                  gai_strerror(failure));
        return -1;
    }
    /* For `localhost`, a client is more likely to try IPv4 than IPv6. */
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *each = found; each; each = each->ai_next)
        chosen = chosen->ai_family != AF_INET && each->ai_family == AF_INET ? each : chosen;
    int fd = listen_on(chosen);
    if (fd < 0)
        error_set(error, ERROR_FAILED, "cannot listen on %.80s: %s; give %s", text, strerror(errno),
                  errno == EADDRNOTAVAIL ? "an address of this machine" : "another port");
    freeaddrinfo(found);
    return fd;
}

static const char *url_of(Arena *arena, int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t length = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    if (getsockname(fd, (struct sockaddr *)&address, &length) == 0)
        getnameinfo((struct sockaddr *)&address, length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    return arena_printf(arena, strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s", host, port);
}

Server *server_open(const char *address, ServerSource source, Error *error)
{
    Arena *arena = arena_new();
    int fd = open_socket(arena, address, error);
    if (fd < 0) {
        arena_free(arena);
        return NULL;
    }
    Server *server = ARENA_NEW(arena, Server);
    *server = (Server){arena, source, .url = url_of(arena, fd)};
    server->daemon =
        MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET,
                         fd, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
                         MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS_PER_CLIENT,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (!server->daemon)
        fatal("cannot start libmicrohttpd");
    return server;
}

void server_close(Server *server)
{
    if (!server)
        return;
    MHD_stop_daemon(server->daemon);
    arena_free(server->arena);
}

const char *server_url(const Server *server)
{
    return server->url;
}

int server_fd(const Server *server)
{
    return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

Millis server_timeout(const Server *server)
{
    MHD_UNSIGNED_LONG_LONG timeout = MINUTE;
    MHD_get_timeout(server->daemon, &timeout);
    return (Millis)MIN(timeout, MINUTE);
}

void server_run(Server *server)
{
    MHD_run(server->daemon);
}
