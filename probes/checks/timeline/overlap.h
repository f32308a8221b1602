/* What the timeline shows of two brokers having written to the store at once. A split-brain often
 * ends before anybody looks, since a broker stops when it reads a record that the other overwrote.
 * The roles then show nothing, and the store is contested all the same. */
#ifndef AMQTOP_CHECKS_TIMELINE_OVERLAP_H
#define AMQTOP_CHECKS_TIMELINE_OVERLAP_H

#include "probes/model/snapshot.h"

/* Over the pair's `incidents_within`, and since the store was last repaired. Times are by this
 * machine's clock. */
typedef struct {
    WallTime from;  /* when both were first active; UNKNOWN if the timeline does not show that */
    WallTime until; /* the last sign that both were active; UNKNOWN also while they are */
    bool end_is_logged; /* a broker began to stop at `until`; a killed one logs nothing */
    Millis gaps;        /* in between, when only one was active, as while the other restarted */
    const Event *overwritten; /* the latest report of overlapping writes in the journals, or NULL */
} Overlap;

Overlap overlap_find(const PairConfig *pair, const Snapshot *snapshot);

/* Makes a snapshot that has its timeline contested if that shows an overlap, and adds the evidence
 * to its reason. It may be called again. */
void overlap_set_contested(const PairConfig *pair, Snapshot *snapshot);

/* A killed broker's log cannot show whether it outlived the other's start, so only the journals
 * can. This gives the time from which they should be checked, or UNKNOWN if there is no need.
 * `lock_taken_at` is the time in the lock file, or UNKNOWN. */
WallTime overlap_unchecked_since(const PairConfig *pair, const Snapshot *snapshot,
                                 WallTime lock_taken_at);

#endif
