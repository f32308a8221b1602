/* What the code of a job is given, on the job's own thread. */
#ifndef AMQTOP_WATCH_JOB_KIND_H
#define AMQTOP_WATCH_JOB_KIND_H

#include "probes/watch/job.h"
#include "probes/watch/worker.h"

typedef struct {
    JobRequest request;
    const Snapshot *snapshot; /* as of the job's start */
    const BrokerLinks *links; /* one for each broker */
    ObservationStore *board;
    Wakeup cancel;
    Job *job;
} JobContext;

struct JobKind {
    void (*run)(const JobContext *context);
};

/* Takes over the reference to `value`, a shared value. */
void job_publish(const JobContext *context, const void *value);

/* Copies `event` into the timeline and the history. */
void job_note(const JobContext *context, Event event);

#endif
