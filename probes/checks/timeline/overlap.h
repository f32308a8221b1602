/* Decides from the timeline whether two brokers have written to the store at the same time. A
 * split-brain often ends before anybody notices, because a broker stops when it reads a record that
 * the other has overwritten. The roles then look normal, but the store is still contested. */
#ifndef AMQTOP_CHECKS_TIMELINE_OVERLAP_H
#define AMQTOP_CHECKS_TIMELINE_OVERLAP_H

#include "probes/model/snapshot.h"

/* Covers the pair's `incidents_within`, and only the time since the store was last repaired. Times
 * are by this machine's clock. */
typedef struct {
    WallTime from;      /* when both became active; UNKNOWN if the timeline has no overlap */
    WallTime until;     /* the last sign that both were active; UNKNOWN while they still are */
    bool end_is_logged; /* a broker began to stop at `until`; a killed one logs nothing */
    Millis gaps;        /* the total time in between with only one active broker */
    const Event *overwritten; /* the latest report of overlapping journal writes, or NULL */
} Overlap;

Overlap overlap_find(const PairConfig *pair, const Snapshot *snapshot);

/* If the snapshot's timeline shows an overlap, sets `contested` and adds the evidence to the
 * reason. A second call changes nothing. */
void overlap_set_contested(const PairConfig *pair, Snapshot *snapshot);

/* The log of a killed broker cannot show whether the broker outlived its peer's start. Only the
 * journals can. Returns the time from which the journals should be checked, or UNKNOWN if no check
 * is needed. `lock_taken_at` is the time in the lock file, or UNKNOWN. */
WallTime overlap_unchecked_since(const PairConfig *pair, const Snapshot *snapshot,
                                 WallTime lock_taken_at);

#endif
