/* The broker's JobScheduler MBean. */
#ifndef AMQTOP_JOLOKIA_SCHEDULER_H
#define AMQTOP_JOLOKIA_SCHEDULER_H

#include "probes/jolokia/jolokia.h"
#include "probes/model/scheduled.h"

const char *scheduler_mbean(Arena *arena, const BrokerStats *stats);

/* Adds to `scheduled->jobs`, in `arena`, the jobs that share the earliest time. ERROR_NOT_FOUND if
 * the broker has no scheduler. */
bool jolokia_read_next_jobs(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                            ScheduledJobs *scheduled, Deadline deadline, Error *error);

#endif
