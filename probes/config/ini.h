/* Reads INI files as people save them. Line endings, a BOM, indentation, the letter case of keys,
 * quotes around a value and a comment after a value make no difference to the result. */
#ifndef AMQTOP_CONFIG_INI_H
#define AMQTOP_CONFIG_INI_H

#include "probes/base/arena.h"
#include "probes/base/error.h"

enum { INI_FILE_LIMIT = 1024 * 1024, INI_LINE_LIMIT = 8192 }; /* bytes */

typedef struct {
    int line;
    const char *key;   /* in lower case, with `_` for `-` */
    const char *value; /* may be empty */

    /* A space followed by `#` or `;` starts a comment. If a comment was cut from an unquoted value,
     * this is the whole value, for keys in which those characters have a meaning. Otherwise it is
     * NULL. */
    const char *with_comment;
} IniEntry;

typedef struct {
    int line;
    const char *kind; /* the heading's first word, in lower case; "" before any heading */
    const char *name; /* the rest of the heading, as typed; may be empty */
    ARRAY(IniEntry) entries;
} IniSection;

/* Sections and entries are in the order of the text. Repeated and empty ones are included. */
typedef struct {
    const char *origin; /* the name of the text in errors */
    ARRAY(IniSection) sections;
} Ini;

/* The result belongs to the arena. An error starts with "ORIGIN:LINE: " or "ORIGIN: ", and never
 * quotes the text. */
bool ini_read_file(Arena *arena, const char *path, Ini *ini, Error *error);
bool ini_read_text(Arena *arena, const char *origin, const char *text, Ini *ini, Error *error);

/* Returns the text that ini_read_file() would parse, in the arena; or NULL. */
const char *ini_file_text(Arena *arena, const char *path, Error *error);

#endif
