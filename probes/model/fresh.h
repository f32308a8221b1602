/* The console shows old figures with their age. A reader of /metrics or /status would take them for
 * current, so there they are unknown instead. */
#ifndef AMQTOP_MODEL_FRESH_H
#define AMQTOP_MODEL_FRESH_H

#include "probes/model/snapshot.h"

/* Gives a copy, which the caller releases, without the lists and the review that are overdue. The
 * roles and the verdict need no such care: they are judged from recent evidence only. */
const Snapshot *snapshot_without_stale(const Snapshot *snapshot);

#endif
