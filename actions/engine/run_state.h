/* The state of a run that engine.c and task.c share, including all that two threads can touch. An
 * action's own code uses task.h instead. */
#ifndef AMQTOP_ACTIONS_ENGINE_RUN_STATE_H
#define AMQTOP_ACTIONS_ENGINE_RUN_STATE_H

#include "actions/engine/action_status.h"
#include "probes/base/shared.h"
#include "probes/base/wait.h"

typedef struct {
    void (*release)(void *resource);
    void *resource;
} Deferred;

/* The arguments of task_confirm(). */
typedef struct {
    const char *option, *confirmation, *does, *risk;
} Caution;

typedef struct RunState {
    bool has_thread; /* The task's thread has been started, and not yet joined. */
    Wakeup changed;  /* borrowed; signalled at each change of the status while `has_thread` */
    Wakeup cancel, answered;

    /* Only the task's thread uses these. */
    ARRAY(Deferred) deferred;
    ARRAY(Caution) cautions; /* second confirmations, to be asked after the first */
    const char *confirming;  /* what the first confirmation does */
    const Request *next;     /* from report_next(); the action may still be adding to it */
    const char *guard;       /* the name of the guard that refused, or NULL */
    Millis progress_shown_at;
    ListedStep *running; /* points into `status.steps`, or NULL */

    /* The mutex protects the members below it. The task's thread may read `status` without the
     * mutex, because the other thread changes only `status.prompt`. */
    pthread_mutex_t mutex;
    ActionStatus status;
    const ActionStatus *copy; /* the last copy that was handed out; NULL after a change */
    char *answer;             /* on the heap; the task's thread frees it */
} RunState;

/* Every change to the status lies between these two calls, which take and release the mutex. */
static inline ActionStatus *run_begin_change(RunState *run)
{
    pthread_mutex_lock(&run->mutex);
    return &run->status;
}

static inline void run_end_change(RunState *run)
{
    shared_release(run->copy);
    run->copy = NULL;
    pthread_mutex_unlock(&run->mutex);
    if (run->has_thread)
        wakeup_signal(run->changed);
}

#endif
