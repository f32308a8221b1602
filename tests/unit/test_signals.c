#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "tui/console/signals.h"

static _Noreturn void fail_with_the_echo_off(int terminal)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    dup2(terminal, STDERR_FILENO);
    signals_begin(terminal);
    signals_set_reset_sequence("<reset>");
    struct termios modes;
    tcgetattr(terminal, &modes);
    modes.c_lflag &= ~(tcflag_t)ECHO;
    tcsetattr(terminal, TCSANOW, &modes);
    fatal("the end");
}

static void fatal_restores_the_terminal_before_it_prints(void **state)
{
    (void)state;
    int keyboard = posix_openpt(O_RDWR | O_NOCTTY), status = 0;
    assert_int_equal(unlockpt(keyboard), 0);
    int terminal = open(ptsname(keyboard), O_RDWR | O_NOCTTY);
    pid_t child = fork();
    if (child == 0)
        fail_with_the_echo_off(terminal);
    waitpid(child, &status, 0);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);

    struct termios modes;
    tcgetattr(terminal, &modes);
    assert_true(modes.c_lflag & ECHO);
    close(terminal);
    char shown[128] = "";
    while (read(keyboard, shown + strlen(shown), sizeof shown - strlen(shown) - 1) > 0)
        continue;
    assert_string_equal(shown, "<reset>amqtop: the end\r\n");
    close(keyboard);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fatal_restores_the_terminal_before_it_prints),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
