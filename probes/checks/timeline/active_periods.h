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

typedef enum {
    PERIOD_END_UNKNOWN, /* not yet, or not known */
    ENDING_LIVING,      /* it serves now */
    ENDING_CLEAN,
    ENDING_LOCK_LOST,
    ENDING_FAILED, /* it never served */
    ENDING_UNCLEAN,
} PeriodEnd;

typedef struct {
    size_t broker;        /* WHOLE_PAIR if a shared log does not tell */
    const char *identity; /* "name, id" as it logged them; NULL until it has served */
    WallTime from;
    bool began_unseen; /* it began before `from`, where the log starts */
    bool waited;       /* for another to let go */
    bool served;
    WallTime alive_until; /* it is proved to have held the store until then */
    WallTime next_boot;   /* the next start in its log; or UNKNOWN */
    bool stopping;        /* it logged the beginning of a stop */
    bool lost_lock;
    PeriodEnd ending;
} ActivePeriod;

typedef ARRAY(ActivePeriod) ActivePeriods;

/* By their beginnings. */
ActivePeriods terms_find(const TimelineInput *testimony);

/* The broker that a line such as "Apache ActiveMQ 6.1.0 (mq-a, ID:...) started" names; or
 * WHOLE_PAIR. */
size_t broker_named_in(const Snapshot *snapshot, const char *text);

#endif
