/* Slow, read-only work that a view or a command requests. Each job has its own thread, and
 * publishes its results as shared values. job_run.h is for those who write a kind of job. */
#ifndef AMQTOP_WATCH_JOB_H
#define AMQTOP_WATCH_JOB_H

#include "probes/watch/job_request.h"

/* Gives a MessagePage of the queue `subject` on `broker`, or with a `qualifier`, of that client's
 * durable subscription. `search`, and `origin` with `cause`, select messages. It gives the list in
 * parts, and runs until it is released or fails. */
extern const JobKind JOB_MESSAGES;

/* Gives a MessagePage with the groups of the queue `subject` on `broker`. It uses `search`. */
extern const JobKind JOB_DLQ_GROUPS;

/* Each gives OldestMessages. The first reads again now and then until it is released, and the
 * others read once. Only the last may browse, and only a DLQ whose store could not tell. */
extern const JobKind JOB_OLDEST, JOB_OLDEST_ONCE, JOB_OLDEST_DEAD_LETTERS;

/* Gives the ScheduledJobs of the pair. */
extern const JobKind JOB_SCHEDULED;

/* Gives the BundleTexts of `broker`. */
extern const JobKind JOB_BUNDLE_TEXTS;

/* Gives the ScanProgress of the store whose directory is `subject`, as `broker` sees it. */
extern const JobKind JOB_SCAN;

/* Gives the BackupList of the pair. */
extern const JobKind JOB_BACKUPS;

/* Gives PreparedTransactions. It scans the journals only if JMX cannot show that there are none. */
extern const JobKind JOB_TRANSACTIONS;

/* Gives the latest result, or NULL before the first. The caller releases it. */
const void *job_value(Job *job);
bool job_is_done(Job *job);

/* Asks a job that gives a long list in parts for the part with the row `position`, counted from 0.
 * Any position past the end means the last row. */
void job_seek(Job *job, Number position);

/* Cancels the job if it is still running, and returns without waiting for it. Takes NULL. */
void job_release(Job *job);

/* Other directories start a job with watch_start_job(). */
Job *job_list_start(JobList *list, JobRequest request);
void job_list_stop(JobList *list); /* cancels, joins and frees every job */

#endif
