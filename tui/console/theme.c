#include "tui/console/theme.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "probes/base/spelling.h"
#include "probes/base/str.h"
#include "probes/config/ini.h"

static const char DARK[] = {
#include "themes/dark.ini.inc"
};
static const char LIGHT[] = {
#include "themes/light.ini.inc"
};
static const char HIGH_CONTRAST[] = {
#include "themes/high-contrast.ini.inc"
};
static const char MONO[] = {
#include "themes/mono.ini.inc"
};

static const char *const SHIPPED_NAMES[] = {"dark", "light", "high-contrast", "mono", NULL};
static const char *const SHIPPED_TEXTS[] = {DARK, LIGHT, HIGH_CONTRAST, MONO};

static const char *const ROLES[STYLE_COUNT + 1] = {
    [STYLE_TEXT] = "text",
    [STYLE_FAINT] = "faint",
    [STYLE_LABEL] = "label",
    [STYLE_TITLE] = "title",
    [STYLE_BORDER] = "border",
    [STYLE_HEADING] = "heading",
    [STYLE_ACCENT] = "accent",
    [STYLE_GOOD] = "good",
    [STYLE_WARNING] = "warning",
    [STYLE_CRITICAL] = "critical",
    [STYLE_UNKNOWN] = "unknown",
    [STYLE_INFLOW] = "inflow",
    [STYLE_OUTFLOW] = "outflow",
    [STYLE_SELECTED] = "mark",
    [STYLE_CURSOR] = "cursor",
    [STYLE_TAB] = "tab",
    [STYLE_BADGE_GOOD] = "badge_good",
    [STYLE_BADGE_WARNING] = "badge_warning",
    [STYLE_BADGE_CRITICAL] = "badge_critical",
    [STYLE_BADGE_UNKNOWN] = "badge_unknown",
    [STYLE_ALARM] = "alarm",
};

/* COLOURS is in numeric order from COLOUR_DEFAULT, and ATTRIBUTES is in bit order. */
static const char *const COLOURS[] = {"default", "black",   "red",  "green", "yellow",
                                      "blue",    "magenta", "cyan", "white", NULL};
static const char *const ATTRIBUTES[] = {"bold", "dim", "underline", "reverse", NULL};

static int index_of(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(words[i], word) == 0)
            return i;
    return -1;
}

static Strings list_of(Arena *arena, const char *const *words)
{
    Strings all = {0};
    while (*words)
        *ARRAY_PUSH(arena, all) = *words++;
    return all;
}

static const char *join_words(Arena *arena, const char *const *words)
{
    return str_join(arena, list_of(arena, words), ", ");
}

/* Returns "did you mean WORD? Use", or just "use". */
static const char *suggest(Arena *arena, const char *typed, const char *const *words)
{
    const char *nearest = spelling_nearest(typed, list_of(arena, words));
    return nearest ? arena_printf(arena, "did you mean %s? Use", nearest) : "use";
}

static int colour_of(const char *word)
{
    Number number = number_parse(word, 10);
    if (number >= 0 && number <= 255)
        return (int)number;
    int index = index_of(COLOURS, word);
    return index < 0 ? COLOUR_UNSET : COLOUR_DEFAULT + index;
}

static bool parse_appearance(Arena *arena, const char *text, Appearance *appearance, Error *error)
{
    *appearance = (Appearance){COLOUR_UNSET, COLOUR_UNSET, 0};
    Strings words = str_split(arena, text, " \t,");
    for (size_t i = 0; i < words.count; i++) {
        bool background = strcasecmp(words.items[i], "on") == 0 && i + 1 < words.count;
        const char *word = words.items[i += background];
        int attribute = index_of(ATTRIBUTES, word), colour = colour_of(word);
        if (colour != COLOUR_UNSET)
            *(background ? &appearance->background : &appearance->foreground) = colour;
        else if (attribute >= 0 && !background)
            appearance->attributes |= 1U << attribute;
        else
            return FAIL(error, ERROR_MALFORMED,
                        "\"%s\" is not a colour; use 0 to 255, %s, or add %s", word,
                        join_words(arena, COLOURS), join_words(arena, ATTRIBUTES));
    }
    return true;
}

static bool fits_8_colours(Appearance appearance)
{
    return appearance.foreground < 8 && appearance.background < 8;
}

/* A value lists alternatives, separated by "|". Each palette uses the last that it can show. */
static bool set_role(Arena *arena, const IniEntry *entry, Theme *theme, Error *error)
{
    int role = index_of(ROLES, entry->key);
    if (role < 0)
        return FAIL(error, ERROR_MALFORMED, "there is no role \"%s\"; %s one of %s", entry->key,
                    suggest(arena, entry->key, ROLES), join_words(arena, ROLES));
    Strings alternatives = str_split(arena, entry->value, "|");
    if (!alternatives.count || *entry->value == '#')
        return FAIL(error, ERROR_MALFORMED,
                    "%s has no colour; give a name or a number from 0 to 255, not #rrggbb",
                    entry->key);
    for (size_t i = 0; i < alternatives.count; i++) {
        Appearance *appearance = &theme->appearances[PALETTE_256][role];
        if (!parse_appearance(arena, alternatives.items[i], appearance, error))
            return false;
        if (fits_8_colours(*appearance))
            theme->appearances[PALETTE_8][role] = *appearance;
    }
    return true;
}

static bool is_base(const IniEntry *entry)
{
    return str_equal(entry->key, "base");
}

static bool add_location(const Ini *ini, const IniEntry *entry, Error *error)
{
    return error_wrap(error, "%s:%d: %s", ini->origin, entry->line, error->text);
}

static bool set_roles(Arena *arena, const Ini *ini, Theme *theme, Error *error)
{
    FOR_EACH (const IniSection, section, ini->sections)
        FOR_EACH (const IniEntry, entry, section->entries)
            if (!is_base(entry) && !set_role(arena, entry, theme, error))
                return add_location(ini, entry, error);
    return true;
}

static bool load_shipped(Arena *arena, const char *name, Theme *theme, Error *error)
{
    int index = index_of(SHIPPED_NAMES, name);
    if (index < 0)
        return FAIL(error, ERROR_MALFORMED, "there is no theme \"%s\"; %s one of %s", name,
                    suggest(arena, name, SHIPPED_NAMES), join_words(arena, SHIPPED_NAMES));
    Ini ini;
    return ini_read_text(arena, name, SHIPPED_TEXTS[index], &ini, error) &&
           set_roles(arena, &ini, theme, error);
}

static bool load_file(Arena *arena, const char *path, Theme *theme, Error *error)
{
    Ini ini;
    if (!ini_read_file(arena, path, &ini, error) ||
        !load_shipped(arena, SHIPPED_NAMES[0], theme, error))
        return false;
    FOR_EACH (const IniSection, section, ini.sections)
        FOR_EACH (const IniEntry, entry, section->entries)
            if (is_base(entry) && !load_shipped(arena, entry->value, theme, error))
                return add_location(&ini, entry, error);
    return set_roles(arena, &ini, theme, error);
}

static bool load(Arena *arena, const char *name, Theme *theme, Error *error)
{
    if (!load_shipped(arena, "mono", theme, error))
        return false;
    memcpy(theme->appearances[PALETTE_NONE], theme->appearances[PALETTE_8],
           sizeof theme->appearances[0]);
    if (index_of(SHIPPED_NAMES, name) >= 0)
        return load_shipped(arena, name, theme, error);
    if (strpbrk(name, "/.") || access(name, F_OK) == 0)
        return load_file(arena, name, theme, error);
    return FAIL(error, ERROR_MALFORMED, "there is no theme \"%s\"; %s a file, or one of %s", name,
                suggest(arena, name, SHIPPED_NAMES), join_words(arena, SHIPPED_NAMES));
}

bool theme_load(const char *name, Theme *theme, Error *error)
{
    Arena *arena = arena_new();
    *theme = (Theme){0};
    bool loaded = load(arena, name ? name : SHIPPED_NAMES[0], theme, error);
    arena_free(arena);
    return loaded;
}

/* Returns `top`, with its unset colours taken from `bottom`. */
static Appearance overlay(Appearance top, Appearance bottom)
{
    return (Appearance){top.foreground == COLOUR_UNSET ? bottom.foreground : top.foreground,
                        top.background == COLOUR_UNSET ? bottom.background : top.background,
                        top.attributes};
}

Appearance theme_appearance(const Theme *theme, Palette palette, Style style, bool under_cursor)
{
    const Appearance *appearances = theme->appearances[palette];
    Appearance appearance = appearances[style];
    if (under_cursor) {
        bool keeps_colours = !(appearances[STYLE_CURSOR].attributes & ATTRIBUTE_REVERSE);
        appearance = keeps_colours ? overlay(appearances[STYLE_CURSOR], appearance)
                                   : appearances[STYLE_CURSOR];
    }
    return overlay(overlay(appearance, appearances[STYLE_TEXT]),
                   (Appearance){COLOUR_DEFAULT, COLOUR_DEFAULT, 0});
}
