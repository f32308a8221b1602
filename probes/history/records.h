/* The tables `records` and `reviews`. A record is an encoded snapshot, with a few columns to search
 * by. */
#ifndef AMQTOP_HISTORY_RECORDS_H
#define AMQTOP_HISTORY_RECORDS_H

#include "probes/history/changes.h"
#include "probes/history/database.h"

enum { RECORDS_BUDGET = 100 << 20 };

/* Whether the snapshot should be saved. It should if its `interval` of the clock has no record yet,
 * or if the roles, the verdict or the markers differ from the previous record. */
bool records_need(Database *db, const Snapshot *snapshot, Millis interval);

/* `body` is the encoded snapshot. */
void records_add(Database *db, const Snapshot *snapshot, ByteSpan body);

/* Deletes the records that retention.h selects, until the rest fit in `budget` bytes. */
void records_apply_retention(Database *db, WallTime now, Number budget);

/* Like snapshot_decode(). It also returns NULL if there is no such record. */
Snapshot *records_load(Database *db, Number id, RecordScope scope);

typedef enum {
    STORED_LAST_POLL,   /* the idle subscriptions, from the latest poll of any command */
    STORED_LAST_REVIEW, /* the latest review by `amqtop review` */
    STORED_REVIEWS,
} StoredReview;

void reviews_put(Database *db, StoredReview which, const Review *review);

/* Returns a shared value that the caller releases, or NULL. If `previous` is still the stored
 * review, it is returned without decoding. */
const Review *reviews_read(Database *db, StoredReview which, const Review *previous);

/* The same for the open findings. */
void open_findings_put(Database *db, const OpenFindings *open);
const OpenFindings *open_findings_read(Database *db, const OpenFindings *previous);

#endif
