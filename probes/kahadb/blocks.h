/* Reads here and there in files without a round trip for each: it keeps the last few blocks. */
#ifndef AMQTOP_KAHADB_BLOCKS_H
#define AMQTOP_KAHADB_BLOCKS_H

#include "probes/base/bytes.h"
#include "probes/kahadb/source.h"

enum { KEPT_BLOCKS = 12 };

typedef struct {
    const char *path; /* borrowed, and compared by address; NULL if the place is free */
    Number offset;
    Number used_at;
    Buf bytes;
} KeptBlock;

/* The first two are the caller's to set; the rest starts zeroed. */
typedef struct {
    KahaSource *source;
    size_t block_bytes;
    KeptBlock kept[KEPT_BLOCKS];
    Number uses;
    Buf joined;
} Blocks;

/* `*bytes` lasts until the next call, and is short at the file's end. */
bool blocks_read(Blocks *blocks, const char *path, Number offset, size_t length, ByteSpan *bytes,
                 Error *error);
void blocks_free(Blocks *blocks);

#endif
