/* Encodes a snapshot or a review as compressed text (schema.h) that every later release can
 * read. */
#ifndef AMQTOP_HISTORY_SNAPSHOT_CODEC_H
#define AMQTOP_HISTORY_SNAPSHOT_CODEC_H

#include "probes/base/bytes.h"
#include "probes/history/schema.h"
#include "probes/model/snapshot.h"

/* The bytes belong to the arena. `filter` may be NULL. */
ByteSpan snapshot_encode(Arena *arena, const Snapshot *snapshot, const TextFilter *filter);
ByteSpan record_encode(Arena *arena, const Schema *schema, const void *value);

/* These return a new shared value, or NULL if the bytes are damaged, too large or of a later
 * version. The snapshot's timeline has no events. */
Snapshot *snapshot_decode(ByteSpan bytes, RecordScope scope);
void *record_decode(ByteSpan bytes, const Schema *schema);

/* Returns a new shared snapshot in which everything is unknown. */
Snapshot *snapshot_blank(void);

#endif
