/* A snapshot or a review as compressed bytes that every later release can read. */
#ifndef AMQTOP_HISTORY_SNAPSHOT_CODEC_H
#define AMQTOP_HISTORY_SNAPSHOT_CODEC_H

#include "probes/base/bytes.h"
#include "probes/history/schema.h"
#include "probes/model/snapshot.h"

/* The bytes belong to the arena. `filter` may be NULL. */
ByteSpan snapshot_encode(Arena *arena, const Snapshot *snapshot, const TextFilter *filter);
ByteSpan review_encode(Arena *arena, const Review *review);

/* New shared values; NULL if the bytes are damaged, too large or of a later version. The snapshot's
 * timeline has no events. Without `details` it has only what trends need. */
Snapshot *snapshot_decode(ByteSpan bytes, bool details);
Review *review_decode(ByteSpan bytes);

/* The same for a record in which all is unknown. */
Snapshot *snapshot_blank(void);

#endif
