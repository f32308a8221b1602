/* Works out the periods in which each broker had the store open, and what follows from them.
 *
 * A period begins when a broker logs that it opens the store. The period's `alive_until` is the
 * last instant at which the broker is proved to have had the store: its shutdown line, another line
 * that only a running store causes, or a poll that found the broker active. A killed broker logs
 * nothing, so its period may really have lasted longer. Conclusions use only the proved part.
 *
 * For example:
 *
 *   mq-a  09:00:00 started     10:00:40 is shutting down
 *   mq-b  09:00:05 waits       10:00:10 opens the store    10:00:12 started
 *
 * mq-a's period lasts until 10:00:40, and mq-b's begins at 10:00:10. The 30 s of overlap exceed the
 * uncertainty between the two clocks, so both brokers were active. Without the shutdown line, and
 * with mq-a's process gone, mq-a would be proved only until 09:00:00. The conclusions would then be
 * an unclean stop, dated just before 10:00:10, and an unclean takeover by mq-b. */
#ifndef AMQTOP_CHECKS_TIMELINE_ACTIVE_PERIODS_H
#define AMQTOP_CHECKS_TIMELINE_ACTIVE_PERIODS_H

#include "probes/model/observations.h"

/* One host's log. All times are by this machine's clock. */
typedef struct {
    Events logged;          /* from `covered_since` on; empty for the second host of a shared log */
    WallTime covered_since; /* UNKNOWN if the log was not read */
    WallTime running_since; /* when its process started; or UNKNOWN */
    WallTime polled_at;     /* the older of the last process and log polls; or UNKNOWN */
    bool log_current;       /* the log was read after the process last started or exited */
} HostLog;

typedef struct {
    Arena *arena;
    const Snapshot *snapshot;
    HostLog hosts[PAIR_SIZE];
    bool shared_log;
    Events background; /* the kernels' events and amqtop's own but for findings, oldest first */
} TimelineInput;

/* The broker named in a line such as "ActiveMQ 6.1.0 (mq-a, ID:...) started"; or WHOLE_PAIR. */
size_t broker_named_in(const Snapshot *snapshot, const char *text);

/* How precisely the times in the two logs can be compared. */
typedef struct {
    bool possible;
    Millis error;           /* the uncertainty between the logs now */
    Millis skew;            /* how much the clocks differ now, which limits past drift */
    WallTime stepped_until; /* a clock was set, so lines before this time are uncertain */
    Millis stepped_by;      /* by this additional amount */
} ClockComparison;

/* Returns the unclean stops, takeovers and overlaps, unsorted, in the arena of `input`. */
Events timeline_conclusions(const TimelineInput *input, ClockComparison comparison);

#endif
