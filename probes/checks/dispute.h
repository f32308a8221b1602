/* Judges a split-brain: which rival should survive, and how it came about. */
#ifndef AMQTOP_CHECKS_DISPUTE_H
#define AMQTOP_CHECKS_DISPUTE_H

#include "probes/checks/rivals.h"

typedef struct {
    const Rival *rival;
    const char *reason; /* in the arena */
} Favourite;

/* The one of the two to which the file server has granted the store's present `lock`. NULL if that
 * is neither or is not known, and if no file server is involved. */
const Rival *dispute_lock_owner(const Rival *a, const Rival *b);

/* In a split-brain each host may list the lock as its own. This corrects the snapshot, which has
 * its catalog and timeline, to say who has it on the file server. A second call changes nothing. */
void dispute_judge_lock(const PairConfig *pair, Snapshot *snapshot,
                        const Observations seen[PAIR_SIZE]);

/* One that can still write and read the store; then the lock's owner on the file server, unless
 * only the other has clients; then the one that opened the store first. There must be two rivals or
 * more, as below. */
Favourite dispute_favourite(Arena *arena, Rivals rivals);

/* The one to stop for `survivor`: the least favoured of the others. */
const Rival *dispute_loser(Rivals rivals, const Rival *survivor);

/* Whether `rival` holds no lock that keeps a new broker out, whatever /proc/locks says. */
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
