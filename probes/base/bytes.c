#include "probes/base/bytes.h"

#include <arpa/inet.h>
#include <libssh2.h>
#include <stdlib.h>
#include <string.h>

ByteSpan bytes_of(const Buf *buf)
{
    return (ByteSpan){(const unsigned char *)buf_text(buf), buf->length};
}

ByteSpan bytes_copy(Arena *arena, ByteSpan wire)
{
    if (!wire.data)
        return wire;
    return (ByteSpan){memcpy(arena_alloc(arena, wire.length + 1, 1), wire.data, wire.length),
                      wire.length};
}

ByteSpan bytes_from_base64(Arena *arena, const char *text)
{
    LIBSSH2_SESSION *allocator = libssh2_session_init();
    char *bytes = NULL;
    unsigned length = 0;
    ByteSpan wire = {0};
    if (allocator &&
        libssh2_base64_decode(allocator, &bytes, &length, text, (unsigned)strlen(text)) == 0) {
        wire = bytes_copy(arena, (ByteSpan){(unsigned char *)bytes, length});
        explicit_bzero(bytes, length);
        libssh2_free(allocator, bytes);
    }
    if (allocator)
        libssh2_session_free(allocator);
    return wire;
}

bool bytes_equal(ByteSpan a, ByteSpan b)
{
    return a.length && a.length == b.length && memcmp(a.data, b.data, a.length) == 0;
}

ByteSpan bytes_take(ByteSpan *wire, size_t length)
{
    if (!wire->data || length > wire->length) {
        *wire = (ByteSpan){0};
        return *wire;
    }
    ByteSpan taken = {wire->data, length};
    wire->data += length;
    wire->length -= length;
    return taken;
}

uint32_t bytes_take_u32(ByteSpan *wire)
{
    uint32_t number = 0;
    ByteSpan bytes = bytes_take(wire, sizeof number);
    if (bytes.data)
        memcpy(&number, bytes.data, sizeof number);
    return ntohl(number);
}

ByteSpan bytes_take_string(ByteSpan *wire)
{
    return bytes_take(wire, bytes_take_u32(wire));
}

const char *bytes_take_text(ByteSpan *wire, Arena *arena)
{
    ByteSpan text = bytes_copy(arena, bytes_take_string(wire));
    return text.data ? (const char *)text.data : "";
}

void bytes_add_u32(Buf *buf, uint32_t number)
{
    number = htonl(number);
    buf_add(buf, &number, sizeof number);
}

void bytes_add_string(Buf *buf, const void *bytes, size_t length)
{
    bytes_add_u32(buf, (uint32_t)length);
    buf_add(buf, bytes, length);
}

void bytes_add_text(Buf *buf, const char *text)
{
    bytes_add_string(buf, text, strlen(text));
}
