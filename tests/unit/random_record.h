/* Snapshots in which every stored field has a random value. */
#ifndef AMQTOP_TESTS_RANDOM_RECORD_H
#define AMQTOP_TESTS_RANDOM_RECORD_H

#include "probes/history/snapshot_codec.h"
#include "tests/unit/unit.h"

/* A shared value. Each list has `min_items` items, or up to two more. */
Snapshot *random_snapshot(Random *random, size_t min_items);

/* These decompress a record and compress a text. The results are in the arena. */
char *record_text(Arena *arena, ByteSpan record);
ByteSpan record_from_text(Arena *arena, const char *text);

#endif
