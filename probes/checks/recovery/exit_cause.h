/* Finds out why one run of a broker ended, from the broker's log and the kernel's. */
#ifndef AMQTOP_CHECKS_RECOVERY_EXIT_CAUSE_H
#define AMQTOP_CHECKS_RECOVERY_EXIT_CAUSE_H

#include "probes/checks/recovery/runs.h"

/* In order of precedence: if a run shows several causes, the first in this list is reported. */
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
    CAUSE_ENDED_WAITING, /* a standby logs no stop, so it was stopped or killed */
    CAUSES,
} ExitCause;

typedef struct {
    ExitCause cause;
    const Event *shown_by; /* NULL if the end was not logged */
    bool by_time_alone;    /* only the time matches, as when the kernel killed some JVM then */
} BrokerExit;

static inline bool cause_is_harmless(ExitCause cause)
{
    return cause == CAUSE_STOPPED_CLEANLY || cause == CAUSE_ENDED_WAITING;
}

/* The first line in which the run reported a shutdown or a failed start, or NULL. */
const Event *exit_announcement(BrokerRun run);

/* The run must not be empty, and ended no later than `over_by`. `process` is the broker's last
 * process that is known to have exited, which need not be this run's. */
BrokerExit exit_of(BrokerRun run, WallTime over_by, ProcessRef process);

/* The line in which the broker reported that it discarded a damaged index to rebuild it, or
 * NULL. */
const Event *automatic_index_rebuild(BrokerRun run);

#endif
