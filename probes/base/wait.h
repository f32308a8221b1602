/* Threads, and waiting with a deadline that another thread can cut short. */
#ifndef AMQTOP_BASE_WAIT_H
#define AMQTOP_BASE_WAIT_H

#include <pthread.h>
#include <stdbool.h>

#include "probes/base/clock.h"

/* Wakes a thread that polls `fd`. It stays rung until it is cleared. Safe from any thread. */
typedef struct {
    int fd;
} Bell;

Bell bell_open(void);
void bell_close(Bell bell);
void bell_ring(Bell bell); /* safe in a signal handler too */
void bell_clear(Bell bell);
bool bell_is_rung(Bell bell);

typedef struct {
    Millis at;          /* on clock_now() */
    const Bell *cancel; /* borrowed, or NULL; ringing it ends the wait */
} Deadline;

Deadline deadline_in(Millis duration, const Bell *cancel);
Millis deadline_left(Deadline deadline); /* 0 once it has passed */

typedef enum { WAIT_READY, WAIT_TIMEOUT, WAIT_CANCELLED } WaitResult;

/* Waits for poll(2) `events` on `fd`; with -1 it only waits. A hang-up counts as ready. */
WaitResult wait_for(int fd, short events, Deadline deadline);

/* Starts a thread with every signal blocked, so that only the main thread handles them. */
pthread_t thread_start(void *(*run)(void *), void *argument);

#endif
