#include "probes/watch/backups.h"
#include "probes/watch/job_run.h"

static void read_backups(Job *job)
{
    JobAccess access;
    job_access_open(job, &access, NULL, NULL);
    job_publish(job, backups_read(&access.pair));
    job_access_close(&access);
}

const JobKind JOB_BACKUPS = {read_backups};
