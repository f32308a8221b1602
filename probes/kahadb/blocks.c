#include "probes/kahadb/blocks.h"

static const KeptBlock *block_at(Blocks *blocks, const char *path, Number offset, Error *error)
{
    KeptBlock *stalest = blocks->kept;
    for (KeptBlock *block = blocks->kept; block < blocks->kept + KEPT_BLOCKS; block++) {
        if (block->path == path && block->offset == offset) {
            block->used_at = ++blocks->uses;
            return block;
        }
        stalest = block->used_at < stalest->used_at ? block : stalest;
    }
    buf_clear(&stalest->bytes);
    bool read =
        kaha_read(blocks->source, path, offset, blocks->block_bytes, &stalest->bytes, error);
    *stalest = (KeptBlock){read ? path : NULL, offset, ++blocks->uses, stalest->bytes};
    return read ? stalest : NULL;
}

bool blocks_read(Blocks *blocks, const char *path, Number offset, size_t length, ByteSpan *bytes,
                 Error *error)
{
    Buf *joined = &blocks->joined;
    buf_clear(joined);
    for (bool ended = false; joined->length < length && !ended;) {
        size_t at = (size_t)offset + joined->length, skip = at % blocks->block_bytes;
        const KeptBlock *block = block_at(blocks, path, (Number)(at - skip), error);
        if (!block)
            return false;
        ByteSpan rest = bytes_of(&block->bytes);
        bytes_take(&rest, skip);
        size_t wanted = length - joined->length;
        buf_add(joined, rest.data, rest.length < wanted ? rest.length : wanted);
        ended = block->bytes.length < blocks->block_bytes;
    }
    *bytes = bytes_of(joined);
    return true;
}

void blocks_free(Blocks *blocks)
{
    for (size_t i = 0; i < KEPT_BLOCKS; i++)
        buf_free(&blocks->kept[i].bytes);
    buf_free(&blocks->joined);
}
