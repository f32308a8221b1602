/* The thresholds of a pair's checks. Each member is the config key of the same name, and keys.c
 * describes it. */
#ifndef AMQTOP_CONFIG_THRESHOLDS_H
#define AMQTOP_CONFIG_THRESHOLDS_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

typedef struct {
    Millis stall_after;
    Millis trend_window;
    Millis orphan_after;
    Millis unacked_after;
    Millis stuck_after;
    Millis lag_over;
    Millis full_within;
    Millis rebuild_over;
    Millis slow_store_over;
    Millis skew_over;
    Millis stop_within;
    Millis failover_every;
    Millis incidents_within;
    Number crashes_over;
    Number backlog_over; /* messages */
    Number pinned_files;
    Number index_note, index_warning;   /* bytes */
    Number disk_warning, disk_critical; /* percent free */
    Number backups_over;                /* percent of the backups and the free space */
    Number gc_over;                     /* percent of the time */
    Number journal_rate;                /* bytes per second; 0 for no limit */
} Thresholds;

extern const Thresholds DEFAULT_THRESHOLDS;

/* A finding that the operators have silenced until a date. */
typedef struct {
    const char *id;
    const char *subject; /* NULL for every subject */
    WallTime until;      /* the first instant at which the finding is no longer muted */
    const char *reason;
    const char *place; /* FILE:LINE */
} Mute;

typedef ARRAY(Mute) Mutes;

#endif
