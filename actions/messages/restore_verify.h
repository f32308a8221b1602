/* Whether what `restore` sent has arrived, by witnesses that know nothing of its plan. */
#ifndef AMQTOP_ACTIONS_RESTORE_VERIFY_H
#define AMQTOP_ACTIONS_RESTORE_VERIFY_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

/* What was sent to one destination, and what each witness saw of it. A count is UNKNOWN, and a fact
 * UNSEEN, where that witness could not be asked. */
typedef struct {
    Number sent, persistent;
    WallTime sent_expiry; /* the earliest of those sent; 0 if none has any */

    /* By how much the broker's figures have risen. Other clients add to all of them. */
    Number enqueued, dequeued, expired, depth;
    Number depth_before;
    bool subscription; /* they are for the file's durable subscription */
    Number backlog;    /* how many more that has had, delivered or not */

    /* Those that were found by their ids among the records written since. */
    Number stored, unmatched; /* the second are those that the subscription's selector rejected */
    bool journal_partial;     /* some of those records may not have been read */

    Tristate browsed; /* the first that was sent: found whole; or changed, or missing for certain */
    WallTime stored_expiry; /* the earliest that the journal or the browse showed; or 0 */
} RestoreEvidence;

typedef struct {
    Tristate arrived;      /* UNSEEN: no witness disagrees, and none proves it */
    const char *objection; /* unless YES, a clause that says why not */
    Strings witnesses;     /* that agree: "counters", "backlog", "journal", "browse" */
} RestoreVerdict;

RestoreVerdict restore_verdict(Arena *arena, const RestoreEvidence *evidence, WallTime now);

/* Whether the broker has made them expire sooner than they were sent to. */
bool restore_expiry_shortened(const RestoreEvidence *evidence);

#endif
