/* The thread that keeps a watch's timeline, review and history, so that no screen waits for them.
 */
#ifndef AMQTOP_WATCH_SCRIBE_H
#define AMQTOP_WATCH_SCRIBE_H

#include "probes/watch/board.h"
#include "probes/watch/watch.h"
#include "probes/watch/worker.h"

typedef struct Scribe Scribe;

/* Borrows the pointers; there are links for each broker. */
Scribe *scribe_start(Board *board, const Links *links, const Wakeup *stop, WatchOptions options);

/* After `stop` has been rung. */
void scribe_join(Scribe *scribe);

/* Copies `event` for the history. Thread-safe. */
void scribe_note(Scribe *scribe, Event event);

/* As watch_snapshot(). Thread-safe. */
const Snapshot *scribe_snapshot(Scribe *scribe);

#endif
