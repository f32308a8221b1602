/* Encodes a tree of structs as text. A Schema lists the fields of one struct, and drives both the
 * encoder and the decoder.
 *
 * The text is stored by column, because similar values then lie together and compress well. Each
 * field has one line: its path, and then one cell for each struct that has the field, all separated
 * by tabs. The cell of an array is its length, and the items of all such arrays share the lines
 * below. A review with two findings, of which the first has two lines of evidence and the second
 * has one, includes:
 *
 *   findings                2
 *   findings.id             dlq-not-empty   no-standby
 *   findings.evidence       2               1
 *   findings.evidence.text  depth 3         no consumer   mq-b is down
 *
 * The decoder looks lines up by path. So it skips a field that a later release added, and reads a
 * missing or empty cell as unknown. In a text cell, \t, \n and \\ are escapes, and \e is the empty
 * string. */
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
    FIELD_ENUM, /* an enum, stored by name */
    FIELD_TEXT,
    FIELD_NAME,     /* text that is never NULL */
    FIELD_TEMPLATE, /* stored as its text; must follow the name that fills it */
    FIELD_SPANS,    /* the durations of a Trend's samples */
    FIELD_RATES,    /* the rates of a Trend's samples; must follow its FIELD_SPANS */

    /* These contain structs of another schema. */
    FIELD_INLINE,   /* `count` structs, in place */
    FIELD_POINTER,  /* never NULL */
    FIELD_OPTIONAL, /* a pointer or NULL */
    FIELD_ARRAY,
} FieldKind;

typedef struct {
    const char *(*name)(unsigned value); /* may return NULL */
    unsigned count;
    unsigned if_unknown; /* the value for a name that this release does not know */
} EnumNames;

unsigned enum_from_name(const EnumNames *names, const char *name);

/* How much of a record is decoded. Each includes the one before, and the rest is left unknown. */
typedef enum {
    DECODE_PAIR,    /* no destinations */
    DECODE_FIGURES, /* the destinations' figures, but no rates and no findings */
    DECODE_ALL,
} RecordScope;

typedef struct Schema Schema;

typedef struct {
    const char *name;
    size_t offset;
    FieldKind kind;
    const EnumNames *names;
    const Schema *schema;
    size_t count;
    size_t name_offset; /* of a template's name */
    RecordScope scope;  /* the least that has this field */
} SchemaField;

struct Schema {
    size_t size;
    const SchemaField *fields;
    size_t count;
};

/* The layout of every ARRAY. */
typedef ARRAY(char) AnyArray;

typedef struct {
    /* Returns `text` itself, or a replacement in the arena, which is stored instead. */
    const char *(*apply)(const void *context, Arena *arena, const char *text);
    const void *context;
} TextFilter;

/* Takes the next part of the text. All of it may be many times larger than it is compressed. */
typedef void TextWriter(void *context, const Buf *text);

/* `filter` may be NULL. */
void schema_encode(TextWriter *write, void *context, const Schema *schema, const void *value,
                   const TextFilter *filter);

/* Whether the text that starts at `line` is of a field that `scope` leaves out. */
bool schema_is_beyond(const Schema *schema, const char *line, RecordScope scope);

/* Fills `value`, which is a zeroed struct, and overwrites `text` in doing so. Returns false if the
 * text asks for too much memory. */
bool schema_decode(char *text, const Schema *schema, void *value, Arena *arena, RecordScope scope);

#endif
