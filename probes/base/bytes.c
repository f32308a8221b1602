#include "probes/base/bytes.h"

#include <arpa/inet.h>
#include <libssh2.h>
#include <stdlib.h>
#include <string.h>

ByteSpan bytes_of(const Buf *buf)
{
    return (ByteSpan){(const unsigned char *)buf_text(buf), buf->length};
}

ByteSpan bytes_of_text(const char *text)
{
    return (ByteSpan){(const unsigned char *)text, text ? strlen(text) : 0};
}

ByteSpan bytes_copy(Arena *arena, ByteSpan bytes)
{
    if (bytes.data)
        bytes.data = memcpy(arena_alloc(arena, bytes.length + 1, 1), bytes.data, bytes.length);
    return bytes;
}

/* The input may be a private key, so the temporary copy is wiped. */
ByteSpan bytes_from_base64(Arena *arena, const char *text)
{
    LIBSSH2_SESSION *session = libssh2_session_init();
    char *bytes = NULL;
    unsigned length = 0;
    ByteSpan decoded = {0};
    if (session &&
        libssh2_base64_decode(session, &bytes, &length, text, (unsigned)strlen(text)) == 0) {
        decoded = bytes_copy(arena, (ByteSpan){(unsigned char *)bytes, length});
        explicit_bzero(bytes, length);
        libssh2_free(session, bytes);
    }
    if (session)
        libssh2_session_free(session);
    return decoded;
}

bool bytes_equal(ByteSpan a, ByteSpan b)
{
    return a.length && a.length == b.length && memcmp(a.data, b.data, a.length) == 0;
}

bool bytes_start_with(ByteSpan bytes, const char *prefix)
{
    size_t length = strlen(prefix);
    return !length || (bytes.length >= length && memcmp(bytes.data, prefix, length) == 0);
}

ByteSpan bytes_take(ByteSpan *input, size_t length)
{
    if (!input->data || length > input->length) {
        *input = (ByteSpan){0};
        return *input;
    }
    ByteSpan taken = {input->data, length};
    input->data += length;
    input->length -= length;
    return taken;
}

uint32_t bytes_take_u32(ByteSpan *input)
{
    uint32_t number = 0;
    ByteSpan bytes = bytes_take(input, sizeof number);
    if (bytes.data)
        memcpy(&number, bytes.data, sizeof number);
    return ntohl(number);
}

ByteSpan bytes_take_string(ByteSpan *input)
{
    return bytes_take(input, bytes_take_u32(input));
}

const char *bytes_take_text(ByteSpan *input, Arena *arena)
{
    ByteSpan text = bytes_copy(arena, bytes_take_string(input));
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
