/* Makes events from the differences between a snapshot and the stored state of its pair. The
 * comparison is with what is stored, so two amqtops that observe one change produce one event.
 * These functions do no I/O. */
#ifndef AMQTOP_HISTORY_CHANGES_H
#define AMQTOP_HISTORY_CHANGES_H

#include "probes/model/snapshot.h"

/* Returns the changes of role and verdict, in the arena. `before` is this process's previous
 * snapshot, or NULL. A state that `before` already had is not a change; otherwise two amqtops that
 * disagree about a pair would contradict each other for ever. */
Events role_change_events(Arena *arena, const Snapshot *snapshot, const Snapshot *before,
                          Events stored);

bool same_pair_state(const Snapshot *a, const Snapshot *b);

typedef struct {
    Events events;
    Review open; /* the open findings, sorted; only their ids, subjects and severities */
} FindingChanges;

/* `open` comes from the previous result, or is NULL. A finding is closed only if its check ran in
 * full. The result borrows from both reviews and from the arena. */
FindingChanges finding_changes(Arena *arena, const Review *review, const Review *open);

/* Whether both reviews have the same findings with the same severities, and ran the same checks. */
bool same_findings(const Review *a, const Review *b);

#endif
