#include "probes/model/xid.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/number.h"
#include "probes/base/str.h"

/* The transaction manager of JBoss and WildFly starts both parts of an id with five numbers. */
enum { NARAYANA_FORMAT = 131077, NARAYANA_BYTES = 28 };

static const char GLOBAL[] = ",globalId=", BRANCH[] = ",branchId=";

typedef void AddPart(Buf *text, ByteSpan part);

static void add_exactly(Buf *text, ByteSpan part)
{
    static const char DIGITS[] = "0123456789abcdef";
    for (size_t i = 0; i < part.length; i++)
        buf_add(text, (char[]){DIGITS[part.data[i] >> 4], DIGITS[part.data[i] & 15]}, 2);
}

/* Java's bytes are signed, and are widened to 32 bits before they are written. */
static void add_as_broker(Buf *text, ByteSpan part)
{
    for (size_t i = 0; i < part.length; i++)
        buf_printf(text, "%" PRIx32, (uint32_t)(int32_t)(signed char)part.data[i]);
}

/* The broker writes the numbers that are there, and then the whole part if one was missing. */
static void add_as_narayana(Buf *text, ByteSpan part)
{
    static const size_t SIZES[] = {8, 8, 4, 4, 4};
    ByteSpan rest = part;
    for (size_t i = 0; i < COUNT_OF(SIZES) && rest.length >= SIZES[i]; i++) {
        bool negative = rest.data[0] & 0x80;
        uint64_t bits = negative ? UINT64_MAX : 0;
        ByteSpan number = bytes_take(&rest, SIZES[i]);
        for (size_t at = 0; at < number.length; at++)
            bits = bits << 8 | number.data[at];
        buf_printf(text, "%s%" PRIx64 "%s", negative ? "-" : "", negative ? ~bits + 1 : bits,
                   i + 1 < COUNT_OF(SIZES) ? ":" : "");
    }
    if (part.length < NARAYANA_BYTES)
        add_as_broker(text, part);
}

static void spell(Buf *text, const Xid *xid, AddPart *add)
{
    buf_printf(text, "XID:[%" PRId32 "%s", xid->format, GLOBAL);
    add(text, xid->global);
    buf_add_text(text, BRANCH);
    add(text, xid->branch);
    buf_add_text(text, "]");
}

void xid_add_text(Buf *text, const Xid *xid)
{
    if (xid->format == XID_LOCAL_FORMAT && xid->global.length && xid->branch.length)
        buf_printf(text, "TX:%.*s:%.*s", (int)xid->global.length, xid->global.data,
                   (int)xid->branch.length, xid->branch.data);
    else
        spell(text, xid, add_exactly);
}

const char *xid_text(Arena *arena, const Xid *xid)
{
    Buf text = {0};
    xid_add_text(&text, xid);
    return buf_finish(&text, arena);
}

const char *xid_broker_text(Arena *arena, const Xid *xid)
{
    Buf text = {0};
    spell(&text, xid, xid->format == NARAYANA_FORMAT ? add_as_narayana : add_as_broker);
    return buf_finish(&text, arena);
}

/* Takes `label` and the hex digits after it off `*text`. */
static bool take_part(Arena *arena, const char **text, const char *label, ByteSpan *part)
{
    const char *digits = str_after(*text, label);
    size_t length = digits ? strspn(digits, "0123456789abcdef") : 0;
    if (!digits || length % 2)
        return false;
    unsigned char *bytes = arena_alloc(arena, length / 2 + 1, 1);
    for (size_t i = 0; i < length; i += 2)
        bytes[i / 2] = (unsigned char)number_parse((char[]){digits[i], digits[i + 1], '\0'}, 16);
    *part = (ByteSpan){bytes, length / 2};
    *text = digits + length;
    return true;
}

static ByteSpan copy_of(Arena *arena, const char *text, size_t length)
{
    return bytes_copy(arena, (ByteSpan){(const unsigned char *)text, length});
}

bool xid_parse(Arena *arena, const char *text, Xid *xid)
{
    const char *local = str_after(text, "TX:"), *colon = local ? strrchr(local, ':') : NULL;
    if (colon) {
        *xid = (Xid){XID_LOCAL_FORMAT, copy_of(arena, local, (size_t)(colon - local)),
                     copy_of(arena, colon + 1, strlen(colon + 1))};
        return true;
    }
    const char *rest = str_after(text, "XID:[");
    if (!rest)
        return false;
    size_t length = strcspn(rest, ",");
    Number format = number_parse(arena_strndup(arena, rest, length), 10);
    rest += length;
    xid->format = (int32_t)format;
    return format == xid->format && take_part(arena, &rest, GLOBAL, &xid->global) &&
           take_part(arena, &rest, BRANCH, &xid->branch) && str_equal(rest, "]");
}
