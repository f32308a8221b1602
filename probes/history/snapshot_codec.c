#include "probes/history/snapshot_codec.h"

#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/history/schema_tables.h"

/* A new field needs no new version. Raise it only for a change that an older release would
 * misread. */
static const char HEADING[] = "amqtop record 1\n";

enum { COMPRESSION_LEVEL = 4, MAX_TEXT_BYTES = 64 << 20, CHUNK_BYTES = 16 << 10 };

typedef struct {
    z_stream stream;
    Buf packed;
} Packer;

static void compress_more(Packer *packer, const char *text, size_t length, int flush)
{
    z_stream *stream = &packer->stream;
    stream->next_in = (const Bytef *)text;
    stream->avail_in = (uInt)length;
    do {
        Bytef chunk[CHUNK_BYTES];
        stream->next_out = chunk;
        stream->avail_out = sizeof chunk;
        deflate(stream, flush);
        buf_add(&packer->packed, chunk, sizeof chunk - stream->avail_out);
    } while (!stream->avail_out);
}

static void compress_part(void *packer, const Buf *text)
{
    compress_more(packer, text->data, text->length, Z_NO_FLUSH);
}

static ByteSpan pack(Arena *arena, const Schema *schema, const void *value,
                     const TextFilter *filter)
{
    Packer packer = {0};
    if (deflateInit(&packer.stream, COMPRESSION_LEVEL) != Z_OK)
        fatal("out of memory");
    compress_more(&packer, HEADING, strlen(HEADING), Z_NO_FLUSH);
    schema_encode(compress_part, &packer, schema, value, filter);
    compress_more(&packer, "", 0, Z_FINISH);
    deflateEnd(&packer.stream);
    ByteSpan packed = bytes_copy(arena, bytes_of(&packer.packed));
    buf_free(&packer.packed);
    return packed;
}

/* The lines beyond `scope` are most of a large record's text, so they are dropped as they arrive.
 * A short one may stay; the decoder skips it. */
static bool decompress(ByteSpan bytes, const Schema *schema, RecordScope scope, Buf *text)
{
    z_stream stream = {.next_in = bytes.data, .avail_in = (uInt)bytes.length};
    int status = inflateInit(&stream);
    size_t line = 0; /* where the last line of `text` starts */
    for (bool dropping = false; status == Z_OK && stream.total_out < MAX_TEXT_BYTES;) {
        char chunk[CHUNK_BYTES];
        stream.next_out = (Bytef *)chunk;
        stream.avail_out = sizeof chunk;
        status = inflate(&stream, Z_NO_FLUSH);
        size_t length = sizeof chunk - stream.avail_out;
        const char *from = dropping ? memchr(chunk, '\n', length) : chunk;
        if (!from)
            continue;
        from += dropping;
        length -= (size_t)(from - chunk);
        const char *newline = memrchr(from, '\n', length);
        if (newline)
            line = text->length + (size_t)(newline + 1 - from);
        buf_add(text, from, length);
        dropping = schema_is_beyond(schema, text->data + line, scope);
        if (dropping)
            text->data[text->length = line] = '\0';
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

static void *unpack(ByteSpan bytes, const Schema *schema, RecordScope scope)
{
    Buf text = {0};
    void *value = shared_new(schema->size);
    bool valid = decompress(bytes, schema, scope, &text) && str_starts(buf_text(&text), HEADING) &&
                 schema_decode(text.data, schema, value, shared_arena(value), scope);
    buf_free(&text);
    if (valid)
        return value;
    shared_release(value);
    return NULL;
}

/* A value that has just been decoded is not shared yet, so it may still be changed. */
static void *drop_const(const void *part)
{
    void *writable = NULL;
    memcpy((void *)&writable, (const void *)&part, sizeof part);
    return writable;
}

/* The decoder puts the rows' destinations side by side, so those of one broker form an array. */
static void link_inventory(const Catalog *catalog, size_t broker, Inventory *inventory)
{
    FOR_EACH (const DestinationRow, row, catalog->destinations)
        if (row->broker == broker && !inventory->destinations.count++)
            inventory->destinations.items = drop_const(row->destination);
    FOR_EACH (const SubscriptionRow, row, catalog->subscriptions)
        if (row->broker == broker && !inventory->subscriptions.count++)
            inventory->subscriptions.items = drop_const(row->subscription);
}

static void link_catalog(const Catalog *catalog)
{
    FOR_EACH (DestinationRow, row, catalog->destinations)
        if (row->store)
            row->store = catalog_store(catalog, row->store->broker, row->store->directory);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (catalog->inventories[i])
            link_inventory(catalog, i, drop_const(catalog->inventories[i]));
}

/* Views retain a snapshot's parts separately, so each part must be a shared value of its own. */
static const void *share(Snapshot *snapshot, const Snapshot *decoded, const void *part, size_t size)
{
    if (!part)
        return NULL;
    void *copy = memcpy(shared_new(size), part, size);
    shared_keep(copy, decoded);
    return shared_adopt(snapshot, copy);
}

ByteSpan snapshot_encode(Arena *arena, const Snapshot *snapshot, const TextFilter *filter)
{
    return pack(arena, &SNAPSHOT_SCHEMA, snapshot, filter);
}

ByteSpan record_encode(Arena *arena, const Schema *schema, const void *value)
{
    return pack(arena, schema, value, NULL);
}

/* Takes over the reference to `decoded`. */
static Snapshot *finish(const Snapshot *decoded)
{
    link_catalog(decoded->catalog);
    Snapshot *snapshot = SHARED_NEW(Snapshot);
    *snapshot = *decoded;
    snapshot->catalog = share(snapshot, decoded, decoded->catalog, sizeof(Catalog));
    snapshot->timeline = share(snapshot, decoded, decoded->timeline, sizeof(Timeline));
    snapshot->review = share(snapshot, decoded, decoded->review, sizeof(Review));
    shared_release(decoded);
    return snapshot;
}

Snapshot *snapshot_decode(ByteSpan bytes, RecordScope scope)
{
    const Snapshot *decoded = unpack(bytes, &SNAPSHOT_SCHEMA, scope);
    /* Nothing may take a list that was left out for an empty one. */
    for (size_t i = 0; decoded && scope == DECODE_PAIR && i < PAIR_SIZE; i++) {
        Inventory *inventory = drop_const(decoded->catalog->inventories[i]);
        if (inventory)
            inventory->caveat = "the destinations were not loaded";
    }
    return decoded ? finish(decoded) : NULL;
}

Snapshot *snapshot_blank(void)
{
    Snapshot *blank = SHARED_NEW(Snapshot);
    schema_decode((char[]){""}, &SNAPSHOT_SCHEMA, blank, shared_arena(blank), DECODE_ALL);
    return finish(blank);
}

void *record_decode(ByteSpan bytes, const Schema *schema)
{
    return unpack(bytes, schema, DECODE_ALL);
}
