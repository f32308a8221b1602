/* Starting threads, and waiting with a deadline that another thread can cancel. */
#ifndef AMQTOP_BASE_WAIT_H
#define AMQTOP_BASE_WAIT_H

#include <pthread.h>
#include <stdbool.h>

#include "probes/base/clock.h"

/* Wakes a thread that polls `fd`. A Wakeup stays signalled until it is cleared. Any thread may use
 * it. */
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
    const Wakeup *cancel; /* borrowed, or NULL; signalling it ends the wait */
} Deadline;

Deadline deadline_in(Millis duration, const Wakeup *cancel);
Millis deadline_left(Deadline deadline); /* 0 once the deadline has passed */

typedef enum { WAIT_READY, WAIT_TIMEOUT, WAIT_CANCELLED } WaitResult;

/* Waits for the poll(2) `events` on `fd`. With an `fd` of -1 it sleeps. A hang-up counts as
 * ready. */
WaitResult wait_for(int fd, short events, Deadline deadline);

/* Starts a thread with signals blocked, so that only the main thread handles them. */
pthread_t thread_start(void *(*run)(void *), void *argument);

#endif
