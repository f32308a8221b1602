#include "probes/history/record.h"

#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/history/schema_tables.h"

/* New fields need no new version: it is for a change that an older release would misread. */
static const char HEADING[] = "amqtop record 1\n";

enum { EFFORT = 4, MOST_TEXT = 64 << 20, CHUNK = 16 << 10 };

static Bytes pack(Arena *arena, const Shape *shape, const void *value, const TextFilter *filter)
{
    Buf text = {0};
    buf_add_text(&text, HEADING);
    shape_encode(&text, shape, value, filter);
    uLongf length = compressBound(text.length);
    Bytef *packed = arena_alloc(arena, length, 1);
    if (compress2(packed, &length, (const Bytef *)text.data, text.length, EFFORT) != Z_OK)
        fatal("out of memory");
    buf_free(&text);
    return (Bytes){packed, length};
}

static bool expand(Bytes bytes, Buf *text)
{
    z_stream stream = {.next_in = bytes.data, .avail_in = (uInt)bytes.length};
    int status = inflateInit(&stream);
    while (status == Z_OK && text->length < MOST_TEXT) {
        Bytef chunk[CHUNK];
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        status = inflate(&stream, Z_NO_FLUSH);
        buf_add(text, chunk, sizeof chunk - stream.avail_out);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

static void *unpack(Bytes bytes, const Shape *shape, bool details)
{
    Buf text = {0};
    void *value = shared_new(shape->size);
    bool good = expand(bytes, &text) && str_starts(buf_text(&text), HEADING) &&
                shape_decode(text.data, shape, value, shared_arena(value), details);
    buf_free(&text);
    if (good)
        return value;
    shared_release(value);
    return NULL;
}

/* What has just been decoded is nobody else's yet, so it may still be changed. */
static void *unfinished(const void *part)
{
    void *writable = NULL;
    memcpy((void *)&writable, (const void *)&part, sizeof part);
    return writable;
}

/* The decoder lays the rows' destinations side by side, so each broker's are an array. */
static void tie_inventory(const Catalog *catalog, size_t broker, Inventory *inventory)
{
    FOR_EACH (const DestinationRow, row, catalog->destinations)
        if (row->broker == broker && !inventory->destinations.count++)
            inventory->destinations.items = unfinished(row->destination);
    FOR_EACH (const SubscriptionRow, row, catalog->subscriptions)
        if (row->broker == broker && !inventory->subscriptions.count++)
            inventory->subscriptions.items = unfinished(row->subscription);
}

static void tie_catalog(const Catalog *catalog)
{
    FOR_EACH (DestinationRow, row, catalog->destinations)
        if (row->store)
            row->store = catalog_store(catalog, row->store->broker, row->store->directory);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (catalog->inventories[i])
            tie_inventory(catalog, i, unfinished(catalog->inventories[i]));
}

/* Views keep a snapshot's parts by themselves, so each must be a shared value of its own. */
static const void *share(Snapshot *snapshot, const Snapshot *decoded, const void *part, size_t size)
{
    if (!part)
        return NULL;
    void *copy = memcpy(shared_new(size), part, size);
    shared_keep(copy, decoded);
    return shared_adopt(snapshot, copy);
}

Bytes record_of_snapshot(Arena *arena, const Snapshot *snapshot, const TextFilter *filter)
{
    return pack(arena, &SNAPSHOT_SHAPE, snapshot, filter);
}

Bytes record_of_review(Arena *arena, const Review *review)
{
    return pack(arena, &REVIEW_SHAPE, review, NULL);
}

/* Takes over the reference to `decoded`. */
static Snapshot *finish(const Snapshot *decoded)
{
    tie_catalog(decoded->catalog);
    Snapshot *snapshot = SHARED_NEW(Snapshot);
    *snapshot = *decoded;
    snapshot->catalog = share(snapshot, decoded, decoded->catalog, sizeof(Catalog));
    snapshot->timeline = share(snapshot, decoded, decoded->timeline, sizeof(Timeline));
    snapshot->review = share(snapshot, decoded, decoded->review, sizeof(Review));
    shared_release(decoded);
    return snapshot;
}

Snapshot *record_to_snapshot(Bytes bytes, bool details)
{
    const Snapshot *decoded = unpack(bytes, &SNAPSHOT_SHAPE, details);
    return decoded ? finish(decoded) : NULL;
}

Snapshot *record_blank(void)
{
    Snapshot *blank = SHARED_NEW(Snapshot);
    shape_decode((char[]){""}, &SNAPSHOT_SHAPE, blank, shared_arena(blank), true);
    return finish(blank);
}

Review *record_to_review(Bytes bytes)
{
    return unpack(bytes, &REVIEW_SHAPE, true);
}
