#include "tui/console/prompt.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "probes/base/shared.h"
#include "tui/console/input.h"
#include "tui/console/signals.h"

enum { RECHECK_MS = 200 };

static int open_terminal(void)
{
    return open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY);
}

bool prompt_possible(void)
{
    int fd = open_terminal();
    if (fd < 0)
        return false;
    bool foreground = tcgetpgrp(fd) == getpgrp();
    close(fd);
    return foreground;
}

static void set_echo(int fd, bool echo)
{
    struct termios modes;
    if (tcgetattr(fd, &modes) != 0 || (bool)(modes.c_lflag & ECHO) == echo)
        return;
    modes.c_lflag ^= ECHO;
    tcsetattr(fd, TCSAFLUSH, &modes);
}

static bool is_pending(Watch *watch, const Question *question)
{
    const Question *pending = watch_question(watch);
    shared_release(pending);
    return pending == question;
}

/* Waits until a line is ready or the question is withdrawn. Returns the signal that interrupted the
 * wait, or 0. */
static int wait_for_line(int fd, Watch *watch, const Question *question, bool *ready)
{
    int signal_number = 0;
    while (!signal_number && !*ready && is_pending(watch, question)) {
        struct pollfd keyboard = {.fd = fd, .events = POLLIN};
        signal_number = signals_poll(&keyboard, 1, RECHECK_MS);
        *ready = keyboard.revents && !signal_number;
        if (signal_number == SIGTSTP)
            signal_number = signals_suspend();
        if (!signal_number)
            set_echo(fd, !question->secret);
    }
    return signal_number;
}

static void ask(int fd, Watch *watch, const Question *question)
{
    signals_begin(fd);
    set_echo(fd, !question->secret);
    Arena *arena = arena_new();
    dprintf(fd, "%s ", input_prompt(arena, question->prompt));
    arena_free(arena);
    bool ready = false;
    int signal_number = wait_for_line(fd, watch, question, &ready);
    char line[INPUT_LIMIT + 1] = "";
    bool answered = ready && read(fd, line, sizeof line - 1) > 0;
    if (question->secret || !answered)
        dprintf(fd, "\n");
    if (!answered)
        tcflush(fd, TCIFLUSH); /* half a password must not reach the shell */
    signals_end();
    if (signal_number)
        raise(signal_number);
    line[strcspn(line, "\n")] = '\0';
    watch_answer(watch, question, answered ? line : NULL);
    explicit_bzero(line, sizeof line);
}

void prompt_answer_on_terminal(Watch *watch)
{
    const Question *question = watch_question(watch);
    if (!question)
        return;
    int fd = open_terminal();
    if (fd >= 0) {
        ask(fd, watch, question);
        close(fd);
    } else {
        watch_answer(watch, question, NULL);
    }
    shared_release(question);
}
