/* The tables of records and of reviews. */
#ifndef AMQTOP_HISTORY_RECORDS_H
#define AMQTOP_HISTORY_RECORDS_H

#include "probes/history/database.h"

enum { RECORDS_BUDGET = 100 << 20 };

/* True if no record lies in the snapshot's `interval` of the clock, or the roles or the verdict are
 * not those of the record before it. */
bool records_need(Database *db, const Snapshot *snapshot, Millis interval);

/* `body` is the snapshot's record. */
void records_add(Database *db, const Snapshot *snapshot, ByteSpan body);

/* Deletes what age has made spare, and then more until the rest fit in `budget` bytes. */
void records_apply_retention(Database *db, WallTime now, Number budget);

/* As snapshot_decode(); also NULL if there is no such record. */
Snapshot *records_load(Database *db, Number id, bool details);

typedef enum {
    STORED_LAST_POLL,     /* the latest of any run */
    STORED_LAST_REVIEW,   /* the latest of `amqtop review` */
    STORED_OPEN_FINDINGS, /* only its findings: those that have come, and have not been seen to go
                           */
    STORED_REVIEWS,
} StoredReview;

void reviews_put(Database *db, StoredReview which, const Review *review);

/* A shared value for the caller, or NULL: `previous` again, if that is still the one. */
const Review *reviews_read(Database *db, StoredReview which, const Review *previous);

#endif
