/* Remembers which processes were the broker, also between runs of amqtop. The kernel's report of an
 * OOM kill names only a pid. */
#ifndef AMQTOP_HOST_PID_HISTORY_H
#define AMQTOP_HOST_PID_HISTORY_H

#include "probes/model/host.h"

typedef struct {
    Number start_ticks; /* of the latest */
    ProcessRef latest, before;
    Millis started_monotonic; /* of the latest, if this run has seen it; else UNKNOWN */
} PidHistory;

/* A process's start time as an earlier poll found it; either member may be UNKNOWN. After a clock
 * jump or a pause of the host, a new estimate would be later than the process's own log lines. */
typedef struct {
    WallTime started_at;      /* by the host's clock as it was then */
    Millis started_monotonic; /* on clock_now() */
} ProcessStart;

PidHistory pid_history_load(const char *pair, const BrokerConfig *broker);

ProcessStart pid_history_start_of(const PidHistory *history, const Process *process);

/* Records the table's own process, and sets the table's `last_process`. */
void pid_history_update(PidHistory *history, const char *pair, const BrokerConfig *broker,
                        ProcessTable *table);

#endif
