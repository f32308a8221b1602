/* Random access to files. The most recently used blocks stay in memory, to save round trips. */
#ifndef AMQTOP_KAHADB_SOURCE_BLOCK_CACHE_H
#define AMQTOP_KAHADB_SOURCE_BLOCK_CACHE_H

#include "probes/base/bytes.h"
#include "probes/kahadb/source/source.h"

enum { CACHED_BLOCKS = 12 };

typedef struct {
    const char *path; /* borrowed, and compared by address; NULL if the slot is free */
    Number offset;
    Number used_at;
    Buf bytes;
} CachedBlock;

/* The caller sets `source` and `block_bytes`, and may set `max_blocks`. It zeroes the rest. */
typedef struct {
    KahaSource *source;
    size_t block_bytes;
    size_t max_blocks; /* 0 for CACHED_BLOCKS, which is also the most */
    CachedBlock blocks[CACHED_BLOCKS];
    Number uses;
    Buf joined;
} BlockCache;

/* `*bytes` is valid until the next call. It is shorter than `length` at the end of the file. */
bool block_cache_read(BlockCache *cache, const char *path, Number offset, size_t length,
                      ByteSpan *bytes, Error *error);
void block_cache_free(BlockCache *cache);

#endif
