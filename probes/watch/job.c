#include "probes/watch/job.h"

#include <stdlib.h>

#include "probes/base/shared.h"
#include "probes/watch/inside.h"
#include "probes/watch/job_kind.h"

struct Job {
    JobContext context;
    char *subject;
    Watch *watch;
    pthread_t thread;
    bool released;
    Job *next;

    pthread_mutex_t mutex;
    const void *value;
    atomic_bool done;
};

static void *run(void *argument)
{
    Job *job = argument;
    job->context.request.kind->run(&job->context);
    job->done = true;
    wakeup_signal(watch_wakeup(job->watch));
    return NULL;
}

static void job_free(Job *job)
{
    pthread_join(job->thread, NULL);
    shared_release(job->value);
    shared_release(job->context.snapshot);
    wakeup_close(job->context.cancel);
    pthread_mutex_destroy(&job->mutex);
    free(job->subject);
    free(job);
}

static void reap(Watch *watch, bool wait)
{
    for (Job **place = &watch->jobs; *place;) {
        Job *job = *place;
        if (wait || (job->released && job->done)) {
            *place = job->next;
            job_free(job);
        } else {
            place = &job->next;
        }
    }
}

Job *watch_start_job(Watch *watch, JobRequest request)
{
    reap(watch, false);
    Job *job = xcalloc(1, sizeof *job);
    request.subject = job->subject = request.subject ? xstrdup(request.subject) : NULL;
    job->context = (JobContext){request,       watch_snapshot(watch), watch->links,
                                &watch->board, wakeup_open(),         job};
    job->watch = watch;
    job->next = watch->jobs;
    watch->jobs = job;
    pthread_mutex_init(&job->mutex, NULL);
    job->thread = thread_start(run, job);
    return job;
}

void job_publish(const JobContext *context, const void *value)
{
    Job *job = context->job;
    pthread_mutex_lock(&job->mutex);
    shared_release(job->value);
    job->value = value;
    pthread_mutex_unlock(&job->mutex);
    wakeup_signal(watch_wakeup(job->watch));
}

void job_note(const JobContext *context, Event event)
{
    recorder_note(context->job->watch->recorder, event);
}

const void *job_value(Job *job)
{
    pthread_mutex_lock(&job->mutex);
    const void *value = shared_retain(job->value);
    pthread_mutex_unlock(&job->mutex);
    return value;
}

bool job_is_done(Job *job)
{
    return job->done;
}

void job_release(Job *job)
{
    if (!job)
        return;
    job->released = true;
    wakeup_signal(job->context.cancel);
    reap(job->watch, false);
}

void jobs_stop(Watch *watch)
{
    for (Job *job = watch->jobs; job; job = job->next)
        wakeup_signal(job->context.cancel);
    reap(watch, true);
}
