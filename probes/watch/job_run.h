/* What the function of a JobKind needs. Only the files that define a JobKind include this. */
#ifndef AMQTOP_WATCH_JOB_RUN_H
#define AMQTOP_WATCH_JOB_RUN_H

#include <stdatomic.h>

#include "probes/jolokia/jolokia.h"
#include "probes/messages/pair_access.h"
#include "probes/watch/job_request.h"

struct JobKind {
    void (*run)(Job *job); /* on the job's thread; returns soon after `cancel` is signalled */
};

struct Job {
    /* These do not change while the job's thread runs. */
    JobList *list;
    JobRequest request;
    Wakeup cancel;

    /* The rest is private to job.c and job_run.c. */
    Arena *arena; /* owns the request's strings */
    pthread_t thread;
    bool released; /* only the thread that started the watch uses this and `next` */
    Job *next;
    Millis progress_at; /* only the job's thread uses this */
    atomic_bool done;
    _Atomic Number position;
    Wakeup moved;          /* signalled when `position` changes */
    pthread_mutex_t mutex; /* guards `value` */
    const void *value;
};

/* Takes over the reference to `value`, a shared value. */
void job_publish(Job *job, const void *value);

/* True at most ten times a second, so that publishing progress does not slow the work. */
bool job_progress_is_due(Job *job);

/* The position of the latest job_seek(), or else of the request. */
Number job_position(Job *job);

/* Waits until the position is no longer `position`. False if the job was cancelled. */
bool job_await_seek(Job *job, Number position);

Jolokia *job_connect(Job *job, size_t broker); /* the caller frees it */

/* The pair as it is now, without its findings. It must not be moved while it is open. It keeps a
 * whole list of queues in memory, so a job closes it before it rests. */
typedef struct {
    PairAccess pair;
    Observations observed[PAIR_SIZE];
} JobAccess;

typedef void AccessProgress(void *context, Number done, Number total, const char *unit);

void job_access_open(Job *job, JobAccess *access, AccessProgress *progress, void *context);
void job_access_close(JobAccess *access);

#endif
