/* A pair's history, which any number of runs read and write at once. Nothing here fails: while the
 * file cannot be used, it is kept in memory and the Past says why. One thread at a time. */
#ifndef AMQTOP_HISTORY_HISTORY_H
#define AMQTOP_HISTORY_HISTORY_H

#include "probes/model/recent_history.h"

typedef struct History History;

/* Borrows `pair`. `now` and the snapshots' dates are its only clock. */
History *history_open(const PairConfig *pair, WallTime now);
void history_close(History *history);

/* Borrowed until the next call on the history. */
const RecentHistory *history_recent(History *history, WallTime now);

/* The steps of one look, in this order, as the snapshot gains its timeline and then its review.
 * Each is cheap if it has nothing to store. With `reviewing`, the review becomes the last review.
 */
void history_save_roles(History *history, const Snapshot *snapshot);
void history_save_timeline(History *history, const Snapshot *snapshot);
void history_save_review(History *history, const Snapshot *snapshot, bool reviewing);

/* Those that no look would find: what an action did. There is at least one. */
void history_save_events(History *history, Events events);

/* It keeps the snapshot, which must be complete. */
void history_save_snapshot(History *history, const Snapshot *snapshot);

#endif
