/* What `amqtop watch` has reported about one pair, and what it has yet to deliver. The file
 * notices.json keeps both across restarts; the timers and the damping start again. */
#ifndef AMQTOP_NOTIFY_NOTIFY_STATE_H
#define AMQTOP_NOTIFY_NOTIFY_STATE_H

#include "probes/notify/finding_notices.h"
#include "probes/notify/outbox.h"
#include "probes/notify/receiver.h"

typedef struct {
    VerdictTracker verdicts;
    FindingTracker findings;
    /* Each event has its own outbox, so that no backlog of findings delays a verdict. */
    Outbox outboxes[RECEIVERS][NOTICE_EVENTS];
    bool unsaved; /* whoever changes an outbox sets this, and whoever saves the state resets it */
} NotifyState;

NotifyState notify_state_new(void);
void notify_state_free(NotifyState *state);

/* Gives the notices that are due, in `arena`, and counts them as reported. Call it for each
 * snapshot, and at least every second. */
Notices notify_state_update(NotifyState *state, const Snapshot *snapshot, Arena *arena);

char *notify_state_text(Arena *arena, const NotifyState *state, const PairConfig *pair);

/* Fills a new state. On failure, the error's text continues a sentence about the file. */
bool notify_state_parse(NotifyState *state, const PairConfig *pair, const char *text, Error *error);

#endif
