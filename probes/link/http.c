#include "probes/link/http.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "probes/base/str.h"
#include "probes/config/address.h"
#include "probes/link/dial.h"
#include "probes/link/tls.h"

/* The tunnel */

/* A local listening socket whose connections are forwarded to a port on an SSH host. libcurl
 * connects to it, because libcurl 7.88 cannot be given a socket that is already connected. */
typedef struct {
    Ssh *ssh;
    StreamEndpoint endpoint;
    int listener;
    int file;              /* keeps the listener's path valid; -1 if its name is abstract */
    char name[TOKEN_SIZE]; /* the listener's path or abstract name */
    Stream *stream;        /* of the latest connection */
    Error failure;         /* why that stream could not be opened */
    Millis alive_after;    /* the host is alive if it has sent anything since this time */
    Millis ping_at;
    int ping; /* the local end of the ping's stream, or -1 */
} Tunnel;

/* libcurl 7.88 never reuses a connection to an abstract name. Each new connection costs the host a
 * reading of its socket tables (probes/host/processes.c), so an abstract name is the last resort.
 */
static void tunnel_listen(Tunnel *tunnel, CURL *curl)
{
    tunnel->listener = socket_listen_on_path(tunnel->name, &tunnel->file);
    bool has_path = tunnel->listener >= 0;
    if (!has_path)
        tunnel->listener = socket_listen(tunnel->name);
    curl_easy_setopt(curl, has_path ? CURLOPT_UNIX_SOCKET_PATH : CURLOPT_ABSTRACT_UNIX_SOCKET,
                     tunnel->name);
}

/* A stopped JVM and a frozen host both leave a request unanswered, but only the first means a
 * hung broker. To tell them apart, the host must send something after the first third of the
 * timeout. Other streams usually see to that. If they have not after two thirds, the tunnel
 * pings the host. */
static void tunnel_begin(Tunnel *tunnel, Deadline deadline)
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

/* Forwards a waiting connection, and pings the host if that is due. Gives how long the caller may
 * wait before it calls again. */
static Millis tunnel_serve(Tunnel *tunnel, Deadline deadline)
{
    forward_connection(tunnel, deadline);
    Millis until_ping = tunnel->ping_at - clock_now();
    if (until_ping > 0)
        return until_ping;
    if (tunnel->ping < 0 && !is_host_alive(tunnel))
        ping(tunnel);
    return deadline_left(deadline);
}

/* Whether the request failed or timed out because of the tunnel. If so, sets `error`. */
static bool tunnel_caused_failure(const Tunnel *tunnel, bool timed_out, Error *error)
{
    Error cause = tunnel->stream ? stream_status(tunnel->stream).error : tunnel->failure;
    if (!tunnel->stream && cause.kind && cause.kind != ERROR_CANCELLED)
        error_set(error, ERROR_UNREACHABLE, "no tunnel: %s", cause.text);
    else if (cause.kind)
        *error = cause;
    else if (timed_out && !is_host_alive(tunnel))
        error_set(error, ERROR_UNREACHABLE, "no tunnel: the host does not answer");
    else
        return false;
    return true;
}

/* False only if the latest connection is known never to have reached the port. */
static bool tunnel_may_have_connected(const Tunnel *tunnel)
{
    if (!tunnel->stream)
        return false;
    StreamStatus status = stream_status(tunnel->stream);
    return status.opened ||
           (status.error.kind != ERROR_CLOSED && status.error.kind != ERROR_FORBIDDEN);
}

/* Requests */

enum { MIN_LINGER = 5 * SECOND, MAX_LINGER = 5 * MINUTE, KEEPALIVE_SECONDS = 5, HTTP_OK = 200 };

/* Jolokia builds the complete reply before it sends any, so a pause within a reply is a fault of
 * the network. */
enum { STALL_LIMIT = 10 * SECOND };

struct Http {
    Arena *arena;
    Url url; /* zeroed if the URL is invalid */
    TlsFiles tls;
    bool has_been_answered; /* ever */
    Tunnel *tunnel;         /* or NULL */
    bool is_webhook, may_use_proxy;
    CURLM *multi;
    CURL *curl;
    struct curl_slist *headers;
    struct curl_slist *addresses; /* NULL until the host name has been resolved */
    char detail[CURL_ERROR_SIZE];
    curl_socket_t newest_socket;

    /* The current request. */
    bool sending;
    Buf *body; /* NULL once the caller has given up */
    void (*consume)(void *context, Buf *body);
    void *context;
    size_t limit, received;
    bool too_large;
    bool has_headers;
    Millis received_at; /* 0 until the reply begins */

    /* A stopped JVM accepts no connections, so each new one fills a place in its small listen
     * backlog. Once the backlog is full, the broker looks unreachable instead of hung, and is
     * slow to come back. So after repeated timeouts the last request lingers: it stays open, for
     * twice as long each time, and the next request first waits for its reply. */
    Millis linger;
    Millis linger_until;
};

static long info_number(const Http *http, CURLINFO which)
{
    long number = 0;
    curl_easy_getinfo(http->curl, which, &number);
    return number;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *context)
{
    Http *http = context;
    if (!http->body)
        return 0;
    http->received_at = clock_now();
    http->too_large = size * count > http->limit - http->received;
    if (http->too_large)
        return 0;
    http->received += size * count;
    buf_add(http->body, bytes, size * count);
    if (http->consume && info_number(http, CURLINFO_RESPONSE_CODE) == HTTP_OK)
        http->consume(http->context, http->body);
    return size * count;
}

/* Notes the end of the headers, since libcurl reports success for a reply that is truncated
 * within them. */
static size_t on_header(const char *line, size_t size, size_t count, void *context)
{
    Http *http = context;
    http->received_at = clock_now();
    http->has_been_answered = true;
    http->has_headers = count && (line[0] == '\r' || line[0] == '\n');
    return size * count;
}

static int on_socket(void *context, curl_socket_t fd, curlsocktype purpose)
{
    (void)purpose;
    ((Http *)context)->newest_socket = fd;
    return CURL_SOCKOPT_OK;
}

static void configure(Http *http, const char *url)
{
    const char *headers[] = {"Content-Type: application/json",
                             "Expect:", arena_printf(http->arena, "Origin: %s", http->url.origin)};
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        http->headers = curl_slist_append(http->headers, headers[i]);
    CURL *curl = http->curl;
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, http->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "amqtop");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, http->detail);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, http);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, http);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, on_socket);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTDATA, http);
    /* Without keep-alives, a request could linger on a connection that a firewall has dropped. */
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_SECONDS);
    if (http->tls.client_cert) {
        curl_easy_setopt(curl, CURLOPT_SSLCERT, http->tls.client_cert);
        curl_easy_setopt(curl, CURLOPT_SSLKEY, http->tls.client_key);
        curl_easy_setopt(curl, CURLOPT_KEYPASSWD, ""); /* or OpenSSL might prompt */
    }
    if (http->tls.ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, http->tls.ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

Http *http_new(const char *url, const TlsFiles *tls, Ssh *tunnel)
{
    Arena *arena = arena_new();
    Http *http = ARENA_NEW(arena, Http);
    *http = (Http){.arena = arena,
                   .tls = tls ? *tls : (TlsFiles){0},
                   .multi = curl_multi_init(),
                   .curl = curl_easy_init()};
    if (!http->multi || !http->curl)
        fatal("cannot start libcurl");
    if (!url_parse(arena, url, &http->url))
        return http;
    if (tunnel) {
        http->tunnel = ARENA_NEW(arena, Tunnel);
        *http->tunnel =
            (Tunnel){tunnel, {.host = http->url.host, .port = http->url.port}, .ping = -1};
        tunnel_listen(http->tunnel, http->curl);
    }
    configure(http, url);
    return http;
}

Http *http_new_webhook(const char *url)
{
    Http *http = http_new(url, NULL, NULL);
    http->is_webhook = true;
    if (!http->url.host)
        return http;
    http->url.shown = arena_printf(http->arena, "%s:%d", http->url.host, http->url.port);
    http->may_use_proxy = strncasecmp(url, "https:", strlen("https:")) == 0 &&
                          (getenv("https_proxy") || getenv("HTTPS_PROXY"));
    if (http->may_use_proxy)
        curl_easy_setopt(http->curl, CURLOPT_PROXY, NULL);
    return http;
}

static void stop_sending(Http *http)
{
    if (http->sending)
        curl_multi_remove_handle(http->multi, http->curl);
    http->sending = false;
}

void http_free(Http *http)
{
    if (!http)
        return;
    stop_sending(http);
    curl_easy_cleanup(http->curl);
    curl_multi_cleanup(http->multi);
    curl_slist_free_all(http->headers);
    curl_slist_free_all(http->addresses);
    if (http->tunnel) {
        stream_release(http->tunnel->stream);
        socket_close(&http->tunnel->listener);
        socket_close(&http->tunnel->file);
        socket_close(&http->tunnel->ping);
    }
    arena_free(http->arena);
}

/* libcurl cannot abort a DNS lookup of its own, so it is given the addresses. */
static bool resolve_host(Http *http, Deadline deadline, Error *error)
{
    if (http->tunnel || http->may_use_proxy || http->addresses || strchr(http->url.host, ':'))
        return true;
    Arena *arena = arena_new();
    Strings addresses;
    bool found = dial_resolve(arena, http->url.host, AF_UNSPEC, &addresses, deadline, error);
    if (found) {
        const char *entry = arena_printf(arena, "%s:%d:%s", http->url.host, http->url.port,
                                         str_join(arena, addresses, ","));
        http->addresses = curl_slist_append(NULL, entry);
        curl_easy_setopt(http->curl, CURLOPT_RESOLVE, http->addresses);
    }
    arena_free(arena);
    return found;
}

static void forget_addresses(Http *http)
{
    curl_easy_setopt(http->curl, CURLOPT_RESOLVE, NULL);
    curl_slist_free_all(http->addresses);
    http->addresses = NULL;
}

static void await_work(Http *http, Deadline deadline)
{
    struct curl_waitfd fds[2];
    unsigned count = 0;
    Millis timeout = http->tunnel ? tunnel_serve(http->tunnel, deadline) : MINUTE;
    timeout = MIN(timeout, deadline_left(deadline));
    if (http->tunnel)
        fds[count++] = (struct curl_waitfd){http->tunnel->listener, CURL_WAIT_POLLIN, 0};
    if (deadline.cancel)
        fds[count++] = (struct curl_waitfd){deadline.cancel->fd, CURL_WAIT_POLLIN, 0};
    curl_multi_poll(http->multi, fds, count, (int)MIN(timeout, MINUTE), NULL);
}

static CURLcode abort_stalled(Http *http)
{
    stop_sending(http);
    snprintf(http->detail, sizeof http->detail, "nothing more for %d s", STALL_LIMIT / SECOND);
    return CURLE_AGAIN;
}

/* Drives the current request. After a timeout or a cancel, the request is still open. */
static CURLcode transfer(Http *http, Deadline deadline)
{
    for (;;) {
        int count = 0;
        curl_multi_perform(http->multi, &count);
        const CURLMsg *done = curl_multi_info_read(http->multi, &count);
        if (done) {
            CURLcode result = done->data.result;
            stop_sending(http);
            return result;
        }
        if (deadline.cancel && wakeup_is_signalled(*deadline.cancel))
            return CURLE_ABORTED_BY_CALLBACK;
        if (!deadline_left(deadline))
            return CURLE_OPERATION_TIMEDOUT;
        Millis stalls_at = http->received_at ? http->received_at + STALL_LIMIT : deadline.at;
        if (http->received_at && clock_now() >= stalls_at)
            return abort_stalled(http);
        await_work(http, (Deadline){MIN(deadline.at, stalls_at), deadline.cancel});
    }
}

static void start_sending(Http *http, const HttpRequest *request, Buf *body)
{
    curl_easy_setopt(http->curl, CURLOPT_COPYPOSTFIELDS, request->body);
    curl_easy_setopt(http->curl, CURLOPT_USERNAME, request->user);
    curl_easy_setopt(http->curl, CURLOPT_PASSWORD, request->user ? request->password : NULL);
    /* libcurl silently resends a request when a reused connection closes without a reply. */
    curl_easy_setopt(http->curl, CURLOPT_FRESH_CONNECT, (long)request->once);
    curl_easy_setopt(http->curl, CURLOPT_FORBID_REUSE, (long)request->once);
    http->body = body;
    http->consume = request->consume;
    http->context = request->context;
    http->limit = request->reply_limit;
    http->received = 0;
    http->too_large = http->has_headers = false;
    http->received_at = 0;
    http->newest_socket = CURL_SOCKET_BAD;
    http->detail[0] = '\0';
    http->sending = true;
    curl_multi_add_handle(http->multi, http->curl);
}

static bool is_connected(const Http *http)
{
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    return info_number(http, CURLINFO_REQUEST_SIZE) > 0 ||
           getpeername(http->newest_socket, (struct sockaddr *)&peer, &size) == 0;
}

static void explain_connect(const Http *http, Error *error)
{
    int cause = (int)info_number(http, CURLINFO_OS_ERRNO);
    if (cause == ECONNREFUSED)
        error_set(error, ERROR_CLOSED, "nothing listens on %s:%d", http->url.host, http->url.port);
    else
        error_set(error, ERROR_UNREACHABLE, "cannot connect to %s:%d: %s", http->url.host,
                  http->url.port, strerror(cause ? cause : ETIMEDOUT));
}

static const struct {
    CURLcode result;
    ErrorKind kind;
    const char *before, *after; /* the text before and after the URL */
} FAILURES[] = {
    {CURLE_PEER_FAILED_VERIFICATION, ERROR_UNTRUSTED, "untrusted certificate at",
     "; set `ca_file` to its CA, and use a host name that it lists"},
    {CURLE_SSL_CACERT_BADFILE, ERROR_UNTRUSTED, "no PEM certificate in the `ca_file` for", ""},
    {CURLE_SSL_CONNECT_ERROR, ERROR_MALFORMED, "no TLS at",
     "; if the port is plain HTTP, use http:// in `jolokia`"},
    {CURLE_UNSUPPORTED_PROTOCOL, ERROR_MALFORMED, "no HTTP at",
     "; check the port in `jolokia`, and whether it needs https://"},
    {CURLE_WEIRD_SERVER_REPLY, ERROR_MALFORMED, "no HTTP at", "; check the port in `jolokia`"},
    {CURLE_GOT_NOTHING, ERROR_MALFORMED, "the connection was cut with no reply from",
     "; if that goes on, check whether it needs https://"},
    {CURLE_PARTIAL_FILE, ERROR_MALFORMED, "the reply was cut short from", ""},
    {CURLE_RECV_ERROR, ERROR_MALFORMED, "the reply was cut short from", ""},
    {CURLE_AGAIN, ERROR_UNREACHABLE, "the reply stalled from", "; check the network"},
    {CURLE_SEND_ERROR, ERROR_MALFORMED, "the request was cut short to", ""},
};

static void explain_by_table(const Http *http, CURLcode result, Error *error)
{
    const char *detail = *http->detail ? http->detail : curl_easy_strerror(result);
    error_set(error, ERROR_FAILED, "no reply from %s (%s)", http->url.shown, detail);
    for (size_t i = 0; i < COUNT_OF(FAILURES); i++)
        if (FAILURES[i].result == result)
            error_set(error, FAILURES[i].kind, "%s %s%s (%s)", FAILURES[i].before, http->url.shown,
                      http->is_webhook ? "" : FAILURES[i].after, detail);
    /* The server's reset may overtake the alert with which it refuses a client. */
    if (!http->is_webhook && str_starts(http->url.shown, "https:") && !http->has_been_answered &&
        (result == CURLE_SEND_ERROR || result == CURLE_RECV_ERROR || result == CURLE_GOT_NOTHING))
        error_set(error, error->kind, "%s hung up after the TLS handshake (%s); %s",
                  http->url.shown, detail,
                  http->tls.client_cert ? "check that it trusts `client_cert`"
                                        : "if it needs a client certificate, set `client_cert`");
}

static void explain(const Http *http, CURLcode result, Error *error)
{
    bool timed_out = result == CURLE_OPERATION_TIMEDOUT;
    if (result == CURLE_ABORTED_BY_CALLBACK)
        error_set(error, ERROR_CANCELLED, "cancelled");
    else if (http->too_large)
        error_set(error, ERROR_TOO_LARGE, "the reply from %s is larger than %zu bytes",
                  http->url.shown, http->limit);
    else if (http->tunnel && tunnel_caused_failure(http->tunnel, timed_out, error))
        return;
    else if (!http->is_webhook && tls_alert_is_about_client(http->detail))
        tls_explain_refusal(&http->tls, http->url.shown, error);
    else if (timed_out && is_connected(http))
        error_set(error, ERROR_TIMEOUT, "no reply in time from %s", http->url.shown);
    else if (timed_out || (result == CURLE_COULDNT_CONNECT && !http->may_use_proxy))
        explain_connect(http, error);
    else
        explain_by_table(http, result, error);
}

static bool may_have_arrived(const Http *http)
{
    return info_number(http, CURLINFO_REQUEST_SIZE) > 0 &&
           (!http->tunnel || tunnel_may_have_connected(http->tunnel));
}

static void linger_or_stop(Http *http, ErrorKind outcome)
{
    http->body = NULL;
    if (http->has_headers) /* the server is not stopped, so the network may have stalled */
        http->linger = 0;
    if (outcome != ERROR_TIMEOUT || !http->linger)
        stop_sending(http);
    http->linger_until = clock_now() + http->linger;
    if (outcome != ERROR_TIMEOUT)
        http->linger = 0;
    else if (http->linger < MAX_LINGER)
        http->linger = http->linger ? http->linger * 2 : MIN_LINGER;
}

/* False if a lingering request is still unanswered. */
static bool await_lingering(Http *http, Deadline deadline, Error *error)
{
    if (clock_now() >= http->linger_until)
        stop_sending(http);
    if (!http->sending)
        return true;
    CURLcode result = transfer(http, deadline);
    if (http->sending)
        explain(http, result, error);
    return !http->sending;
}

bool http_post(Http *http, const HttpRequest *request, HttpReply *reply, Deadline deadline,
               Error *error)
{
    *reply = (HttpReply){0};
    if (!http->url.host)
        return FAIL(error, ERROR_FAILED, "`jolokia` is not a valid http:// or https:// URL");
    if (!http->has_been_answered && str_starts(http->url.shown, "https:") &&
        !tls_check_client_files(&http->tls, error))
        return false;
    if (http->tunnel)
        tunnel_begin(http->tunnel, deadline);
    if (!await_lingering(http, deadline, error) || !resolve_host(http, deadline, error))
        return false;
    start_sending(http, request, &reply->body);
    CURLcode result = transfer(http, deadline);
    if (result == CURLE_OK && !http->has_headers)
        result = CURLE_PARTIAL_FILE;
    if (result == CURLE_OK)
        reply->status = info_number(http, CURLINFO_RESPONSE_CODE);
    else
        explain(http, result, error);
    if (result != CURLE_OK && request->once && may_have_arrived(http))
        error->kind = ERROR_UNCERTAIN;
    linger_or_stop(http, result == CURLE_OK ? ERROR_NONE : error->kind);
    if (result != CURLE_OK && !http->sending)
        forget_addresses(http);
    return result == CURLE_OK;
}
