#include "tui/console/signals.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "probes/base/alloc.h"

enum { FOREGROUND_CHECK = 100 }; /* `fg` sends no signal to a job that runs */

static void on_ending(int number);
static void on_resume(int number);
static void on_crash(int number);

static struct {
    int number;
    void (*handler)(int);
    struct sigaction before;
} signals[] = {
    {SIGINT, .handler = on_ending},  {SIGTERM, .handler = on_ending},
    {SIGHUP, .handler = on_ending},  {SIGTSTP, .handler = on_ending},
    {SIGQUIT, .handler = on_crash},  {SIGSEGV, .handler = on_crash},
    {SIGBUS, .handler = on_crash},   {SIGFPE, .handler = on_crash},
    {SIGILL, .handler = on_crash},   {SIGABRT, .handler = on_crash},
    {SIGCONT, .handler = on_resume},
};

static int terminal;
static struct termios modes;
static char farewell[128];
static sigset_t usual_mask;
static volatile sig_atomic_t ending, resumed;

static bool is_in_foreground(void)
{
    pid_t owner = tcgetpgrp(terminal);
    return owner < 0 || owner == getpgrp();
}

static void restore_terminal(void)
{
    if (write(terminal, farewell, strlen(farewell)) >= 0)
        farewell[0] = '\0'; /* fatal() aborts next, and a second farewell would hide its message */
    if (is_in_foreground()) /* in the background, the modes are the shell's */
        tcsetattr(terminal, TCSANOW, &modes);
}

static void restore_handlers(void)
{
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i].number, &signals[i].before, NULL);
}

static void on_ending(int number)
{
    if (!ending || ending == SIGTSTP)
        ending = number;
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
    ending = resumed = 0;
    tcgetattr(terminal, &modes);
    fatal_set_hook(restore_terminal);

    /* These arrive only inside ppoll(), so none can slip in between a look and the wait. */
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGWINCH);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        sigaction(signals[i].number, &(struct sigaction){.sa_handler = signals[i].handler},
                  &signals[i].before);
        if (signals[i].handler != on_crash)
            sigaddset(&held, signals[i].number);
    }
    pthread_sigmask(SIG_BLOCK, &held, &usual_mask);
}

void signals_set_reset_sequence(const char *sequence)
{
    snprintf(farewell, sizeof farewell, "%s", sequence);
}

void signals_end(void)
{
    signals_set_reset_sequence("");
    restore_terminal();
    fatal_set_hook(NULL);
    pthread_sigmask(SIG_SETMASK, &usual_mask, NULL);
    restore_handlers();
}

int signals_poll(struct pollfd *fds, nfds_t count, Millis timeout)
{
    struct timespec wait = {timeout / SECOND, timeout % SECOND * 1000000};
    if (ppoll(fds, count, &wait, &usual_mask) > 0) /* it lets no signal in if a file is ready */
        ppoll(NULL, 0, &(struct timespec){0}, &usual_mask);
    return ending;
}

int signals_suspend(void)
{
    ending = 0;
    tcsetattr(terminal, TCSANOW, &modes);
    signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP); /* it is held, so the program stops in the wait below */
    signals_poll(NULL, 0, 0);
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = on_ending}, NULL);
    return signals_poll(NULL, 0, 0);
}

bool signals_was_stopped(void)
{
    sigset_t held;
    sigpending(&held);
    return resumed || sigismember(&held, SIGCONT);
}

int signals_await_foreground(void)
{
    while (!signals_poll(NULL, 0, 0) && !is_in_foreground())
        signals_poll(NULL, 0, FOREGROUND_CHECK);
    resumed = false;
    return ending;
}
