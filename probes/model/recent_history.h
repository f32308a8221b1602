/* The part of the history that the checks need. A shared value. */
#ifndef AMQTOP_MODEL_RECENT_HISTORY_H
#define AMQTOP_MODEL_RECENT_HISTORY_H

#include "probes/model/snapshot.h"

/* A start of a broker that replayed the journal to its end. */
typedef struct {
    WallTime at;
    Millis took;
    Number records;
    Number bytes; /* the size of the journals at about that time; or UNKNOWN */
} PastRecovery;

typedef struct {
    /* For trends: a few snapshots with a catalog, spread over the last week, oldest first. They
     * include the newest that is at least `trend_window` old, if there is one. Only their `wall_at`
     * can be compared with the present. Only the newest with a broker's counters that is that old
     * has its destinations; the inventories of the others have a caveat. */
    ARRAY(const Snapshot *) earlier;

    Events events;                  /* from every source, by this machine's clock, oldest first */
    ARRAY(PastRecovery) recoveries; /* oldest first */
    WallTime covered_since;         /* the time of the oldest saved snapshot; or UNKNOWN */

    const Review *last_poll; /* the idle subscriptions at the latest poll of any command; or NULL */
    const Review *last_review; /* the latest review by `amqtop review`, or NULL */
    const char *problem;       /* why the history is not being saved, and the fix; or NULL */

    /* The backups beside the history, which the recorder adds; NULL if they were not measured. */
    const struct BackupList *backups;
} RecentHistory;

#endif
