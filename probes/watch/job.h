/* Slow work that a view asks for, done on a thread of its own. */
#ifndef AMQTOP_WATCH_JOB_H
#define AMQTOP_WATCH_JOB_H

#include "probes/watch/watch.h"

typedef struct Job Job;
typedef struct JobKind JobKind;

typedef struct {
    const JobKind *kind;
    size_t broker;       /* an index into the pair */
    const char *subject; /* copied; may be NULL */
} JobRequest;

/* Gives a Browse of the queue `subject` on `broker`. */
extern const JobKind JOB_BROWSE;

/* Gives the DlqHeads of the current catalog, with more in each value until it is done. */
extern const JobKind JOB_DLQ_HEADS;

/* Gives the Exhibits of `broker`. */
extern const JobKind JOB_BUNDLE_TEXTS;

/* Gives the ScanProgress of the store whose directory is `subject`, as `broker` sees it. */
extern const JobKind JOB_SCAN;

/* The watch's bell rings at each new value. */
Job *watch_start_job(Watch *watch, JobRequest request);

/* The latest value, or NULL before the first. The caller releases it. */
const void *job_value(Job *job);
bool job_is_done(Job *job);

/* Cancels the job if it still runs, and gives it up without waiting. Takes NULL. */
void job_release(Job *job);

#endif
