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

enum { LOOK_AGAIN_MS = 200 };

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

static void show_prompt(int fd, const Question *question)
{
    Arena *arena = arena_new();
    dprintf(fd, "%s ", input_prompt(arena, question->prompt));
    arena_free(arena);
}

/* Gives the signal that cut it short, or 0 once there is a line or the question is withdrawn. */
static int wait_for_line(int fd, Watch *watch, const Question *question, bool *ready)
{
    int ending = 0;
    while (!ending && !*ready && is_pending(watch, question)) {
        struct pollfd keyboard = {.fd = fd, .events = POLLIN};
        ending = signals_poll(&keyboard, 1, LOOK_AGAIN_MS);
        *ready = keyboard.revents && !ending;
        if (ending == SIGTSTP)
            ending = signals_suspend();
        if (!ending)
            set_echo(fd, !question->secret);
    }
    return ending;
}

static void ask(int fd, Watch *watch, const Question *question)
{
    signals_begin(fd);
    set_echo(fd, !question->secret);
    show_prompt(fd, question);
    bool ready = false;
    int ending = wait_for_line(fd, watch, question, &ready);
    char line[INPUT_LIMIT + 1] = "";
    bool answered = ready && read(fd, line, sizeof line - 1) > 0;
    if (question->secret || !answered)
        dprintf(fd, "\n");
    if (!answered)
        tcflush(fd, TCIFLUSH); /* half a password must not reach the shell */
    signals_end();
    if (ending)
        raise(ending);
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
