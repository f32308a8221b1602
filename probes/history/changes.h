/* Turns what differs from the stored state of a pair into events. Pure. Since the stored state is
 * the measure, two runs that see one change make one event of it. */
#ifndef AMQTOP_HISTORY_CHANGES_H
#define AMQTOP_HISTORY_CHANGES_H

#include "probes/model/snapshot.h"

/* Changes of role and verdict, in the arena. What stands as in `before`, the run's last snapshot
 * (or NULL), is no change: two runs that see a pair differently would contradict each other for
 * ever. */
Events role_change_events(Arena *arena, const Snapshot *snapshot, const Snapshot *before,
                          Events stored);

bool same_pair_state(const Snapshot *a, const Snapshot *b);

typedef struct {
    Events events;
    Review open; /* only its findings' ids, subjects and severities; sorted */
} FindingChanges;

/* `open` is the last result's, or NULL. The result borrows from both reviews and the arena. */
FindingChanges finding_changes(Arena *arena, const Review *review, const Review *open);

/* True if they raise the same findings as gravely, and ran the same checks. */
bool same_findings(const Review *a, const Review *b);

#endif
