/* Reads one backlog's figures out of the records of the pair's history. */
#ifndef AMQTOP_WATCH_JOB_HISTORY_H
#define AMQTOP_WATCH_JOB_HISTORY_H

#include "probes/model/backlog_history.h"
#include "probes/watch/job.h"

/* The job gives a BacklogHistory. It reads the newest records first, since each is a whole snapshot
 * that must be decoded. It then adds new records as they are saved, so it is never done. */
JobRequest job_history_request(BacklogName name);

#endif
