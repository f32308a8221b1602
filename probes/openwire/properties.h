/* ActiveMQ's marshalled map of primitives, which holds a message's properties. The map is read in
 * place, and changing one entry leaves the bytes of the others as they are. */
#ifndef AMQTOP_OPENWIRE_PROPERTIES_H
#define AMQTOP_OPENWIRE_PROPERTIES_H

#include "probes/base/bytes.h"
#include "probes/base/number.h"

/* The values are ActiveMQ's type codes. */
typedef enum {
    PROPERTY_NULL,
    PROPERTY_BOOLEAN,
    PROPERTY_BYTE,
    PROPERTY_CHAR,
    PROPERTY_SHORT,
    PROPERTY_INT,
    PROPERTY_LONG,
    PROPERTY_DOUBLE,
    PROPERTY_FLOAT,
    PROPERTY_STRING,
    PROPERTY_BYTES,
    PROPERTY_MAP,
    PROPERTY_LIST,
    PROPERTY_BIG_STRING,
} PropertyType;

typedef struct {
    ByteSpan name;
    PropertyType type;
    ByteSpan value; /* without the length of a string or of bytes */
    ByteSpan whole;
} JmsProperty;

typedef struct {
    ByteSpan rest;
    uint32_t left;
    bool unnamed;
    JmsProperty at;
} PropertyWalk;

/* `for (PropertyWalk walk = properties_walk(map); properties_next(&walk);)` stops at damage. */
PropertyWalk properties_walk(ByteSpan map);
bool properties_next(PropertyWalk *walk);

/* The same for the values of a StreamMessage, which have no names. */
PropertyWalk stream_walk(ByteSpan values);

/* NULL or UNKNOWN for a property of another type. A boolean is 0 or 1. */
const char *property_text(Arena *arena, const JmsProperty *property);
Number property_number(const JmsProperty *property);

double property_real(const JmsProperty *property); /* of a float or a double */

/* A value of any type as text for people, and the same as NAME=VALUE. Bytes are in hex. */
const char *property_format(Arena *arena, const JmsProperty *property);
const char *property_format_named(Arena *arena, const JmsProperty *property);

/* A text or a number by name. A missing property also gives NULL or UNKNOWN. */
const char *properties_text(Arena *arena, ByteSpan map, const char *name);
Number properties_number(ByteSpan map, const char *name);

/* Each gives a map in the arena, or `map` itself. */
ByteSpan properties_without(Arena *arena, ByteSpan map, const char *name);
ByteSpan properties_with_text(Arena *arena, ByteSpan map, const char *name, const char *text);
ByteSpan properties_with_true(Arena *arena, ByteSpan map, const char *name);
ByteSpan properties_with_long(Arena *arena, ByteSpan map, const char *name, int64_t number);

/* For any type of a fixed size. `bits` is an integer, or the representation of a float or double.
 */
ByteSpan properties_with_bits(Arena *arena, ByteSpan map, const char *name, PropertyType type,
                              int64_t bits);

#endif
