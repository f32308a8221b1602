#include "probes/openwire/java_text.h"

#include <string.h>

enum { HIGH_HALF = 0xd800, LOW_HALF = 0xdc00, HALVES_END = 0xe000, PAIRED = 0x10000 };

/* The code point of the `size` bytes at `at`, or 0 if they are not one sequence of that size. */
static uint32_t code_at(ByteSpan bytes, size_t at, unsigned size)
{
    unsigned lead = 0xff00U >> size & 0xff, rest = 0x7fU >> size;
    if (bytes.length - at < size || (bytes.data[at] & ~rest) != lead)
        return 0;
    uint32_t code = bytes.data[at] & rest;
    for (size_t i = 1; i < size; i++) {
        if ((bytes.data[at + i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes.data[at + i] & 0x3fU);
    }
    return code;
}

static void encode(uint32_t code, unsigned size, char *out)
{
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(0xff00U >> size | code);
}

/* The code point of a surrogate pair, whose halves take three bytes each; or 0. */
static uint32_t pair_at(ByteSpan bytes, size_t at)
{
    uint32_t high = code_at(bytes, at, 3);
    uint32_t low = high >= HIGH_HALF && high < LOW_HALF ? code_at(bytes, at + 3, 3) : 0;
    if (low < LOW_HALF || low >= HALVES_END)
        return 0;
    return PAIRED + ((high - HIGH_HALF) << 10) + (low - LOW_HALF);
}

static size_t count_nuls(ByteSpan bytes)
{
    size_t count = 0;
    if (memchr(bytes.data, 0, bytes.length))
        for (size_t i = 0; i < bytes.length; i++)
            count += !bytes.data[i];
    return count;
}

char *java_text_read(Arena *arena, ByteSpan bytes)
{
    if (!bytes.data)
        return NULL;
    char *text = arena_alloc(arena, bytes.length + count_nuls(bytes) + 1, 1), *out = text;
    for (size_t at = 0; at < bytes.length; at++) {
        uint32_t code = bytes.data[at] == 0xed ? pair_at(bytes, at) : 0;
        if (code) {
            encode(code, 4, out);
            out += 4;
            at += 5;
        } else if (bytes.data[at]) {
            *out++ = (char)bytes.data[at];
        } else {
            encode(0, 2, out);
            out += 2;
        }
    }
    return text;
}

void java_text_add(Buf *bytes, const char *text)
{
    ByteSpan all = {(const unsigned char *)text, strlen(text)};
    size_t added = 0;
    for (size_t at = 0; at < all.length; at++) {
        uint32_t code = all.data[at] >= 0xf0 ? code_at(all, at, 4) : 0;
        if (code < PAIRED)
            continue;
        char pair[6];
        encode(HIGH_HALF + ((code - PAIRED) >> 10), 3, pair);
        encode(LOW_HALF + (code & 0x3ff), 3, pair + 3);
        buf_add(bytes, text + added, at - added);
        buf_add(bytes, pair, sizeof pair);
        added = at + 4;
    }
    buf_add(bytes, text + added, all.length - added);
}

ByteSpan java_text_body(Arena *arena, const char *text)
{
    Buf encoded = {0}, bytes = {0};
    java_text_add(&encoded, text);
    bytes_add_string(&bytes, encoded.data, encoded.length);
    ByteSpan body = bytes_copy(arena, bytes_of(&bytes));
    buf_free(&encoded);
    buf_free(&bytes);
    return body;
}

/* The size of the non-ASCII character at `at`; 0 unless it is complete and in its shortest form. */
static size_t plain_size_at(ByteSpan bytes, size_t at)
{
    uint32_t code = code_at(bytes, at, 3);
    if (code >= 0x800 && (code < HIGH_HALF || code >= HALVES_END))
        return 3;
    if (code_at(bytes, at, 2) >= 0x80)
        return 2;
    return pair_at(bytes, at) ? 6 : 0;
}

bool java_text_is_plain(ByteSpan bytes)
{
    for (size_t at = 0, size; at < bytes.length; at += size)
        if (!(size = bytes.data[at] && bytes.data[at] < 0x80 ? 1 : plain_size_at(bytes, at)))
            return false;
    return true;
}
