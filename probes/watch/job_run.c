#include "probes/watch/job_run.h"

#include <poll.h>

#include "probes/base/shared.h"
#include "probes/watch/recorder.h"

enum { PROGRESS_INTERVAL = SECOND / 10 };

Number job_position(Job *job)
{
    return job->position;
}

bool job_await_seek(Job *job, Number position)
{
    for (;;) {
        wakeup_clear(job->moved);
        if (job->position != position)
            return !wakeup_is_signalled(job->cancel);
        if (wait_for(job->moved.fd, POLLIN, deadline_in(HOUR, &job->cancel)) == WAIT_CANCELLED)
            return false;
    }
}

void job_publish(Job *job, const void *value)
{
    pthread_mutex_lock(&job->mutex);
    shared_release(job->value);
    job->value = value;
    pthread_mutex_unlock(&job->mutex);
    wakeup_signal(job->list->observations->news);
}

bool job_progress_is_due(Job *job)
{
    if (clock_now() - job->progress_at < PROGRESS_INTERVAL)
        return false;
    job->progress_at = clock_now();
    return true;
}

Jolokia *job_connect(Job *job, size_t broker)
{
    const BrokerLinks *links = &job->list->links[broker];
    return jolokia_new(links->config, links->login, links->ssh);
}

void job_access_open(Job *job, JobAccess *access, AccessProgress *progress, void *context)
{
    observations_copy(job->list->observations, access->observed);
    access->pair = (PairAccess){
        .pair = job->list->observations->pair,
        .links = job->list->links,
        .snapshot = recorder_snapshot(job->list->recorder, false),
        .observed = access->observed,
        .cancel = &job->cancel,
        .progress = progress,
        .context = context,
    };
}

void job_access_close(JobAccess *access)
{
    shared_release(access->pair.snapshot);
    observations_release(access->observed);
}
