/* Judges a split-brain: which rival should survive, and how it came about. */
#ifndef AMQTOP_CHECKS_DISPUTE_H
#define AMQTOP_CHECKS_DISPUTE_H

#include "probes/checks/rivals.h"

typedef struct {
    const Rival *rival;
    const char *reason; /* in the arena */
} Favourite;

/* One that can still write and read the store, and then the one that opened it first. There must
 * be two rivals or more, as below. */
Favourite dispute_favourite(Arena *arena, Rivals rivals);

/* The one to stop for `survivor`: the least favoured of the others. */
const Rival *dispute_loser(Rivals rivals, const Rival *survivor);

/* Whether `rival` is not the lock's latest taker, whatever /proc/locks says. */
Seen dispute_is_lockless(const Rival *rival, const Rival *other);

/* A constant. */
typedef struct {
    const char *word; /* stored, so it never changes */
    const char *story, *mend;
} SplitCause;

const SplitCause *dispute_cause(const Snapshot *snapshot, const Rival *a, const Rival *b);
const SplitCause *dispute_cause_named(const char *word); /* "unknown" for any other word */

/* Milliseconds; 0 if it is off, or UNKNOWN. */
Millis rival_keep_alive(const Rival *rival);

#endif
