#include "probes/openwire/properties.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/openwire/java_text.h"
#include "probes/openwire/loose.h"

enum { MAX_VALUE_DEPTH = 64 };

static const uint8_t FIXED_SIZES[] = {
    [PROPERTY_NULL] = 0, [PROPERTY_BOOLEAN] = 1, [PROPERTY_BYTE] = 1,
    [PROPERTY_CHAR] = 2, [PROPERTY_SHORT] = 2,   [PROPERTY_INT] = 4,
    [PROPERTY_LONG] = 8, [PROPERTY_DOUBLE] = 8,  [PROPERTY_FLOAT] = 4,
};

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static ByteSpan take_value(ByteSpan *wire, uint8_t type, int depth)
{
    if (type < COUNT_OF(FIXED_SIZES))
        return bytes_take(wire, FIXED_SIZES[type]);
    if (type == PROPERTY_STRING)
        return loose_take_utf(wire);
    if (type == PROPERTY_BYTES || type == PROPERTY_BIG_STRING)
        return bytes_take_string(wire);

    ByteSpan start = *wire;
    loose_expect(wire, type <= PROPERTY_LIST && depth < MAX_VALUE_DEPTH);
    for (int64_t left = loose_take_integer(wire, 4); left > 0 && wire->data; left--) {
        if (type == PROPERTY_MAP)
            loose_take_utf(wire);
        take_value(wire, (uint8_t)loose_take_integer(wire, 1), depth + 1);
    }
    return wire->data ? (ByteSpan){start.data, start.length - wire->length} : (ByteSpan){0};
}

PropertyWalk properties_walk(ByteSpan map)
{
    int64_t count = loose_take_integer(&map, 4);
    return (PropertyWalk){.rest = map, .left = count > 0 ? (uint32_t)count : 0};
}

PropertyWalk stream_walk(ByteSpan values)
{
    return (PropertyWalk){.rest = values, .left = UINT32_MAX, .unnamed = true};
}

bool properties_next(PropertyWalk *walk)
{
    ByteSpan rest = walk->rest, name = walk->unnamed ? (ByteSpan){0} : loose_take_utf(&rest);
    uint8_t type = (uint8_t)loose_take_integer(&rest, 1);
    ByteSpan value = take_value(&rest, type, 0);
    if (!walk->left || !rest.data)
        return false;
    walk->at = (JmsProperty){name, (PropertyType)type, value,
                             bytes_take(&walk->rest, walk->rest.length - rest.length)};
    walk->left--;
    return true;
}

const char *property_text(Arena *arena, const JmsProperty *property)
{
    bool is_text = property->type == PROPERTY_STRING || property->type == PROPERTY_BIG_STRING;
    return is_text ? java_text_read(arena, property->value) : NULL;
}

Number property_number(const JmsProperty *property)
{
    ByteSpan value = property->value;
    if (property->type == PROPERTY_NULL || property->type > PROPERTY_LONG)
        return UNKNOWN;
    Number number = loose_take_integer(&value, value.length);
    return property->type == PROPERTY_CHAR ? (uint16_t)number : number;
}

double property_real(const JmsProperty *property)
{
    ByteSpan value = property->value;
    union {
        int64_t bits;
        double real;
    } wide = {loose_take_integer(&value, value.length)};
    union {
        int32_t bits;
        float real;
    } narrow = {(int32_t)wide.bits};
    return property->type == PROPERTY_DOUBLE ? wide.real : narrow.real;
}

/* With the fewest digits that give the same number again. */
static const char *format_real(Arena *arena, const JmsProperty *property)
{
    bool is_float = property->type == PROPERTY_FLOAT;
    double real = property_real(property);
    const char *text = arena_printf(arena, "%.*g", is_float ? 7 : 15, real);
    bool same = (is_float ? strtof(text, NULL) : strtod(text, NULL)) == real;
    return same ? text : arena_printf(arena, "%.*g", is_float ? 9 : 17, real);
}

static const char *format_char(Arena *arena, unsigned code)
{
    if (code && code < 0x80)
        return arena_printf(arena, "%c", code);
    if (code < 0x800)
        return arena_printf(arena, "%c%c", 0xc0 | code >> 6, 0x80 | (code & 0x3f));
    return arena_printf(arena, "%c%c%c", 0xe0 | code >> 12, 0x80 | (code >> 6 & 0x3f),
                        0x80 | (code & 0x3f));
}

static const char *format_hex(Arena *arena, ByteSpan bytes)
{
    static const char DIGITS[] = "0123456789abcdef";
    char *text = arena_alloc(arena, bytes.length + 1, 2);
    for (size_t i = 0; i < bytes.length; i++) {
        text[2 * i] = DIGITS[bytes.data[i] >> 4];
        text[2 * i + 1] = DIGITS[bytes.data[i] & 15];
    }
    return text;
}

/* NOLINTBEGIN(misc-no-recursion): properties_next() has checked the depth */
static const char *format_nested(Arena *arena, const JmsProperty *property)
{
    Arena *scratch = arena_new();
    PropertyWalk walk = properties_walk(property->value);
    walk.unnamed = property->type == PROPERTY_LIST;
    Buf text = {0};
    buf_add_text(&text, walk.unnamed ? "[" : "{");
    for (const char *separator = ""; properties_next(&walk); separator = ", ")
        buf_printf(&text, "%s%s", separator, property_format_named(scratch, &walk.at));
    buf_add_text(&text, walk.unnamed ? "]" : "}");
    arena_free(scratch);
    return buf_finish(&text, arena);
}

const char *property_format(Arena *arena, const JmsProperty *property)
{
    switch (property->type) {
    case PROPERTY_NULL:
        return "null";
    case PROPERTY_BOOLEAN:
        return property_number(property) ? "true" : "false";
    case PROPERTY_CHAR:
        return format_char(arena, (unsigned)property_number(property));
    case PROPERTY_FLOAT:
    case PROPERTY_DOUBLE:
        return format_real(arena, property);
    case PROPERTY_STRING:
    case PROPERTY_BIG_STRING:
        return property_text(arena, property);
    case PROPERTY_BYTES:
        return format_hex(arena, property->value);
    case PROPERTY_MAP:
    case PROPERTY_LIST:
        return format_nested(arena, property);
    default:
        return arena_printf(arena, "%lld", (long long)property_number(property));
    }
}

const char *property_format_named(Arena *arena, const JmsProperty *property)
{
    const char *name = java_text_read(arena, property->name);
    const char *value = property_format(arena, property);
    return name ? arena_printf(arena, "%s=%s", name, value) : value;
}
/* NOLINTEND(misc-no-recursion) */

/* A missing property has no bytes, and the type PROPERTY_NULL. */
static JmsProperty find(ByteSpan map, const char *name)
{
    ByteSpan wanted = {(const unsigned char *)name, strlen(name)};
    for (PropertyWalk walk = properties_walk(map); properties_next(&walk);)
        if (bytes_equal(walk.at.name, wanted))
            return walk.at;
    return (JmsProperty){0};
}

const char *properties_text(Arena *arena, ByteSpan map, const char *name)
{
    JmsProperty property = find(map, name);
    return property_text(arena, &property);
}

Number properties_number(ByteSpan map, const char *name)
{
    JmsProperty property = find(map, name);
    return property_number(&property);
}

/* Replaces the property `name` with `entry`, or else puts `entry` first. Frees `entry`. */
static ByteSpan splice(Arena *arena, ByteSpan map, const char *name, Buf *entry)
{
    PropertyWalk all = properties_walk(map);
    ByteSpan old = find(map, name).whole;
    ByteSpan before = bytes_take(&all.rest, old.data ? (size_t)(old.data - all.rest.data) : 0);
    bytes_take(&all.rest, old.length);

    int64_t count = (int64_t)all.left + (entry->length > 0) - (old.length > 0);
    Buf bytes = {0};
    loose_add_integer(&bytes, MIN(count, INT32_MAX), 4); /* a damaged map may claim that many */
    buf_add(&bytes, before.data, before.length);
    buf_add(&bytes, entry->data, entry->length);
    buf_add(&bytes, all.rest.data, all.rest.length);
    map = bytes_copy(arena, bytes_of(&bytes));
    buf_free(&bytes);
    buf_free(entry);
    return map;
}

static Buf begin_entry(const char *name, PropertyType type)
{
    Buf entry = {0};
    loose_add_utf(&entry, name);
    loose_add_integer(&entry, type, 1);
    return entry;
}

ByteSpan properties_without(Arena *arena, ByteSpan map, const char *name)
{
    return find(map, name).whole.data ? splice(arena, map, name, &(Buf){0}) : map;
}

ByteSpan properties_with_text(Arena *arena, ByteSpan map, const char *name, const char *text)
{
    bool big = strlen(text) > JAVA_TEXT_LIMIT;
    Buf entry = begin_entry(name, big ? PROPERTY_BIG_STRING : PROPERTY_STRING);
    size_t begun = loose_begin_length(&entry, big ? 4 : 2);
    java_text_add(&entry, text);
    loose_end_length(&entry, begun, big ? 4 : 2);
    return splice(arena, map, name, &entry);
}

ByteSpan properties_with_bits(Arena *arena, ByteSpan map, const char *name, PropertyType type,
                              int64_t bits)
{
    Buf entry = begin_entry(name, type);
    loose_add_integer(&entry, bits, FIXED_SIZES[type]);
    return splice(arena, map, name, &entry);
}

ByteSpan properties_with_true(Arena *arena, ByteSpan map, const char *name)
{
    return properties_with_bits(arena, map, name, PROPERTY_BOOLEAN, true);
}

ByteSpan properties_with_long(Arena *arena, ByteSpan map, const char *name, int64_t number)
{
    return properties_with_bits(arena, map, name, PROPERTY_LONG, number);
}
