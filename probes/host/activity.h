/* Follows the progress of a broker that is opening its store, through /proc alone. */
#ifndef AMQTOP_HOST_ACTIVITY_H
#define AMQTOP_HOST_ACTIVITY_H

#include "probes/host/remote.h"
#include "probes/model/host.h"

/* Each gives a shared value for the caller, or NULL if the counters could not be read. */
const ActivitySample *activity_sample(Remote *remote, const Process *process, Deadline deadline);
const ActivitySample *activity_parse(char *output);

/* Each sets the table's `activity`. The first continues from the last poll. The second is for the
 * first poll, and continues from what an earlier run of amqtop saved, so that runs from cron can
 * detect a stall too. */
void activity_continue(ProcessTable *table, const ActivitySample *sample, const Activity *before);
void activity_resume(ProcessTable *table, const ActivitySample *sample, const char *pair,
                     const BrokerConfig *broker);

#endif
