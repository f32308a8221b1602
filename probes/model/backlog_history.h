/* The figures of one queue, topic or durable subscription over time. */
#ifndef AMQTOP_MODEL_BACKLOG_HISTORY_H
#define AMQTOP_MODEL_BACKLOG_HISTORY_H

#include "probes/base/error.h"
#include "probes/model/snapshot.h"

typedef struct {
    const char *name;         /* of a destination, or a subscription's client id */
    const char *subscription; /* the subscription's name; NULL for a destination */
    DestinationKind kind;
    size_t broker; /* whose figures to use in a split-brain */
} BacklogName;

typedef struct {
    WallTime at;       /* when the broker was read */
    Number broker_run; /* the same for two points only if their counters can be compared */
    Number waiting, enqueued, dequeued, consumers;
} BacklogPoint;

typedef ARRAY(BacklogPoint) BacklogPoints;

/* A shared value. */
typedef struct {
    BacklogPoints points;  /* oldest first */
    WallTime read_back_to; /* older records have not been read yet; 0 once all have been */
    Error error;
} BacklogHistory;

/* Returns false if the snapshot has no figures of that name. */
bool backlog_point(const Snapshot *snapshot, BacklogName name, BacklogPoint *point);

#endif
