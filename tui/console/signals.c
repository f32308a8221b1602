#include "tui/console/signals.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "probes/base/alloc.h"

/* The foreground is polled, because `fg` sends no signal to a job that is already running. */
enum { FOREGROUND_CHECK_MS = 100 };

static void on_exit_request(int number);
static void on_resume(int number);
static void on_crash(int number);

static struct {
    int number;
    void (*handler)(int);
    struct sigaction original;
} signals[] = {
    {SIGINT, .handler = on_exit_request}, {SIGTERM, .handler = on_exit_request},
    {SIGHUP, .handler = on_exit_request}, {SIGTSTP, .handler = on_exit_request},
    {SIGQUIT, .handler = on_crash},       {SIGSEGV, .handler = on_crash},
    {SIGBUS, .handler = on_crash},        {SIGFPE, .handler = on_crash},
    {SIGILL, .handler = on_crash},        {SIGABRT, .handler = on_crash},
    {SIGCONT, .handler = on_resume},
};

static int terminal;
static struct termios modes;
static char reset_sequence[128];
static sigset_t original_mask;
static volatile sig_atomic_t caught, resumed;

static bool is_in_foreground(void)
{
    pid_t owner = tcgetpgrp(terminal);
    return owner < 0 || owner == getpgrp();
}

static void restore_terminal(void)
{
    if (write(terminal, reset_sequence, strlen(reset_sequence)) >= 0)
        /* fatal() aborts next, and a second reset would erase its message. */
        reset_sequence[0] = '\0';
    if (is_in_foreground()) /* in the background, the modes belong to the shell */
        tcsetattr(terminal, TCSANOW, &modes);
}

static void restore_handlers(void)
{
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i].number, &signals[i].original, NULL);
}

static void on_exit_request(int number)
{
    if (!caught || caught == SIGTSTP)
        caught = number;
}

static void on_resume(int number)
{
    (void)number;
    resumed = true;
}

static void on_crash(int number)
{
    restore_terminal();
    restore_handlers();
    raise(number);
}

void signals_begin(int fd)
{
    terminal = fd;
    caught = resumed = 0;
    tcgetattr(terminal, &modes);
    fatal_set_hook(restore_terminal);

    /* These signals arrive only inside ppoll(), and so never between a check and the wait. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGWINCH);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        sigaction(signals[i].number, &(struct sigaction){.sa_handler = signals[i].handler},
                  &signals[i].original);
        if (signals[i].handler != on_crash)
            sigaddset(&blocked, signals[i].number);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &original_mask);
}

void signals_set_reset_sequence(const char *sequence)
{
    snprintf(reset_sequence, sizeof reset_sequence, "%s", sequence);
}

void signals_end(void)
{
    signals_set_reset_sequence("");
    restore_terminal();
    fatal_set_hook(NULL);
    pthread_sigmask(SIG_SETMASK, &original_mask, NULL);
    restore_handlers();
}

int signals_poll(struct pollfd *fds, nfds_t count, Millis timeout)
{
    struct timespec wait = {timeout / SECOND, timeout % SECOND * 1000000};
    /* ppoll() delivers no signal if a file is ready, so call it once more without files. */
    if (ppoll(fds, count, &wait, &original_mask) > 0)
        ppoll(NULL, 0, &(struct timespec){0}, &original_mask);
    return caught;
}

int signals_suspend(void)
{
    caught = 0;
    tcsetattr(terminal, TCSANOW, &modes);
    signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP); /* blocked, so the program stops inside the next call */
    signals_poll(NULL, 0, 0);
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = on_exit_request}, NULL);
    return signals_poll(NULL, 0, 0);
}

bool signals_was_stopped(void)
{
    sigset_t blocked;
    sigpending(&blocked);
    return resumed || sigismember(&blocked, SIGCONT);
}

int signals_await_foreground(void)
{
    while (!signals_poll(NULL, 0, 0) && !is_in_foreground())
        signals_poll(NULL, 0, FOREGROUND_CHECK_MS);
    resumed = false;
    return caught;
}
