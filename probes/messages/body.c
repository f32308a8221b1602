#include "probes/messages/body.h"

#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

enum { LENGTH_BYTES = 4, CHUNK_BYTES = 16 * 1024 };

static ByteSpan decompress(Arena *arena, ByteSpan compressed, size_t limit, bool *cut)
{
    z_stream stream = {.next_in = compressed.data, .avail_in = (uInt)compressed.length};
    Buf plain = {0};
    int status = inflateInit(&stream);
    while (status == Z_OK && plain.length <= limit) {
        unsigned char chunk[CHUNK_BYTES];
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        status = inflate(&stream, Z_NO_FLUSH);
        buf_add(&plain, chunk, sizeof chunk - stream.avail_out);
    }
    inflateEnd(&stream);
    *cut = status != Z_STREAM_END;
    arena_on_free(arena, free, plain.data);
    return bytes_of(&plain);
}

/* A compressed BytesMessage has its length before the compressed bytes, and a TextMessage has its
 * length inside them. */
Body body_read(Arena *arena, const JmsMessage *message, size_t limit)
{
    Body body = {.bytes = message->body};
    if (message->blob_url)
        body.bytes = bytes_of_text(message->blob_url);
    else if (message->compressed && body.bytes.length) {
        bytes_take(&body.bytes, message->kind == JMS_BYTES ? LENGTH_BYTES : 0);
        body.bytes = decompress(arena, body.bytes, limit + LENGTH_BYTES, &body.cut);
    }
    if (message->kind == JMS_TEXT)
        bytes_take(&body.bytes, LENGTH_BYTES);
    body.has_entries = message->kind == JMS_MAP || message->kind == JMS_STREAM;
    if (body.has_entries)
        body.entries = (message->kind == JMS_MAP ? properties_walk : stream_walk)(body.bytes);
    return body;
}
