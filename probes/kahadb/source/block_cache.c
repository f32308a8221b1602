#include "probes/kahadb/source/block_cache.h"

static const CachedBlock *block_at(BlockCache *cache, const char *path, Number offset, Error *error)
{
    CachedBlock *oldest = cache->blocks;
    size_t count = cache->max_blocks ? cache->max_blocks : CACHED_BLOCKS;
    for (CachedBlock *block = cache->blocks; block < cache->blocks + count; block++) {
        if (block->path == path && block->offset == offset) {
            block->used_at = ++cache->uses;
            return block;
        }
        oldest = block->used_at < oldest->used_at ? block : oldest;
    }
    buf_clear(&oldest->bytes);
    bool read = kaha_read(cache->source, path, offset, cache->block_bytes, &oldest->bytes, error);
    *oldest = (CachedBlock){read ? path : NULL, offset, ++cache->uses, oldest->bytes};
    return read ? oldest : NULL;
}

bool block_cache_read(BlockCache *cache, const char *path, Number offset, size_t length,
                      ByteSpan *bytes, Error *error)
{
    Buf *joined = &cache->joined;
    buf_clear(joined);
    for (bool ended = false; joined->length < length && !ended;) {
        size_t at = (size_t)offset + joined->length, skip = at % cache->block_bytes;
        const CachedBlock *block = block_at(cache, path, (Number)(at - skip), error);
        if (!block)
            return false;
        ByteSpan rest = bytes_of(&block->bytes);
        bytes_take(&rest, skip);
        size_t wanted = length - joined->length;
        buf_add(joined, rest.data, rest.length < wanted ? rest.length : wanted);
        ended = block->bytes.length < cache->block_bytes;
    }
    *bytes = bytes_of(joined);
    return true;
}

void block_cache_free(BlockCache *cache)
{
    for (size_t i = 0; i < CACHED_BLOCKS; i++)
        buf_free(&cache->blocks[i].bytes);
    buf_free(&cache->joined);
}
