#include "probes/config/ini.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes/base/str.h"

static const char SPACES[] = " \t";
static const char NO_BREAK_SPACE[] = "\u00a0";
static const char BOM[] = "\xef\xbb\xbf";

typedef struct {
    Arena *arena;
    Ini *ini;
    int line;
    const char *value; /* of the current line */
} Reader;

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, SPACES);
}

static char *trimmed(Arena *arena, const char *text, size_t length)
{
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    size_t indent = length ? strspn(text, " \t\v\f") : 0;
    return arena_strndup(arena, text + indent, length - indent);
}

static bool is_comment_or_end(const char *text)
{
    return strchr("#;", *skip_spaces(text)) != NULL;
}

/* Returns what is inside the quotes if they enclose all of `text`, or else NULL. A command such as
 * `"a b" c` keeps its quotes. */
static const char *unquoted(Arena *arena, const char *text)
{
    static const char *const QUOTES[][2] = {
        {"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};
    for (size_t i = 0; i < COUNT_OF(QUOTES); i++) {
        const char *inside = str_after(text, QUOTES[i][0]);
        const char *close = inside ? strstr(inside, QUOTES[i][1]) : NULL;
        const char *rest = close ? close + strlen(QUOTES[i][1]) : NULL;
        if (rest && (!*rest || (isblank((unsigned char)*rest) && is_comment_or_end(rest))))
            return arena_strndup(arena, inside, (size_t)(close - inside));
    }
    return NULL;
}

/* A # or ; starts a comment after a space. At the start of a value it does so only before a space,
 * since a colour is written #rrggbb. */
static const char *find_comment(const char *value)
{
    for (const char *sign = value; (sign = strpbrk(sign, "#;")); sign++)
        if (isblank((unsigned char)(sign == value ? sign[1] : sign[-1])))
            return sign;
    return NULL;
}

static char *normalized_key(Arena *arena, const char *text)
{
    char *key = arena_strdup(arena, text);
    for (char *letter = key; *letter; letter++)
        if (*letter == '-')
            *letter = '_';
        else if (*letter >= 'A' && *letter <= 'Z')
            *letter = (char)(*letter - 'A' + 'a');
    return key;
}

static IniSection *current_section(Reader *reader)
{
    Ini *ini = reader->ini;
    if (!ini->sections.count)
        *ARRAY_PUSH(reader->arena, ini->sections) =
            (IniSection){.line = reader->line, .kind = "", .name = ""};
    return &ini->sections.items[ini->sections.count - 1];
}

/* inih's handler. See parse_entry() for why it gets no value. */
static int add_entry(void *context, const char *heading, const char *key, const char *no_value)
{
    (void)heading, (void)no_value;
    Reader *reader = context;
    Arena *arena = reader->arena;
    const char *value = reader->value;
    IniEntry entry = {reader->line, normalized_key(arena, key), unquoted(arena, value), NULL};
    if (!entry.value) {
        const char *comment = find_comment(value);
        entry.value = trimmed(arena, value, comment ? (size_t)(comment - value) : strlen(value));
        entry.with_comment = comment ? arena_strdup(arena, value) : NULL;
    }
    IniSection *section = current_section(reader);
    *ARRAY_PUSH(arena, section->entries) = entry;
    return *key != '\0';
}

/* Adds a KEY = VALUE line, and skips a comment or an empty line. False for anything else.
 *
 * Upstream's inih is configured when it is compiled. By default it reads only 199 bytes of a line,
 * and cuts a value at " ;" even within quotes. So inih is given the line only up to its separator,
 * and the value is taken from the whole line. */
static bool parse_entry(Reader *reader, const char *line)
{
    enum { MAX_KEY_BYTES = 128 }; /* a longer key is unknown, whether or not it is cut */
    Arena *arena = reader->arena;
    const char *separator = line + strcspn(line, "=:"), *value = separator + (*separator != '\0');
    reader->value = trimmed(arena, value, strlen(value));
    const char *key = trimmed(arena, line, (size_t)(separator - line));
    const char *start = arena_printf(arena, "%.*s%.1s", MAX_KEY_BYTES, key, separator);
    return ini_parse_string(start, add_entry, reader) == 0;
}

/* Headings are parsed here, because inih truncates a long heading and does not report a section
 * without keys. */
static bool add_section(Reader *reader, const char *line)
{
    Arena *arena = reader->arena;
    const char *close = strrchr(line, ']');
    for (const char *early = line; (early = strchr(early + 1, ']')) && early < close;)
        if (is_comment_or_end(early + 1))
            close = early;
    if (!close || !is_comment_or_end(close + 1))
        return false;
    const char *heading = trimmed(arena, line + 1, (size_t)(close - line - 1));
    size_t kind_length = strcspn(heading, SPACES);
    const char *name = skip_spaces(heading + kind_length), *bare = unquoted(arena, name);
    *ARRAY_PUSH(arena, reader->ini->sections) =
        (IniSection){.line = reader->line,
                     .kind = normalized_key(arena, arena_strndup(arena, heading, kind_length)),
                     .name = bare ? bare : name};
    return kind_length > 0;
}

/* Replaces the no-break spaces that text pasted from a web page contains. From the first quote on
 * they are kept, as they may be intended. */
static char *with_plain_spaces(Arena *arena, const char *text, size_t length)
{
    char *line = arena_strndup(arena, text, length), *to = line;
    const char *from = line;
    while (*from && *from != '"' && *from != '\'')
        if (str_starts(from, NO_BREAK_SPACE)) {
            *to++ = ' ';
            from += strlen(NO_BREAK_SPACE);
        } else {
            *to++ = *from++;
        }
    memmove(to, from, strlen(from) + 1);
    return trimmed(arena, line, strlen(line));
}

static bool read_line(Reader *reader, const char *text, size_t length, Error *error)
{
    const char *origin = reader->ini->origin;
    if (length > INI_LINE_LIMIT)
        return FAIL(error, ERROR_TOO_LARGE, "%s:%d: the line is longer than %d bytes; shorten it",
                    origin, reader->line, INI_LINE_LIMIT);
    const char *line = with_plain_spaces(reader->arena, text, length);
    if (*line == '[')
        return add_section(reader, line) ||
               FAIL(error, ERROR_MALFORMED,
                    "%s:%d: write a heading as [KIND NAME], alone on its line", origin,
                    reader->line);
    return parse_entry(reader, line) ||
           FAIL(error, ERROR_MALFORMED, "%s:%d: write KEY = VALUE, or start a comment with #",
                origin, reader->line);
}

bool ini_read_text(Arena *arena, const char *origin, const char *text, Ini *ini, Error *error)
{
    *ini = (Ini){.origin = arena_strdup(arena, origin)};
    Reader reader = {arena, ini, .line = 1};
    for (; *text; reader.line++) {
        text += str_starts(text, BOM) ? strlen(BOM) : 0;
        size_t length = strcspn(text, "\r\n");
        if (!read_line(&reader, text, length, error))
            return false;
        text += length;
        text += str_starts(text, "\r\n") ? 2 : *text != '\0';
    }
    return true;
}

/* `text` must be zeroed, and two bytes longer than the limit. */
static bool load(const char *path, char *text, Error *error)
{
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, INI_FILE_LIMIT + 1, file) : 0;
    int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (cause == EISDIR)
        return FAIL(error, ERROR_FAILED, "%s: this is a directory; name a file in it", path);
    if (cause)
        return FAIL(error, ERROR_FAILED, "%s: cannot be read: %s", path, strerror(cause));
    if (length > INI_FILE_LIMIT)
        return FAIL(error, ERROR_TOO_LARGE, "%s: larger than 1 MiB; is it the right file?", path);
    if (strlen(text) < length)
        return FAIL(error, ERROR_MALFORMED, "%s: this is UTF-16 or not text; save it as UTF-8",
                    path);
    return true;
}

const char *ini_file_text(Arena *arena, const char *path, Error *error)
{
    char *text = xcalloc(INI_FILE_LIMIT + 2, 1);
    const char *copy = load(path, text, error) ? arena_strdup(arena, text) : NULL;
    secret_free(text);
    return copy;
}

bool ini_read_file(Arena *arena, const char *path, Ini *ini, Error *error)
{
    char *text = xcalloc(INI_FILE_LIMIT + 2, 1);
    bool read = load(path, text, error) && ini_read_text(arena, path, text, ini, error);
    secret_free(text);
    return read;
}
