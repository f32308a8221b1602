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
    const char *id, *subject;
    Severity severity;
} OpenFinding;

/* The findings that were raised and are not known to have ended. */
typedef struct {
    WallTime at;
    ARRAY(OpenFinding) findings; /* sorted by id, then subject */
} OpenFindings;

typedef struct {
    Events events;
    OpenFindings open;
} FindingChanges;

/* `open` comes from the previous result, or is NULL. A finding is closed only if its check ran in
 * full. The result borrows from both, and from the arena. */
FindingChanges finding_changes(Arena *arena, const Review *review, const OpenFindings *open);

/* Whether both reviews have the same findings with the same severities, and ran the same checks. */
bool same_findings(const Review *a, const Review *b);

#endif
