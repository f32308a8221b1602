/* The terms in which a broker had the store open, as its log and its process show them. */
#ifndef AMQTOP_CHECKS_TIMELINE_ACTIVE_PERIODS_H
#define AMQTOP_CHECKS_TIMELINE_ACTIVE_PERIODS_H

#include "probes/model/observations.h"

/* One host. Every time here is by this machine's clock. */
typedef struct {
    Events logged;          /* from `covered_since` on; empty for the second host of a shared log */
    WallTime covered_since; /* UNKNOWN if its log is unread */
    WallTime running_since; /* when its process started; or UNKNOWN */
    WallTime polled_at;     /* both its process and its log have been read since; or UNKNOWN */
    bool log_current;       /* read since the process last came or went */
} HostLog;

typedef struct {
    Arena *arena;
    const Snapshot *snapshot;
    HostLog hosts[PAIR_SIZE];
    bool shared_log;
    Events background; /* the kernels', and what is remembered; oldest first */
} TimelineInput;

/* The broker that a line such as "Apache ActiveMQ 6.1.0 (mq-a, ID:...) started" names; or
 * WHOLE_PAIR. */
size_t broker_named_in(const Snapshot *snapshot, const char *text);

/* How far the two logs' times may be compared. */
typedef struct {
    bool possible;
    Millis error;           /* between them now */
    Millis apart;           /* what their clocks differ by now; in the past that was less */
    WallTime stepped_until; /* lines dated before this may be wrong */
    Millis stepped_by;      /* by this much more */
} Comparison;

/* In no order, and in the testimony's arena. */
Events conclusions_draw(const TimelineInput *testimony, Comparison comparison);

#endif
