#include "probes/checks/mkahadb.h"

#include <stdio.h>
#include <string.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"

static const char *const SCHEMES[] = {
    [DESTINATION_QUEUE] = "queue://", [DESTINATION_TOPIC] = "topic://"};
static const char HEX[] = "0123456789abcdef";
static const char PLAIN[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.#";

/* Reads one UTF-8 character and advances `*text`. mbrtowc() would fail in the C locale. */
static unsigned take_character(const unsigned char **text)
{
    unsigned code = *(*text)++;
    int more = code >= 0xF0 ? 3 : code >= 0xE0 ? 2 : code >= 0xC0;
    code &= more ? 0x3FU >> more : 0xFF;
    for (; more > 0 && (**text & 0xC0) == 0x80; more--)
        code = code << 6 | (*(*text)++ & 0x3FU);
    return code;
}

/* Java escapes each UTF-16 unit, in two digits or in four. */
static void add_encoded(Buf *name, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        size_t plain = strspn((const char *)at, PLAIN);
        buf_add(name, at, plain);
        at += plain;
        if (!*at)
            break;
        unsigned code = take_character(&at);
        if (code > 0xFFFF)
            buf_printf(name, "#%04x#%04x", 0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF));
        else if (code > 0xFF)
            buf_printf(name, "#%04x", code);
        else /* every name has three of these, and printf would take most of a poll's routing */
            buf_add(name, (char[]){'#', HEX[code >> 4], HEX[code & 0xF]}, 3);
    }
}

StoreName mkahadb_name(DestinationKind kind, const char *pattern)
{
    Buf whole = {0};
    if (!pattern)
        buf_add_text(&whole, MKAHADB_CATCH_ALL);
    else if (!strchr(pattern, ','))
        add_encoded(&whole, SCHEMES[kind]);
    add_encoded(&whole, pattern ? pattern : "");

    StoreName name;
    size_t cut = whole.length > MKAHADB_NAME_LIMIT ? whole.length - MKAHADB_NAME_LIMIT : 0;
    snprintf(name.text, sizeof name.text, "%s", buf_text(&whole) + cut);
    buf_free(&whole);
    return name;
}

static Number escaped_unit(const char *at, size_t digits)
{
    char text[5] = {0};
    if (*at == '#' && strspn(at + 1, HEX) >= digits)
        memcpy(text, at + 1, digits);
    return number_parse(text, 16);
}

/* Returns the length of the escape at `at`, or 0. An escape is read as two digits, unless that
 * gives a control character or a character that mKahaDB would not have escaped. */
static size_t read_escape(const char *at, unsigned *code)
{
    Number narrow = escaped_unit(at, 2), wide = escaped_unit(at, 4);
    Number low = wide >= 0xD800 && wide < 0xDC00 ? escaped_unit(at + 5, 4) : UNKNOWN;
    bool pair = low >= 0xDC00 && low < 0xE000;
    bool printable =
        narrow >= 0xA0 || (narrow >= ' ' && narrow < 0x7F && !strchr(PLAIN, (int)narrow));
    if (pair)
        *code = (unsigned)((wide - 0xD7C0) << 10 | (low & 0x3FF));
    else if (printable || wide > 0xFF)
        *code = (unsigned)(printable ? narrow : wide);
    return pair ? 10 : printable ? 3 : wide > 0xFF ? 5 : 0;
}

static void add_character(Buf *text, unsigned code)
{
    static const unsigned LEAD[] = {0x00, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buf_printf(text, "%c", (int)(LEAD[more] | code >> 6 * more));
    while (more-- > 0)
        buf_printf(text, "%c", (int)(0x80 | (code >> 6 * more & 0x3F)));
}

char *mkahadb_decode(Arena *arena, const char *directory)
{
    Buf text = {0};
    for (const char *at = directory; *at; at++) {
        unsigned code = 0;
        size_t length = read_escape(at, &code);
        if (length)
            add_character(&text, code);
        else
            buf_add(&text, at, 1);
        at += length ? length - 1 : 0;
    }
    return buf_finish(&text, arena);
}

const char *mkahadb_label(Arena *arena, const char *directory)
{
    return str_equal(directory, MKAHADB_CATCH_ALL) ? "everything else"
                                                   : mkahadb_decode(arena, directory);
}

bool mkahadb_read_name(Arena *arena, const char *directory, StoreFilter *filter)
{
    *filter = (StoreFilter){0};
    if (str_equal(directory, MKAHADB_CATCH_ALL))
        return true;
    const char *text = mkahadb_decode(arena, directory);
    for (size_t kind = 0; kind < COUNT_OF(SCHEMES); kind++)
        if (str_starts(text, SCHEMES[kind]))
            *filter =
                (StoreFilter){(DestinationKind)kind, .pattern = str_after(text, SCHEMES[kind])};
    /* The name of a composite destination has no scheme. Queues are the more common kind. */
    if (!filter->pattern && strchr(text, ',') && strlen(directory) < MKAHADB_NAME_LIMIT)
        filter->pattern = text;
    return filter->pattern != NULL;
}

/* `pattern` and `name` each end at a NUL or a comma. */
static bool segments_match(const char *pattern, const char *name)
{
    for (bool name_ended = false;;) {
        size_t pattern_length = strcspn(pattern, ".,"), name_length = strcspn(name, ".,");
        if (pattern_length == 1 && *pattern == '>')
            return true;
        bool any = pattern_length == 1 && *pattern == '*';
        if (name_ended ||
            (!any && (pattern_length != name_length || memcmp(pattern, name, name_length) != 0)))
            return false;
        name_ended = name[name_length] != '.';
        if (pattern[pattern_length] != '.')
            return name_ended;
        pattern += pattern_length + 1;
        name += name_length + !name_ended;
    }
}

bool mkahadb_matches(const char *pattern, const char *name)
{
    for (const char *part = pattern; part; part = strchr(part, ',')) {
        part += strspn(part, ", ");
        if (segments_match(part, name))
            return true;
    }
    return false;
}

static bool is_wildcard(const char *pattern)
{
    return strpbrk(pattern, "*>") != NULL;
}

/* Follows ActiveMQDestination.compare(). Returns less than 0 if `a` wins, and 0 if each pattern
 * covers the other. */
static int compare(const StoreFilter *a, const StoreFilter *b, const char *name)
{
    if (str_equal(a->pattern, name) || !b->pattern)
        return -1;
    if (str_equal(b->pattern, name) || !a->pattern)
        return 1;
    bool a_covers = is_wildcard(a->pattern) && mkahadb_matches(a->pattern, b->pattern);
    bool b_covers = is_wildcard(b->pattern) && mkahadb_matches(b->pattern, a->pattern);
    return a_covers || b_covers ? a_covers - b_covers : strcmp(a->pattern, b->pattern);
}

const StoreFilter *mkahadb_choose(StoreFilters filters, DestinationKind kind, const char *name,
                                  bool *ambiguous)
{
    const StoreFilter *best = NULL;
    *ambiguous = false;
    FOR_EACH (const StoreFilter, filter, filters) {
        if (filter->pattern && (filter->kind != kind || !mkahadb_matches(filter->pattern, name)))
            continue;
        int order = best ? compare(filter, best, name) : -1;
        if (order <= 0)
            *ambiguous = order == 0;
        if (order < 0)
            best = filter;
    }
    return best;
}

StoreName mkahadb_directory(const StoreFilter *filter, DestinationKind kind, const char *name)
{
    return filter->per_destination ? mkahadb_name(kind, name)
                                   : mkahadb_name(filter->kind, filter->pattern);
}
