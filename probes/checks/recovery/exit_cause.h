/* How one run of a broker ended. */
#ifndef AMQTOP_CHECKS_RECOVERY_EXIT_CAUSE_H
#define AMQTOP_CHECKS_RECOVERY_EXIT_CAUSE_H

#include "probes/checks/recovery/runs.h"

/* Where a run has signs of several, the first here is to blame. */
typedef enum {
    CAUSE_CGROUP_LIMIT,
    CAUSE_OOM_KILLER,
    CAUSE_DISK_FULL,
    CAUSE_PERMISSIONS,
    CAUSE_PORT_IN_USE,
    CAUSE_BAD_XML,
    CAUSE_JOURNAL_MISSING,
    CAUSE_JOURNAL_DAMAGED,
    CAUSE_JAVA_OUT_OF_MEMORY,
    CAUSE_INDEX_DAMAGED,
    CAUSE_STORE_DAMAGED,
    CAUSE_DATABASE_ERROR,
    CAUSE_LOCK_LOST,
    CAUSE_STORE_IO_ERROR,
    CAUSE_FAIL_IF_LOCKED,
    CAUSE_START_ASYNC,
    CAUSE_START_FAILED,
    CAUSE_STOPPED_CLEANLY,
    CAUSE_KILLED,
    CAUSE_ENDED_WAITING, /* a standby logs no stop, so this may be either of the last two */
    CAUSES,
} ExitCause;

typedef struct {
    ExitCause cause;
    const Event *shown_by; /* NULL if the end was not logged */
    bool by_time_alone;    /* only the time fits, as when the kernel killed some JVM then */
} BrokerExit;

static inline bool cause_is_harmless(ExitCause cause)
{
    return cause == CAUSE_STOPPED_CLEANLY || cause == CAUSE_ENDED_WAITING;
}

/* The line with which the run first said that it stops or has failed, or NULL. */
const Event *ending_announced(BrokerRun run);

/* Of a run that is over, by `over_by` at the latest. `process` is the last that is known to be
 * gone, which need not be this run's. */
BrokerExit ending_of(BrokerRun run, WallTime over_by, ProcessRef process);

/* The line with which the run threw a damaged index away, to rebuild it; or NULL. */
const Event *ending_averted(BrokerRun run);

#endif
