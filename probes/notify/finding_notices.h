/* Decides when a finding is reported as new, worse or gone.
 *
 * A finding is new once it has been seen over several seconds, and gone once it has been absent for
 * longer than that. Each time that it comes back soon after, it must stay away four times as long
 * before it is gone again. So a finding that flaps ends up reported as raised, and stays so. A
 * higher severity is reported like a new finding. A figure that keeps growing is reported at ever
 * longer intervals. A finding whose check could not run in full is never gone. */
#ifndef AMQTOP_NOTIFY_FINDING_NOTICES_H
#define AMQTOP_NOTIFY_FINDING_NOTICES_H

#include "probes/notify/verdict_notices.h"

/* If more findings of one kind change at the same time, they share one notice. */
enum { SEPARATE_NOTICES_LIMIT = 5 };

/* The times are on the clock of Snapshot.at, and are 0 for "never". */
typedef struct {
    /* The id and the subject. While `is_reported`, also the severity, the summary and the measure
     * that were reported. It comes first, for finding_compare(). */
    Finding finding;
    bool is_reported;

    Millis seen_at;      /* when the finding was last raised, or may have been */
    Millis above_since;  /* since when it has been more severe than reported */
    Millis not_below_at; /* when it was last as severe as reported, or may have been */
    Millis unchecked_since;
    Millis reported_at;
    Millis improved_at; /* when it was last gone, or became less severe */
    int relapses, growth_notices;
} TrackedFinding;

typedef ARRAY(TrackedFinding) TrackedFindings;

/* A zeroed tracker is empty. */
typedef struct {
    Arena *arena;             /* owns `findings`, and is replaced at each update */
    TrackedFindings findings; /* sorted by finding_compare() */
    Millis updated_at;
    bool changed; /* what is reported has changed; the owner of the tracker resets this */
} FindingTracker;

void finding_tracker_free(FindingTracker *tracker);

/* Starts an empty tracker with what an earlier run has reported. Copies the findings. */
void finding_tracker_restore(FindingTracker *tracker, Findings reported);

/* Call this after each verdict_tracker_update(), with the notice of that update in `notices`.
 * Appends the notices that are due, the most urgent first. */
void finding_tracker_update(FindingTracker *tracker, const VerdictTracker *verdicts,
                            const Snapshot *snapshot, Arena *arena, Notices *notices);

#endif
