/* The shell's framing, against a real `sh` on this machine. The ssh_*() functions below replace
 * ssh.c. */
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/base/child.h"
#include "probes/link/shell.h"

static const Script ECHO = {"echo", "for word; do printf '%s\\0' \"$word\"; done", 1 << 20};
static const Script RUN = {"run", "eval \"$1\" # a comment, and no newline", 100000};

static const char *profile; /* what the login runs first */
static int logins;
static pid_t login_pid;
static Stream *login_stream;
static Shell *shell;
static Buf output;
static Error last_error;

static void end_login(void)
{
    if (!login_stream)
        return;
    child_kill(login_pid);
    stream_end(login_stream, NULL);
    login_stream = NULL;
}

Stream *ssh_open(Ssh *ssh, StreamEndpoint endpoint, int fd, Deadline deadline, Error *error)
{
    (void)ssh, (void)deadline;
    static _Atomic Millis heard;
    end_login();
    const char *command[] = {"sh", "-c",
                             arena_printf(test_arena(), "%s%s", profile, endpoint.command)};
    ChildSpec plan = {{command, .count = COUNT_OF(command)}, .streams = {fd, fd, CHILD_NO_STREAM}};
    assert_true(child_start(&plan, &login_pid, error));
    close(fd);
    logins++;
    login_stream = stream_new(endpoint, -1, &heard);
    stream_mark_open(login_stream);
    return login_stream;
}

void ssh_drop(Ssh *ssh)
{
    (void)ssh;
    fail_msg("the session was dropped");
}

const char *ssh_broker_name(const Ssh *ssh)
{
    (void)ssh;
    return "mq-a";
}

Millis ssh_last_heard(const Ssh *ssh)
{
    (void)ssh;
    return clock_now();
}

Millis ssh_limit(const Ssh *ssh, Millis usual)
{
    (void)ssh;
    return usual;
}

static int set_up(void **state)
{
    (void)state;
    profile = "printf 'Welcome\\0, with no newline'; ";
    logins = 0;
    shell = shell_new(NULL, NULL);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    shell_free(shell);
    end_login();
    buf_free(&output);
    return 0;
}

static Deadline ample(void)
{
    return deadline_in(MINUTE, NULL);
}

static bool start(const char *command)
{
    return shell_send(shell, &RUN, (Strings){&command, .count = 1}, ample(), &last_error);
}

static bool run(const char *command)
{
    return start(command) && shell_receive(shell, &output, ample(), &last_error);
}

static void any_bytes_come_back_exactly(void **state)
{
    (void)state;
    Random random = {7};
    for (int i = 0; i < 200; i++) {
        Strings arguments = {0};
        Buf expected = {0};
        for (size_t left = random_below(&random, 4); left; left--) {
            const char *text = random_text(&random, test_arena(), i % 50 ? 20 : 20000);
            *ARRAY_PUSH(test_arena(), arguments) = text;
            buf_add(&expected, text, strlen(text) + 1);
        }
        assert_true(shell_send(shell, &ECHO, arguments, ample(), &last_error));
        assert_true(shell_receive(shell, &output, ample(), &last_error));
        assert_int_equal(output.length, expected.length);
        assert_memory_equal(buf_text(&output), buf_text(&expected), expected.length);
        buf_free(&expected);
    }
    assert_int_equal(logins, 1);
}

static void a_script_cannot_disturb_the_next(void **state)
{
    (void)state;
    assert_true(run("cat; cd /proc; LC_ALL=x; echo noise >&2; exit 9"));
    assert_int_equal(output.length, 0);
    assert_true(run("echo \"$PWD $LC_ALL\"; sh -c 'kill -s KILL $$'"));
    assert_string_equal(output.data, "/ C\n");
    assert_int_equal(logins, 1);
}

static void the_limit_is_exact(void **state)
{
    (void)state;
    assert_true(run("head -c 100000 /dev/zero"));
    assert_int_equal(output.length, 100000);
    assert_false(run("head -c 100001 /dev/zero"));
    assert_int_equal(last_error.kind, ERROR_TOO_LARGE);
    assert_false(run("yes"));
    assert_int_equal(last_error.kind, ERROR_TOO_LARGE);
    assert_true(run("echo again"));
    assert_string_equal(output.data, "again\n");
}

static void a_killed_script_is_not_a_short_answer(void **state)
{
    (void)state;
    assert_false(run("echo half; read -r pid rest </proc/self/stat; kill -s KILL $pid"));
    assert_contains(last_error.text, "killed by signal 9");
    assert_false(run("echo half; kill -s KILL $$"));
    assert_contains(last_error.text, "the remote shell ended");
}

static void a_slow_script_can_be_waited_for_again(void **state)
{
    (void)state;
    char directory[] = "/tmp/amqtop-test-XXXXXX";
    const char *gate = arena_printf(test_arena(), "%s/gate", mkdtemp(directory));
    assert_int_equal(mkfifo(gate, 0600), 0);
    assert_true(start(arena_printf(test_arena(), "echo before; cat %s; echo after", gate)));
    assert_false(shell_receive(shell, &output, deadline_in(20, NULL), &last_error));
    assert_int_equal(last_error.kind, ERROR_TIMEOUT);
    fclose(fopen(gate, "w"));
    assert_true(shell_receive(shell, &output, ample(), &last_error));
    assert_string_equal(output.data, "before\nafter\n");
    unlink(gate);
    rmdir(directory);
}

static void sudo_is_asked_once(void **state)
{
    (void)state;
    shell_free(shell);
    shell = shell_new(NULL, "active mq");
    /* A PATH on which `id` says "ops" and there is no sudo. */
    profile = "exec sh -c 'id() { echo ops; }; PATH=/nonexistent; read -r line; eval \"$line\"'; ";
    for (int i = 0; i < 3; i++) {
        assert_false(run("true"));
        assert_int_equal(last_error.kind, ERROR_FORBIDDEN);
        assert_contains(last_error.text, "`ops ALL=(active mq) NOPASSWD: /bin/sh`");
    }
    assert_int_equal(logins, 1);
}

#define SHELL_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SHELL_TEST(any_bytes_come_back_exactly),
        SHELL_TEST(a_script_cannot_disturb_the_next),
        SHELL_TEST(the_limit_is_exact),
        SHELL_TEST(a_killed_script_is_not_a_short_answer),
        SHELL_TEST(a_slow_script_can_be_waited_for_again),
        SHELL_TEST(sudo_is_asked_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
