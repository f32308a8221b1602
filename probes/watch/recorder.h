/* The thread that builds a watch's timeline, runs its review and saves its history, so that no
 * screen waits for that work. */
#ifndef AMQTOP_WATCH_RECORDER_H
#define AMQTOP_WATCH_RECORDER_H

#include "probes/model/snapshot.h"
#include "probes/watch/worker.h"

typedef struct Recorder Recorder;

/* Borrows the pointers. `links` has an entry for each broker. The flags are as in WatchOptions. */
Recorder *recorder_start(ObservationStore *observations, const BrokerLinks *links,
                         const Wakeup *stop, bool once, bool reviewing);

/* Joins and frees the recorder. `stop` must have been signalled. */
void recorder_join(Recorder *recorder);

/* Copies `event` into the timeline and the history. Thread-safe. */
void recorder_add_event(Recorder *recorder, Event event);

/* Implements watch_snapshot(). Thread-safe. Without `needs_review` the review may be left out, so
 * that a long job does not keep outdated findings in memory. */
const Snapshot *recorder_snapshot(Recorder *recorder, bool needs_review);

#endif
