/* Judges a split-brain: which rival should survive, and how it came about. */
#ifndef AMQTOP_CHECKS_ROLES_SPLIT_BRAIN_H
#define AMQTOP_CHECKS_ROLES_SPLIT_BRAIN_H

#include "probes/checks/roles/store_writers.h"

typedef struct {
    const StoreWriter *writer;
    const char *reason; /* in the arena */
} SurvivorChoice;

/* The one of the two to which the file server has granted the store's present `lock`. NULL if that
 * is neither or is not known, and if no file server is involved. */
const StoreWriter *split_brain_lock_owner(const StoreWriter *a, const StoreWriter *b);

/* In a split-brain each host may list the lock as its own. This corrects the snapshot, which has
 * its catalog and timeline, to say who has it on the file server. A second call changes nothing. */
void split_brain_resolve_lock(const PairConfig *pair, Snapshot *snapshot,
                              const Observations observed[PAIR_SIZE]);

/* One that can still write and read the store; then the lock's owner on the file server, unless
 * only the other has clients; then the one that opened the store first. There must be two rivals or
 * more, as below. */
SurvivorChoice split_brain_choose_survivor(Arena *arena, StoreWriters writers);

/* The one to stop for `survivor`: the least favoured of the others. */
const StoreWriter *split_brain_choose_loser(StoreWriters writers, const StoreWriter *survivor);

/* Whether `writer` holds no lock that keeps a new broker out, whatever /proc/locks says. */
Tristate split_brain_is_lockless(const StoreWriter *writer, const StoreWriter *other);

/* A constant. */
typedef struct {
    const char *word; /* stored, so it never changes */
    const char *description, *fix;
} SplitBrainCause;

const SplitBrainCause *split_brain_cause(const Snapshot *snapshot, const StoreWriter *a,
                                         const StoreWriter *b);
const SplitBrainCause *split_brain_cause_named(const char *word); /* "unknown" for any other word */

/* Milliseconds; 0 if it is off, or UNKNOWN. */
Millis store_writer_keep_alive(const StoreWriter *writer);

#endif
