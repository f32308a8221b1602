/* Reads just enough of Java's serialization format (chapter 6 of the Java Object Serialization
 * Specification) for the ack map. A mismatch empties the stream, so every later read fails too. */
#include "probes/kahadb/format/ack_map.h"

#include "probes/base/arena.h"
#include "probes/base/sort.h"
#include "probes/kahadb/format/record.h"

enum {
    TC_NULL = 0x70,
    TC_REFERENCE,
    TC_CLASS_DESCRIPTION,
    TC_OBJECT,
    TC_BLOCK = 0x77,
    TC_END_BLOCK,
    FIRST_HANDLE = 0x7e0000,
    NO_INTEGER = -1,
};

#define STREAM_MAGIC 0xaced0005U

typedef struct {
    ByteSpan rest;
    ARRAY(int64_t) handles; /* by handle: an Integer's value, or NO_INTEGER */
} JavaStream;

static void expect(JavaStream *stream, uint64_t found, uint64_t wanted)
{
    if (found != wanted)
        stream->rest = (ByteSpan){0};
}

static uint64_t take(JavaStream *stream, size_t length)
{
    return kaha_take_uint(&stream->rest, length);
}

/* Skips the descriptions of a class and its ancestors, all of whose fields are primitive. */
static void skip_class(JavaStream *stream)
{
    uint64_t tag;
    while ((tag = take(stream, 1)) == TC_CLASS_DESCRIPTION) {
        *HEAP_PUSH(stream->handles) = NO_INTEGER;
        bytes_take(&stream->rest, take(stream, 2) + 9); /* the name, version and flags */
        for (uint64_t fields = take(stream, 2); fields && stream->rest.data; fields--) {
            take(stream, 1);
            bytes_take(&stream->rest, take(stream, 2));
        }
        expect(stream, take(stream, 1), TC_END_BLOCK);
    }
    if (tag == TC_REFERENCE)
        take(stream, 4);
    else
        expect(stream, tag, TC_NULL);
}

static uint32_t take_integer(JavaStream *stream)
{
    uint64_t tag = take(stream, 1);
    int64_t value = NO_INTEGER;
    if (tag == TC_REFERENCE) {
        uint64_t handle = take(stream, 4) - FIRST_HANDLE;
        value = handle < stream->handles.count ? stream->handles.items[handle] : NO_INTEGER;
    } else if (tag == TC_OBJECT) {
        skip_class(stream);
        value = *HEAP_PUSH(stream->handles) = (int64_t)take(stream, 4);
    }
    expect(stream, value >= 0 && value <= INT32_MAX, true);
    return (uint32_t)value;
}

/* Reads the start of a HashMap or a HashSet, and returns its size. The object's fields come first,
 * and then a block of data that ends with the size. */
static uint64_t open_collection(JavaStream *stream, size_t field_bytes, size_t block_bytes)
{
    expect(stream, take(stream, 1), TC_OBJECT);
    skip_class(stream);
    *HEAP_PUSH(stream->handles) = NO_INTEGER;
    bytes_take(&stream->rest, field_bytes);
    expect(stream, take(stream, 2), TC_BLOCK << 8 | block_bytes);
    bytes_take(&stream->rest, block_bytes - 4);
    return take(stream, 4);
}

static void read_entry(JavaStream *stream, Buf *links)
{
    AckLink link = {0};
    link.from = link.to = take_integer(stream);
    buf_add(links, &link, sizeof link);
    for (uint64_t left = open_collection(stream, 0, 12); left && stream->rest.data; left--) {
        link.to = take_integer(stream);
        buf_add(links, &link, sizeof link);
    }
    expect(stream, take(stream, 1), TC_END_BLOCK);
}

bool ack_map_read(ByteSpan serialized, Buf *links)
{
    JavaStream stream = {.rest = serialized};
    expect(&stream, take(&stream, 4), STREAM_MAGIC);
    for (uint64_t left = open_collection(&stream, 8, 8); left && stream.rest.data; left--)
        read_entry(&stream, links);
    expect(&stream, take(&stream, 1), TC_END_BLOCK);
    free(stream.handles.items);
    return stream.rest.data != NULL;
}
