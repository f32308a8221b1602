/* Reads here and there in files without a round trip for each: it keeps the last few blocks. */
#ifndef AMQTOP_KAHADB_SOURCE_BLOCK_CACHE_H
#define AMQTOP_KAHADB_SOURCE_BLOCK_CACHE_H

#include "probes/base/bytes.h"
#include "probes/kahadb/source/source.h"

enum { CACHED_BLOCKS = 12 };

typedef struct {
    const char *path; /* borrowed, and compared by address; NULL if the place is free */
    Number offset;
    Number used_at;
    Buf bytes;
} CachedBlock;

/* The first two are the caller's to set; the rest starts zeroed. */
typedef struct {
    KahaSource *source;
    size_t block_bytes;
    CachedBlock blocks[CACHED_BLOCKS];
    Number uses;
    Buf joined;
} BlockCache;

/* `*bytes` lasts until the next call, and is short at the file's end. */
bool block_cache_read(BlockCache *cache, const char *path, Number offset, size_t length,
                      ByteSpan *bytes, Error *error);
void block_cache_free(BlockCache *cache);

#endif
