#include "tests/unit/unit.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "probes/base/child.h"

static ChildResult result;
static Error error;

static bool run(const char *script, const char *argument, size_t limit, Deadline deadline)
{
    const char *command[] = {"sh", "-c", script, "sh", argument};
    child_result_free(&result);
    return child_run((Strings){command, .count = COUNT_OF(command)}, limit, &result, deadline,
                     &error);
}

static Deadline ample(void)
{
    return deadline_in(MINUTE, NULL);
}

static void arguments_stay_text(void **state)
{
    (void)state;
    Random random = {1};
    for (int i = 0; i < 30; i++) {
        const char *text = random_text(&random, test_arena(), 40);
        assert_true(run("printf %s \"$1\"; echo oops >&2; exit 3", text, strlen(text), ample()));
        assert_string_equal(buf_text(&result.output), text);
        assert_string_equal(buf_text(&result.errors), "oops\n");
        assert_int_equal(result.status, 3);
    }
}

static void limits_end_the_child(void **state)
{
    (void)state;
    assert_false(run("yes", "", 1000, ample()));
    assert_int_equal(error.kind, ERROR_TOO_LARGE);
    assert_false(run("yes >&2", "", 1000, deadline_in(50, NULL)));
    assert_int_equal(error.kind, ERROR_TIMEOUT);

    Wakeup cancel = wakeup_open();
    wakeup_signal(cancel);
    assert_false(run("sleep 600", "", 1000, deadline_in(HOUR, &cancel)));
    assert_int_equal(error.kind, ERROR_CANCELLED);
    wakeup_close(cancel);
}

static void it_inherits_no_descriptor_and_no_signal_setting(void **state)
{
    (void)state;
    int inheritable = fcntl(STDERR_FILENO, F_DUPFD, 50);
    const char *path = arena_printf(test_arena(), "/proc/self/fd/%d", inheritable);
    assert_true(run("test -e \"$1\"", path, 0, ample()));
    assert_int_equal(result.status, 1);
    close(inheritable);

    signal(SIGUSR1, SIG_IGN);
    assert_true(run("kill -s USR1 $$", "", 0, ample()));
    assert_int_equal(result.status, 128 + SIGUSR1);
}

static void a_missing_program_is_named(void **state)
{
    (void)state;
    const char *command[] = {"/nonexistent/program", "secret"};
    child_result_free(&result);
    assert_false(child_run((Strings){command, .count = 2}, 10, &result, ample(), &error));
    assert_string_equal(error.text, "cannot run /nonexistent/program: No such file or directory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_stay_text),
        cmocka_unit_test(limits_end_the_child),
        cmocka_unit_test(it_inherits_no_descriptor_and_no_signal_setting),
        cmocka_unit_test(a_missing_program_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
