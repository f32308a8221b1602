/* Decides whether the messages that an action sent to a destination have arrived. The evidence
 * comes from sources that are independent of the sending: the broker's counters, the journal and a
 * browse. This module does no I/O. */
#ifndef AMQTOP_ACTIONS_MESSAGES_SEND_VERDICT_H
#define AMQTOP_ACTIONS_MESSAGES_SEND_VERDICT_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

/* A count is UNKNOWN, and a fact TRI_UNKNOWN, if its source could not be read. */
typedef struct {
    Number sent, persistent; /* all messages sent, and the persistent ones among them */
    WallTime sent_expiry;    /* the earliest expiry among them, or 0 if none has one */

    /* How much the broker's counters have risen. Other clients add to all of them. */
    Number enqueued, dequeued, expired, depth;
    Number depth_before;
    bool subscription; /* the messages are for one durable subscription */
    Number backlog;    /* how many more messages that subscription has had, delivered or not */

    /* The messages found by id in the journal records that were written since. */
    Number stored;
    Number unmatched;     /* those that the subscription's selector rejected */
    bool journal_partial; /* some of those records may not have been read */

    /* Whether a browse found the first message intact. NO if it is changed or certainly missing. */
    Tristate browsed;
    WallTime stored_expiry; /* the earliest expiry in the journal or the browse, or 0 */

    /* Signs that the broker removes messages from its store; see send_memory.h. */
    Number duplicates;  /* the rise of DuplicateFromStoreCount */
    bool cache_overrun; /* the cache went off after a message without the flag */
} SendEvidence;

typedef struct {
    Tristate arrived;     /* TRI_UNKNOWN if no source disagrees, but none proves the arrival */
    const char *problem;  /* unless `arrived` is YES, a clause that says why not */
    Strings confirmed_by; /* the sources that agree: "counters", "backlog", "journal", "browse" */
} SendVerdict;

SendVerdict send_verdict(Arena *arena, const SendEvidence *evidence, WallTime now);

/* A clause on why the messages may not survive a restart, or NULL. */
const char *send_store_problem(Arena *arena, const SendEvidence *evidence);

/* Whether the broker has given the messages an earlier expiry than they were sent with. */
bool send_expiry_shortened(const SendEvidence *evidence);

#endif
