#include "probes/openwire/properties.h"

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

bool properties_next(PropertyWalk *walk)
{
    ByteSpan rest = walk->rest, name = loose_take_utf(&rest);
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

ByteSpan properties_with_true(Arena *arena, ByteSpan map, const char *name)
{
    Buf entry = begin_entry(name, PROPERTY_BOOLEAN);
    loose_add_flag(&entry, true);
    return splice(arena, map, name, &entry);
}

ByteSpan properties_with_long(Arena *arena, ByteSpan map, const char *name, int64_t number)
{
    Buf entry = begin_entry(name, PROPERTY_LONG);
    loose_add_integer(&entry, number, 8);
    return splice(arena, map, name, &entry);
}
