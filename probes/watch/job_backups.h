#ifndef AMQTOP_WATCH_JOB_BACKUPS_H
#define AMQTOP_WATCH_JOB_BACKUPS_H

#include "probes/watch/job.h"

/* Gives the BackupList of the pair. */
extern const JobKind JOB_BACKUPS;

#endif
