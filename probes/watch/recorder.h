/* The thread that keeps a watch's timeline, review and history, so that no screen waits for them.
 */
#ifndef AMQTOP_WATCH_RECORDER_H
#define AMQTOP_WATCH_RECORDER_H

#include "probes/model/snapshot.h"
#include "probes/watch/worker.h"

typedef struct Recorder Recorder;

/* Borrows the pointers; there are links for each broker. */
Recorder *recorder_start(ObservationStore *board, const BrokerLinks *links, const Wakeup *stop,
                         bool once, bool reviewing);

/* After `stop` has been rung. */
void recorder_join(Recorder *recorder);

/* Copies `event` for the history. Thread-safe. */
void recorder_note(Recorder *recorder, Event event);

/* As watch_snapshot(). Thread-safe. */
const Snapshot *recorder_snapshot(Recorder *recorder);

#endif
