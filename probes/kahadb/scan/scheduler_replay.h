/* Replays the journals of a scheduler's store, to find the jobs that are still to run. */
#ifndef AMQTOP_KAHADB_SCAN_SCHEDULER_REPLAY_H
#define AMQTOP_KAHADB_SCAN_SCHEDULER_REPLAY_H

#include "probes/kahadb/source/source.h"
#include "probes/model/scheduled.h"

/* Fills in `jobs`, and `caveat` if the journals are damaged, in the arena. */
bool scheduler_replay(KahaSource *source, const char *directory, Arena *arena,
                      ScheduledJobs *scheduled, Error *error);

#endif
