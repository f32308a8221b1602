#include "probes/link/http.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/str.h"
#include "probes/link/dial.h"
#include "probes/link/tunnel.h"
#include "probes/link/url.h"

enum { FIRST_HOLD = 5 * SECOND, LONGEST_HOLD = 5 * MINUTE, KEEPALIVE_SECONDS = 5 };

/* Jolokia has its whole answer before it sends any, so a pause within one is not its work. */
enum { STALL_LIMIT = 10 * SECOND };

struct Http {
    Arena *arena;
    Url url; /* zeroed if it is not valid */
    const char *ca_file;
    Tunnel *tunnel; /* or NULL */
    CURLM *multi;
    CURL *curl;
    struct curl_slist *headers;
    struct curl_slist *addresses; /* NULL if they have to be looked up */
    char detail[CURL_ERROR_SIZE];
    curl_socket_t newest_socket;

    /* The request that is under way. */
    bool sending;
    Buf *body; /* NULL once nobody waits for it */
    size_t limit;
    bool too_large;
    bool has_headers;
    Millis heard_at; /* 0 until the reply begins */

    /* A stopped JVM accepts nothing, so each new connection uses up its small backlog; once that is
     * full, it looks unreachable and is slow to come back. So when requests keep timing out, the
     * last one is held open, for longer each time, and the next waits for its answer first. */
    Millis hold;
    Millis held_until;
};

static size_t take_body(char *bytes, size_t size, size_t count, void *context)
{
    Http *http = context;
    if (!http->body)
        return 0;
    http->heard_at = clock_now();
    http->too_large = size * count > http->limit - http->body->length;
    if (http->too_large)
        return 0;
    buf_add(http->body, bytes, size * count);
    return size * count;
}

/* libcurl takes a reply that is cut within its headers for a whole one. */
static size_t take_header(const char *line, size_t size, size_t count, void *context)
{
    Http *http = context;
    http->heard_at = clock_now();
    http->has_headers = count && (line[0] == '\r' || line[0] == '\n');
    return size * count;
}

static int note_socket(void *context, curl_socket_t fd, curlsocktype purpose)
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
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, http);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, http);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, note_socket);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTDATA, http);
    /* A held request would otherwise wait for minutes on a connection that a firewall forgot. */
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_SECONDS);
    if (http->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, http->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    if (http->tunnel)
        curl_easy_setopt(curl, CURLOPT_ABSTRACT_UNIX_SOCKET, http->tunnel->name);
}

Http *http_new(const char *url, const char *ca_file, Ssh *tunnel)
{
    Arena *arena = arena_new();
    Http *http = ARENA_NEW(arena, Http);
    *http = (Http){.arena = arena,
                   .ca_file = arena_strdup(arena, ca_file),
                   .multi = curl_multi_init(),
                   .curl = curl_easy_init()};
    if (!http->multi || !http->curl)
        fatal("cannot start libcurl");
    if (!url_parse(arena, url, &http->url))
        return http;
    if (tunnel) {
        http->tunnel = ARENA_NEW(arena, Tunnel);
        tunnel_open(http->tunnel, tunnel,
                    (StreamEndpoint){.host = http->url.host, .port = http->url.port});
    }
    configure(http, url);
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
    if (http->tunnel)
        tunnel_close(http->tunnel);
    arena_free(http->arena);
}

/* libcurl cannot be made to give up a lookup of its own. */
static bool look_up(Http *http, Deadline deadline, Error *error)
{
    if (http->tunnel || http->addresses || strchr(http->url.host, ':'))
        return true;
    Arena *arena = arena_new();
    Strings addresses;
    bool found = dial_look_up(arena, http->url.host, AF_UNSPEC, &addresses, deadline, error);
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
    Millis patience = http->tunnel ? tunnel_tend(http->tunnel, deadline) : MINUTE;
    if (patience > deadline_left(deadline))
        patience = deadline_left(deadline);
    if (http->tunnel)
        fds[count++] = (struct curl_waitfd){http->tunnel->listener, CURL_WAIT_POLLIN, 0};
    if (deadline.cancel)
        fds[count++] = (struct curl_waitfd){deadline.cancel->fd, CURL_WAIT_POLLIN, 0};
    curl_multi_poll(http->multi, fds, count, (int)(patience < MINUTE ? patience : MINUTE), NULL);
}

static CURLcode give_up_stalled(Http *http)
{
    stop_sending(http);
    snprintf(http->detail, sizeof http->detail, "nothing more for %d s", STALL_LIMIT / SECOND);
    return CURLE_AGAIN;
}

/* Runs the request that is under way, which a timeout or a cancel leaves so. */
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
        Millis stalls_at = http->heard_at ? http->heard_at + STALL_LIMIT : deadline.at;
        if (http->heard_at && clock_now() >= stalls_at)
            return give_up_stalled(http);
        await_work(http, (Deadline){MIN(deadline.at, stalls_at), deadline.cancel});
    }
}

static void start_sending(Http *http, const HttpRequest *request, Buf *body)
{
    curl_easy_setopt(http->curl, CURLOPT_COPYPOSTFIELDS, request->body);
    curl_easy_setopt(http->curl, CURLOPT_USERNAME, request->user);
    curl_easy_setopt(http->curl, CURLOPT_PASSWORD, request->user ? request->password : NULL);
    /* libcurl repeats a request, unasked, when a connection that it reused closes with no reply. */
    curl_easy_setopt(http->curl, CURLOPT_FRESH_CONNECT, (long)request->once);
    curl_easy_setopt(http->curl, CURLOPT_FORBID_REUSE, (long)request->once);
    http->body = body;
    http->limit = request->reply_limit;
    http->too_large = http->has_headers = false;
    http->heard_at = 0;
    http->newest_socket = CURL_SOCKET_BAD;
    http->detail[0] = '\0';
    http->sending = true;
    curl_multi_add_handle(http->multi, http->curl);
}

static long number_from(const Http *http, CURLINFO which)
{
    long number = 0;
    curl_easy_getinfo(http->curl, which, &number);
    return number;
}

static bool is_connected(const Http *http)
{
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    return number_from(http, CURLINFO_REQUEST_SIZE) > 0 ||
           getpeername(http->newest_socket, (struct sockaddr *)&peer, &size) == 0;
}

static void explain_connect(const Http *http, Error *error)
{
    int cause = (int)number_from(http, CURLINFO_OS_ERRNO);
    if (cause == ECONNREFUSED)
        error_set(error, ERROR_CLOSED, "nothing listens on %s:%d", http->url.host, http->url.port);
    else
        error_set(error, ERROR_UNREACHABLE, "cannot connect to %s:%d: %s", http->url.host,
                  http->url.port, strerror(cause ? cause : ETIMEDOUT));
}

static const struct {
    CURLcode result;
    ErrorKind kind;
    const char *before, *after; /* the URL */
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
                      FAILURES[i].after, detail);
}

static void explain(const Http *http, CURLcode result, Error *error)
{
    bool timed_out = result == CURLE_OPERATION_TIMEDOUT;
    if (result == CURLE_ABORTED_BY_CALLBACK)
        error_set(error, ERROR_CANCELLED, "cancelled");
    else if (http->too_large)
        error_set(error, ERROR_TOO_LARGE, "the reply from %s is larger than %zu bytes",
                  http->url.shown, http->limit);
    else if (http->tunnel && tunnel_is_to_blame(http->tunnel, timed_out, error))
        return;
    else if (timed_out && is_connected(http))
        error_set(error, ERROR_TIMEOUT, "no reply in time from %s", http->url.shown);
    else if (timed_out || result == CURLE_COULDNT_CONNECT)
        explain_connect(http, error);
    else
        explain_by_table(http, result, error);
}

static bool may_have_arrived(const Http *http)
{
    return number_from(http, CURLINFO_REQUEST_SIZE) > 0 &&
           (!http->tunnel || tunnel_may_have_carried(http->tunnel));
}

static void hold_or_stop(Http *http, ErrorKind outcome)
{
    http->body = NULL;
    if (http->has_headers) /* it did accept the connection, so the stall may be the network's */
        http->hold = 0;
    if (outcome != ERROR_TIMEOUT || !http->hold)
        stop_sending(http);
    http->held_until = clock_now() + http->hold;
    if (outcome != ERROR_TIMEOUT)
        http->hold = 0;
    else if (http->hold < LONGEST_HOLD)
        http->hold = http->hold ? http->hold * 2 : FIRST_HOLD;
}

/* False if a held request is still unanswered. */
static bool await_held(Http *http, Deadline deadline, Error *error)
{
    if (clock_now() >= http->held_until)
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
    if (http->tunnel)
        tunnel_begin(http->tunnel, deadline);
    if (!await_held(http, deadline, error) || !look_up(http, deadline, error))
        return false;
    start_sending(http, request, &reply->body);
    CURLcode result = transfer(http, deadline);
    if (result == CURLE_OK && !http->has_headers)
        result = CURLE_PARTIAL_FILE;
    if (result == CURLE_OK)
        reply->status = number_from(http, CURLINFO_RESPONSE_CODE);
    else
        explain(http, result, error);
    if (result != CURLE_OK && request->once && may_have_arrived(http))
        error->kind = ERROR_UNCERTAIN;
    hold_or_stop(http, result == CURLE_OK ? ERROR_NONE : error->kind);
    if (result != CURLE_OK && !http->sending)
        forget_addresses(http);
    return result == CURLE_OK;
}
