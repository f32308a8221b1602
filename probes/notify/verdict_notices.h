/* Decides when a change of the verdict, or of the active broker, is reported.
 *
 * A split-brain is reported at once. Any other state is reported only when it has lasted for a
 * while, because a failover passes through several verdicts within seconds:
 *
 *   healthy, no-active, recovering, no-standby, healthy
 *
 * The wait is longer while the roles show that the pair is on its way to another state, so that
 * only the end of this sequence is reported. A pair that never comes to rest is reported after
 * VERDICT_WAIT_LIMIT. If a pair keeps getting worse and better again, each recovery has to last
 * longer than the one before, so that the bad state stays the last one reported. */
#ifndef AMQTOP_NOTIFY_VERDICT_NOTICES_H
#define AMQTOP_NOTIFY_VERDICT_NOTICES_H

#include "probes/notify/notice.h"

enum { VERDICT_WAIT_LIMIT = MINUTE };

/* The times are on the clock of Snapshot.at, and are 0 for "never". */
typedef struct {
    VerdictState reported;
    bool has_reported; /* if not, `reported` is "healthy", which needs no notice */

    Millis updated_at;
    VerdictState current;
    Millis current_since;
    Millis differs_since;    /* from `reported`, ignoring short returns to it */
    Millis improved_at;      /* when the last notice was sent, if it reported an improvement */
    int relapses;            /* how many improvements in a row did not last */
    Millis clients_moved_at; /* when a takeover or a restart was last reported */
} VerdictTracker;

VerdictTracker verdict_tracker_new(void);

/* Call this for each snapshot, and at least every second. True if `notice` is due. */
bool verdict_tracker_update(VerdictTracker *tracker, const Snapshot *snapshot, Notice *notice);

/* Whether the findings are only symptoms for now, of a split-brain or of a change that is yet to be
 * reported. */
bool verdict_tracker_is_busy(const VerdictTracker *tracker, const Snapshot *snapshot);

/* Whether the finding says no more than a notice of the verdict. */
bool verdict_covers(const VerdictTracker *tracker, const Finding *finding);

bool verdict_state_equal(VerdictState a, VerdictState b);

#endif
