#include "probes/base/wait.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "probes/base/alloc.h"

Wakeup wakeup_open(void)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        fatal("cannot create an eventfd: %s; raise `ulimit -n`", strerror(errno));
    return (Wakeup){fd};
}

void wakeup_close(Wakeup wakeup)
{
    close(wakeup.fd);
}

void wakeup_signal(Wakeup wakeup)
{
    eventfd_write(wakeup.fd, 1);
}

void wakeup_clear(Wakeup wakeup)
{
    eventfd_t count;
    eventfd_read(wakeup.fd, &count);
}

bool wakeup_is_signalled(Wakeup wakeup)
{
    return wait_for(wakeup.fd, POLLIN, deadline_in(0, NULL)) == WAIT_READY;
}

Deadline deadline_in(Millis duration, const Wakeup *cancel)
{
    return (Deadline){clock_now() + duration, cancel};
}

Millis deadline_left(Deadline deadline)
{
    Millis left = deadline.at - clock_now();
    return left > 0 ? left : 0;
}

WaitResult wait_for(int fd, short events, Deadline deadline)
{
    struct pollfd fds[] = {{deadline.cancel ? deadline.cancel->fd : -1, POLLIN, 0},
                           {fd, events, 0}};
    for (;;) {
        Millis left = deadline_left(deadline);
        int ready = poll(fds, COUNT_OF(fds), (int)(left < MINUTE ? left : MINUTE));
        if (ready > 0)
            return fds[0].revents ? WAIT_CANCELLED : WAIT_READY;
        if (ready < 0 && errno != EINTR)
            fatal("poll failed: %s", strerror(errno));
        if (ready == 0 && left == 0)
            return WAIT_TIMEOUT;
    }
}

pthread_t thread_start(void *(*run)(void *), void *argument)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    /* A blocked fault would kill the process before its handler restored the terminal. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);

    pthread_t thread;
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int failure = pthread_create(&thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        fatal("cannot start a thread: %s; raise `ulimit -u`", strerror(failure));
    return thread;
}
