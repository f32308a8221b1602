/* Threads, and waiting with a deadline that another thread can cut short. */
#ifndef AMQTOP_BASE_WAIT_H
#define AMQTOP_BASE_WAIT_H

#include <pthread.h>
#include <stdbool.h>

#include "probes/base/clock.h"

/* Wakes a thread that polls `fd`. It stays rung until it is cleared. Safe from any thread. */
typedef struct {
    int fd;
} Wakeup;

Wakeup wakeup_open(void);
void wakeup_close(Wakeup wakeup);
void wakeup_signal(Wakeup wakeup); /* safe in a signal handler too */
void wakeup_clear(Wakeup wakeup);
bool wakeup_is_signalled(Wakeup wakeup);

typedef struct {
    Millis at;            /* on clock_now() */
    const Wakeup *cancel; /* borrowed, or NULL; ringing it ends the wait */
} Deadline;

Deadline deadline_in(Millis duration, const Wakeup *cancel);
Millis deadline_left(Deadline deadline); /* 0 once it has passed */

typedef enum { WAIT_READY, WAIT_TIMEOUT, WAIT_CANCELLED } WaitResult;

/* Waits for poll(2) `events` on `fd`; with -1 it only waits. A hang-up counts as ready. */
WaitResult wait_for(int fd, short events, Deadline deadline);

/* Starts a thread with every signal blocked, so that only the main thread handles them. */
pthread_t thread_start(void *(*run)(void *), void *argument);

#endif
