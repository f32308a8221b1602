/* probes/history saves what amqtop has observed about a pair, and reads it back.
 *
 * The history is an SQLite file (database.h) that any number of amqtops read and write at once. It
 * has events (events.h), and "records", which are compressed snapshots (records.h,
 * snapshot_codec.h). A record is saved every minute and at each change of state, and old records
 * are thinned out (retention.h). The checks get their trends from a RecentHistory (load_recent.h).
 * `amqtop replay` steps through the records (replay_cursor.h). A bundle is a small history with
 * secrets masked (bundle.h).
 *
 * This header is the interface for the recorder thread. None of its functions fails: while the file
 * is unusable, the history is kept in memory (db_fallback.h), and the RecentHistory says why. Only
 * one thread at a time may use a History. */
#ifndef AMQTOP_HISTORY_HISTORY_H
#define AMQTOP_HISTORY_HISTORY_H

#include "probes/model/recent_history.h"

typedef struct History History;

/* Borrows `pair`. The history reads no clock: it uses only `now` and the times of the snapshots. */
History *history_open(const PairConfig *pair, WallTime now);
void history_close(History *history);

/* The result is borrowed until the next call on the history. */
const RecentHistory *history_recent(History *history, WallTime now);

/* Why the history is not being saved, or NULL. It is borrowed too, and costs no query. */
const char *history_problem(const History *history);

/* For each poll, call these in this order, as the snapshot gains its timeline and then its review.
 * Each is cheap if it has nothing to save. `reviewing` is true for `amqtop review`, whose next run
 * is compared with this review. */
void history_save_roles(History *history, const Snapshot *snapshot);
void history_save_timeline(History *history, const Snapshot *snapshot);
void history_save_review(History *history, const Snapshot *snapshot, bool reviewing);

/* Saves events that no poll would find, such as the start of an action. There must be at least
 * one. */
void history_save_events(History *history, Events events);

/* The last call for a poll. It retains the snapshot, which must be complete. */
void history_save_snapshot(History *history, const Snapshot *snapshot);

#endif
