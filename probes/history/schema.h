/* How a struct is stored: one table of its fields, which drives both writing and reading.
 *
 * The text has a line for each field: its path, and then a cell for each struct that has it, all
 * parted by tabs. An empty or missing cell is unknown. docs/history.md has the details. */
#ifndef AMQTOP_HISTORY_SCHEMA_H
#define AMQTOP_HISTORY_SCHEMA_H

#include <stdbool.h>

#include "probes/base/buf.h"

typedef enum {
    FIELD_NUMBER,
    FIELD_INSTANT, /* a time that is always known, and safe to subtract */
    FIELD_BROKER,  /* an index into the pair */
    FIELD_REAL,
    FIELD_FLAG,
    FIELD_ENUM, /* an enum, by its name */
    FIELD_TEXT,
    FIELD_NAME,  /* text that is never NULL */
    FIELD_SPANS, /* a Trend's times */
    FIELD_RATES, /* its samples, after its times */

    /* These hold structs of another shape. */
    FIELD_INLINE,   /* `count` of them, in place */
    FIELD_POINTER,  /* never NULL */
    FIELD_OPTIONAL, /* a pointer or NULL */
    FIELD_ARRAY,
} FieldKind;

typedef struct {
    const char *(*name)(unsigned value); /* may give NULL */
    unsigned count;
    unsigned if_unknown; /* for a name that this release does not know */
} EnumNames;

unsigned enum_from_name(const EnumNames *names, const char *name);

typedef struct Schema Schema;

typedef struct {
    const char *name;
    size_t offset;
    FieldKind kind;
    const EnumNames *names;
    const Schema *schema;
    size_t count;
    bool detail; /* trends do not need it */
} SchemaField;

struct Schema {
    size_t size;
    const SchemaField *fields;
    size_t count;
};

/* The layout of every ARRAY. */
typedef ARRAY(char) AnyArray;

typedef struct {
    /* Gives the text to store in place of `text`: itself, or another in the arena. */
    const char *(*apply)(const void *context, Arena *arena, const char *text);
    const void *context;
} TextFilter;

/* `filter` may be NULL. */
void schema_encode(Buf *out, const Schema *schema, const void *value, const TextFilter *filter);

/* Fills `value`, a zeroed struct, and cuts `text` up in doing so. False if it asks for too much
 * memory. Without `details`, those fields are left unknown. */
bool schema_decode(char *text, const Schema *schema, void *value, Arena *arena, bool details);

#endif
