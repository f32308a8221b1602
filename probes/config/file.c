#include "probes/config/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes/base/spelling.h"
#include "probes/base/str.h"
#include "probes/config/ini.h"

const Section *sections_find(Sections sections, const char *name)
{
    FOR_EACH (const Section, section, sections)
        if (strcasecmp(section->name, name) == 0)
            return section;
    return NULL;
}

static const char *place(Arena *arena, const ConfigFile *file, int line)
{
    return arena_printf(arena, "%s:%d", file->path, line);
}

static const char *directory_of(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? arena_strndup(arena, path, (size_t)(slash - path)) : NULL;
}

static bool add_entry(Arena *arena, const ConfigFile *file, const IniEntry *entry, bool in_pair,
                      Settings *settings, Error *error)
{
    const char *where = place(arena, file, entry->line);
    RawValue typed = {arena, entry->value, entry->uncut, directory_of(arena, file->path),
                      file->allow_words};
    Setting setting;
    if (!setting_check(where, entry->key, &typed, &setting, error))
        return false;
    if (setting.key->scope == SCOPE_PAIR && !in_pair)
        return FAIL(error, ERROR_MALFORMED,
                    "%s: %s is for the whole pair; move it under [pair NAME]", where, entry->key);
    const Setting *rival = settings_find(*settings, setting.key);
    if (rival)
        return FAIL(error, ERROR_MALFORMED, "%s: %s is already set on line %s; keep one of the two",
                    where, rival->key->name, strrchr(rival->where, ':') + 1);
    settings_put(arena, settings, setting);
    return true;
}

static bool check_heading(const char *where, const IniSection *section, Error *error)
{
    if (!*section->kind)
        return FAIL(error, ERROR_MALFORMED,
                    "%s: a key before any heading; put [pair NAME] above it", where);
    if (!str_equal(section->kind, "pair") && !str_equal(section->kind, "broker"))
        return FAIL(error, ERROR_MALFORMED,
                    "%s: unknown heading [%.40s]; write [pair NAME] or [broker NAME]", where,
                    section->kind);
    return *section->name ||
           FAIL(error, ERROR_MALFORMED, "%s: the heading has no name; write [%s NAME]", where,
                section->kind);
}

static bool add_section(Arena *arena, ConfigFile *file, const IniSection *typed, Error *error)
{
    Section section = {.name = typed->name, .where = place(arena, file, typed->line)};
    if (!check_heading(section.where, typed, error))
        return false;
    bool is_pair = str_equal(typed->kind, "pair");
    Sections *sections = is_pair ? &file->pairs : &file->brokers;
    const Section *twin = sections_find(*sections, section.name);
    if (twin)
        return FAIL(error, ERROR_MALFORMED,
                    "%s: [%s %.80s] is on line %s too; merge or rename them", section.where,
                    typed->kind, section.name, strrchr(twin->where, ':') + 1);
    if (typed->entries.count > CONFIG_KEY_LIMIT)
        return FAIL(error, ERROR_TOO_LARGE, "%s: more than %d keys in the section; %s",
                    section.where, CONFIG_KEY_LIMIT, "mute a finding for all its subjects at once");
    FOR_EACH (const IniEntry, entry, typed->entries)
        if (!add_entry(arena, file, entry, is_pair, &section.settings, error))
            return false;
    if (is_pair && !settings_find(section.settings, key_find("brokers")))
        return FAIL(error, ERROR_MALFORMED, "%s: the pair has no brokers; add brokers = NAME, NAME",
                    section.where);
    *ARRAY_PUSH(arena, *sections) = section;
    return true;
}

static bool names_contain(Strings names, const char *name)
{
    FOR_EACH (const char *, each, names)
        if (strcasecmp(*each, name) == 0)
            return true;
    return false;
}

/* A section that no pair uses is a slip if some broker has none; else it is only a spare. */
static bool check_broker_names(Arena *arena, const ConfigFile *file, Error *error)
{
    Strings used = {0}, bare = {0};
    FOR_EACH (const Section, pair, file->pairs) {
        Strings names =
            value_items(arena, settings_find(pair->settings, key_find("brokers"))->value);
        FOR_EACH (const char *, name, names)
            *(sections_find(file->brokers, *name) ? ARRAY_PUSH(arena, used)
                                                  : ARRAY_PUSH(arena, bare)) = *name;
    }
    FOR_EACH (const Section, broker, file->brokers)
        if (bare.count && !names_contain(used, broker->name))
            return FAIL(
                error, ERROR_MALFORMED, "%s: no pair has a broker \"%.80s\"; %s", broker->where,
                broker->name,
                spelling_suggestion(arena, broker->name, bare, "name it in brokers, or remove it"));
    return true;
}

static const char *default_path(Arena *arena)
{
    const char *directory = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    if (directory && *directory == '/')
        return arena_printf(arena, "%s/amqtop/config.ini", directory);
    return home && *home ? arena_printf(arena, "%s/.config/amqtop/config.ini", home) : NULL;
}

static bool find_file(Arena *arena, const char *given, ConfigFile *file, Error *error)
{
    if (given) {
        file->path = VALUE_LOCAL_PATH.check(&(RawValue){.arena = arena, .text = given}, error);
        return file->path || FAIL(error, ERROR_MALFORMED, "--config %s", error->text);
    }
    file->path = default_path(arena);
    if (file->path && (access(file->path, F_OK) == 0 || errno != ENOENT))
        return true;
    return FAIL(error, ERROR_FAILED,
                "no pair to watch; run amqtop HOST HOST, or describe one in %s",
                file->path ? file->path : "a file named by --config");
}

bool config_file_read(Arena *arena, const char *path, AllowWords allow_words, ConfigFile *file,
                      Error *error)
{
    *file = (ConfigFile){.allow_words = allow_words};
    Ini ini;
    if (!find_file(arena, path, file, error) || !ini_read_file(arena, file->path, &ini, error))
        return false;
    if (ini.sections.count > CONFIG_SECTION_LIMIT)
        return FAIL(error, ERROR_TOO_LARGE, "%s: more than %d sections; split the file", file->path,
                    CONFIG_SECTION_LIMIT);
    FOR_EACH (const IniSection, section, ini.sections)
        if (!add_section(arena, file, section, error))
            return false;
    if (!file->pairs.count)
        return FAIL(error, ERROR_MALFORMED,
                    "%s: no pair in it; add [pair NAME], and below it brokers = NAME, NAME",
                    file->path);
    return check_broker_names(arena, file, error);
}

const Section *config_file_pair(Arena *arena, const ConfigFile *file, const char *name,
                                Error *error)
{
    if (!name && file->pairs.count == 1)
        return file->pairs.items;
    const Section *found = name ? sections_find(file->pairs, name) : NULL;
    if (found)
        return found;
    Strings names = {0};
    FOR_EACH (const Section, pair, file->pairs)
        *ARRAY_PUSH(arena, names) = pair->name;
    const char *list =
        arena_printf(arena, "choose with --pair from %s", str_join(arena, names, ", "));
    if (name)
        error_set(error, ERROR_MALFORMED, "%s: no pair \"%.80s\"; %s", file->path, name,
                  spelling_suggestion(arena, name, names, list));
    else
        error_set(error, ERROR_MALFORMED, "%s: several pairs; %s", file->path, list);
    return NULL;
}
