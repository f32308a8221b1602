/* INI text as people save it. Line ends, a BOM, indentation, the letter case of keys, quotes round
 * a value and comments after one make no difference to what is read. */
#ifndef AMQTOP_CONFIG_INI_H
#define AMQTOP_CONFIG_INI_H

#include "probes/base/arena.h"
#include "probes/base/error.h"

enum { INI_FILE_LIMIT = 1024 * 1024, INI_LINE_LIMIT = 8192 }; /* bytes */

typedef struct {
    int line;
    const char *key;   /* in lower case, with `_` for `-` */
    const char *value; /* may be empty */

    /* A blank and then `#` or `;` starts a comment. Where one was cut from an unquoted value, this
     * is the value with it, for keys that give those marks a meaning. Otherwise NULL. */
    const char *with_comment;
} IniEntry;

typedef struct {
    int line;
    const char *kind; /* the heading's first word, in lower case; "" before any heading */
    const char *name; /* the rest of the heading, as typed; may be empty */
    ARRAY(IniEntry) entries;
} IniSection;

/* Everything is in the order of the text, repeats and empty sections included. */
typedef struct {
    const char *origin; /* what errors call it */
    ARRAY(IniSection) sections;
} Ini;

/* The result belongs to the arena. An error starts with "ORIGIN:LINE: " or "ORIGIN: ", and never
 * quotes the text. */
bool ini_read_file(Arena *arena, const char *path, Ini *ini, Error *error);
bool ini_read_text(Arena *arena, const char *origin, const char *text, Ini *ini, Error *error);

#endif
