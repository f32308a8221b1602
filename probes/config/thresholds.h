/* Where a pair's checks draw their lines. Each is the pair key of the same name. */
#ifndef AMQTOP_CONFIG_THRESHOLDS_H
#define AMQTOP_CONFIG_THRESHOLDS_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

typedef struct {
    Millis stall_after;      /* a recovery that reads and computes nothing for this long */
    Millis trend_window;     /* the shortest span that a trend is judged over */
    Millis orphan_after;     /* a durable subscription offline */
    Millis unacked_after;    /* one that is online, with messages, and acknowledges none */
    Millis lag_over;         /* a queue's backlog, in time at its consumers' pace */
    Millis full_within;      /* a store or disk, at its present growth */
    Millis rebuild_over;     /* the expected time of an index rebuild */
    Millis slow_store_over;  /* one store operation */
    Millis skew_over;        /* between the hosts' clocks */
    Millis stop_within;      /* the least time that a stop should be given before SIGKILL */
    Millis failover_every;   /* the longest that a takeover should go untried */
    Millis incidents_within; /* how far back an incident still counts */
    Number crashes_over;     /* within that time */
    Number backlog_over;     /* messages that make a queue's backlog worth a word */
    Number pinned_files;     /* journal files, with little pending in them */
    Number index_note, index_warning;   /* bytes */
    Number disk_warning, disk_critical; /* percent free */
    Number gc_over;                     /* percent of the time */
    Number journal_rate; /* bytes a second that a scan of the journals may read; 0 for no limit */
} Thresholds;

extern const Thresholds DEFAULT_THRESHOLDS;

/* A finding that the operators know of. */
typedef struct {
    const char *id;
    const char *subject; /* NULL for every subject */
    WallTime until;      /* the first instant at which it is no longer muted */
    const char *reason;
    const char *place; /* FILE:LINE */
} Mute;

typedef ARRAY(Mute) Mutes;

#endif
