/* A snapshot or a review as compressed bytes that every later release can read. */
#ifndef AMQTOP_HISTORY_RECORD_H
#define AMQTOP_HISTORY_RECORD_H

#include "probes/history/schema.h"
#include "probes/model/snapshot.h"

typedef struct {
    const void *data;
    size_t length;
} Bytes;

/* The bytes belong to the arena. `filter` may be NULL. */
Bytes record_of_snapshot(Arena *arena, const Snapshot *snapshot, const TextFilter *filter);
Bytes record_of_review(Arena *arena, const Review *review);

/* New shared values; NULL if the bytes are damaged, too large or of a later version. The snapshot's
 * timeline has no events. Without `details` it has only what trends need. */
Snapshot *record_to_snapshot(Bytes bytes, bool details);
Review *record_to_review(Bytes bytes);

/* The same for a record in which all is unknown. */
Snapshot *record_blank(void);

#endif
