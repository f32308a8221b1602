/* ActiveMQ's map of primitives, which holds a message's properties. It is read where it lies, and
 * changing one entry leaves the bytes of the others as they are. */
#ifndef AMQTOP_OPENWIRE_PROPERTIES_H
#define AMQTOP_OPENWIRE_PROPERTIES_H

#include "probes/base/number.h"
#include "probes/link/wire.h"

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
    Wire name;
    PropertyType type;
    Wire value; /* without the length of a string or of bytes */
    Wire whole;
} JmsProperty;

typedef struct {
    Wire rest;
    uint32_t left;
    JmsProperty at;
} PropertyWalk;

/* `for (PropertyWalk walk = properties_walk(map); properties_next(&walk);)` stops at damage. */
PropertyWalk properties_walk(Wire map);
bool properties_next(PropertyWalk *walk);

/* NULL or UNKNOWN for what is of another type. A boolean is 0 or 1. */
const char *property_text(Arena *arena, const JmsProperty *property);
Number property_number(const JmsProperty *property);

/* The same by name, and for one that is missing. */
const char *properties_text(Arena *arena, Wire map, const char *name);
Number properties_number(Wire map, const char *name);

/* Each gives a map in the arena, or `map` itself. */
Wire properties_without(Arena *arena, Wire map, const char *name);
Wire properties_with_text(Arena *arena, Wire map, const char *name, const char *text);
Wire properties_with_true(Arena *arena, Wire map, const char *name);
Wire properties_with_long(Arena *arena, Wire map, const char *name, int64_t number);

#endif
