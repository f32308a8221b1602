/* What the history holds that bears on the present. A shared value. */
#ifndef AMQTOP_MODEL_RECENT_HISTORY_H
#define AMQTOP_MODEL_RECENT_HISTORY_H

#include "probes/model/snapshot.h"

/* An opening of the store that replayed the journal to its end. */
typedef struct {
    WallTime at;
    Millis took;
    Number records;
    Number bytes; /* in the journals at about that time; or UNKNOWN */
} PastRecovery;

typedef struct {
    /* For trends: a few records with a catalog, oldest first, spread over the last week. One is the
     * youngest that is at least `trend_window` old, if any is. Dated by `wall_at`. */
    ARRAY(const Snapshot *) earlier;

    Events events;                  /* of every source, by this machine's clock, oldest first */
    ARRAY(PastRecovery) recoveries; /* oldest first */
    WallTime covered_since;         /* the oldest record; or UNKNOWN */

    const Review *last_poll;   /* the latest of any run, or NULL */
    const Review *last_review; /* the latest of `amqtop review`, or NULL */
    const char *problem;       /* why history is not being kept, and the mend; or NULL */
} RecentHistory;

#endif
