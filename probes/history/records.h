/* The tables of records and of reviews. */
#ifndef AMQTOP_HISTORY_RECORDS_H
#define AMQTOP_HISTORY_RECORDS_H

#include "probes/history/database.h"

enum { RECORDS_BUDGET = 100 << 20 };

/* True if no record lies in the snapshot's `interval` of the clock, or the roles or the verdict are
 * not those of the record before it. */
bool records_want(Database *db, const Snapshot *snapshot, Millis interval);

/* `body` is the snapshot's record. */
void records_add(Database *db, const Snapshot *snapshot, Bytes body);

/* Deletes what age has made spare, and then more until the rest fit in `budget` bytes. */
void records_thin(Database *db, WallTime now, Number budget);

/* As record_to_snapshot(); also NULL if there is no such record. */
Snapshot *records_load(Database *db, Number id, bool details);

typedef enum {
    KEPT_LOOK,   /* the latest of any run */
    KEPT_REVIEW, /* the latest of `amqtop review` */
    KEPT_OPEN,   /* only its findings: those that have come, and have not been seen to go */
    KEPT_REVIEWS,
} KeptReview;

void reviews_put(Database *db, KeptReview which, const Review *review);

/* A shared value for the caller, or NULL: `held` again, if that is still the one. */
const Review *reviews_read(Database *db, KeptReview which, const Review *held);

#endif
