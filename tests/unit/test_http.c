/* The HTTP client, against a scripted loopback server that gives replies which no real server
 * can be made to give. */
#include "tests/unit/unit.h"

#include <arpa/inet.h>
#include <unistd.h>

#include "probes/base/str.h"
#include "probes/link/http.h"

#define BODY "[\"question\"]"
#define HEAD "HTTP/1.1 200 OK\r\n"

static int listener;
static Http *http;
static Buf request;
static HttpReply reply;
static Error error;
static bool once, consuming;

static Deadline long_deadline(void)
{
    return deadline_in(MINUTE, NULL);
}

static int set_up(void **state)
{
    (void)state;
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) || listen(listener, 99) ||
        getsockname(listener, (struct sockaddr *)&address, &size))
        return -1;
    http = http_new(arena_printf(test_arena(), "http://me:hush@localhost:%d/j?token=hush",
                                 ntohs(address.sin_port)),
                    NULL, NULL);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    once = consuming = false;
    http_free(http);
    close(listener);
    buf_free(&request);
    buf_free(&reply.body);
    return 0;
}

static void *serve_one(void *answer)
{
    int fd = accept(listener, NULL, NULL);
    buf_clear(&request);
    while (!str_ends(buf_text(&request), BODY) &&
           socket_receive_all(fd, &request, 1, long_deadline()))
        continue;
    socket_send_all(fd, answer, strlen(answer), long_deadline());
    close(fd);
    return NULL;
}

static void consume_all(void *context, Buf *body)
{
    (void)context;
    buf_clear(body);
}

static bool post(Deadline deadline)
{
    buf_free(&reply.body);
    bool whole = http_post(
        http,
        &(HttpRequest){BODY, "admin", "a:b", 10, once, .consume = consuming ? consume_all : NULL},
        &reply, deadline, &error);
    assert_null(strstr(error.text, "hush"));
    return whole;
}

static bool post_for(const char *answer)
{
    pthread_t server = thread_start(serve_one, arena_strdup(test_arena(), answer));
    bool whole = post(long_deadline());
    pthread_join(server, NULL);
    return whole;
}

static void the_request_is_what_jolokia_wants(void **state)
{
    (void)state;
    assert_true(post_for("HTTP/1.1 302 Found\r\nLocation: /login\r\nContent-Length: 2\r\n\r\nhi"));
    assert_int_equal(reply.status, 302);
    assert_string_equal(reply.body.data, "hi");
    assert_contains(request.data, "POST /j");
    assert_contains(request.data, "\r\nContent-Type: application/json\r\n");
    assert_contains(request.data, "\r\nOrigin: http://localhost\r\n");
    assert_contains(request.data, "\r\nAuthorization: Basic YWRtaW46YTpi\r\n");
}

static void a_cut_reply_never_passes_for_a_short_one(void **state)
{
    (void)state;
    const char *replies[] = {HEAD "Content-Length: 3\r\n\r\nabc",
                             HEAD "Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n"};
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        for (size_t length = 0; length < strlen(replies[i]); length++) {
            if (post_for(arena_strndup(test_arena(), replies[i], length)))
                assert_string_equal(buf_text(&reply.body), "abc"); /* cut after the last chunk */
            else
                assert_int_equal(error.kind, ERROR_MALFORMED);
        }
        assert_true(post_for(replies[i]));
    }
    assert_false(post_for("SSH-2.0-OpenSSH\r\n"));
    assert_contains(error.text, "no HTTP at");
}

static void the_limit_holds_for_a_reply_of_no_stated_length(void **state)
{
    (void)state;
    assert_true(post_for(HEAD "\r\n0123456789"));
    assert_false(post_for(HEAD "\r\n0123456789X"));
    assert_int_equal(error.kind, ERROR_TOO_LARGE);
}

static void only_a_good_reply_is_consumed_and_the_limit_holds(void **state)
{
    (void)state;
    consuming = true;
    assert_true(post_for(HEAD "\r\n0123456789") && reply.body.length == 0);
    assert_true(post_for("HTTP/1.1 429 Later\r\n\r\n01234") && reply.body.length == 5);
    assert_false(
        post_for(HEAD "Transfer-Encoding: chunked\r\n\r\n6\r\n012345\r\n5\r\n6789X\r\n0\r\n\r\n"));
    assert_int_equal(error.kind, ERROR_TOO_LARGE);
}

static void a_closed_port_and_a_cancel(void **state)
{
    (void)state;
    Wakeup cancel = wakeup_open();
    wakeup_signal(cancel);
    assert_false(post(deadline_in(HOUR, &cancel)));
    assert_int_equal(error.kind, ERROR_CANCELLED);
    wakeup_close(cancel);

    shutdown(listener, SHUT_RDWR);
    assert_false(post(long_deadline()));
    assert_int_equal(error.kind, ERROR_CLOSED);
}

static void timeouts_do_not_fill_a_stopped_servers_backlog(void **state)
{
    (void)state;
    for (int timeouts = 0; timeouts < 8; timeouts += error.kind == ERROR_TIMEOUT)
        assert_false(post(deadline_in(30, NULL)));
    int connections = 0;
    for (; wait_for(listener, POLLIN, deadline_in(0, NULL)) == WAIT_READY; connections++)
        close(accept(listener, NULL, NULL));
    assert_in_range(connections, 2, 6);
    assert_true(post_for(HEAD "\r\nback"));
    assert_string_equal(reply.body.data, "back");
}

/* Answers one request and keeps its connection open. Then reads a request on a new connection,
 * and closes that without a reply. */
static void *keep_one_then_hang_up(void *unused)
{
    static const char ANSWER[] = HEAD "Content-Length: 0\r\n\r\n";
    int kept = accept(listener, NULL, NULL);
    while (!str_ends(buf_text(&request), BODY) &&
           socket_receive_all(kept, &request, 1, long_deadline()))
        continue;
    socket_send_all(kept, ANSWER, strlen(ANSWER), long_deadline());
    serve_one(arena_strdup(test_arena(), ""));
    bool reused = wait_for(kept, POLLIN, deadline_in(0, NULL)) == WAIT_READY;
    close(kept);
    return reused ? &request : unused;
}

static void a_change_is_sent_once_and_a_lost_reply_is_uncertain(void **state)
{
    (void)state;
    pthread_t server = thread_start(keep_one_then_hang_up, NULL);
    assert_true(post(long_deadline()));
    once = true;
    assert_false(post(long_deadline()));
    assert_int_equal(error.kind, ERROR_UNCERTAIN);
    void *reused = NULL;
    pthread_join(server, &reused);
    assert_null(reused);
    assert_int_equal(wait_for(listener, POLLIN, deadline_in(0, NULL)), WAIT_TIMEOUT);

    shutdown(listener, SHUT_RDWR);
    assert_false(post(long_deadline()));
    assert_int_equal(error.kind, ERROR_CLOSED);
}

#define HTTP_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        HTTP_TEST(the_request_is_what_jolokia_wants),
        HTTP_TEST(a_cut_reply_never_passes_for_a_short_one),
        HTTP_TEST(the_limit_holds_for_a_reply_of_no_stated_length),
        HTTP_TEST(a_change_is_sent_once_and_a_lost_reply_is_uncertain),
        HTTP_TEST(only_a_good_reply_is_consumed_and_the_limit_holds),
        HTTP_TEST(a_closed_port_and_a_cancel),
        HTTP_TEST(timeouts_do_not_fill_a_stopped_servers_backlog),
    };
    link_init();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    link_done();
    return failures;
}
