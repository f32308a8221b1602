#include "probes/config/new_pair.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"
#include "probes/config/ini.h"

/* The text */

void new_pair_set(NewPair *pair, const char *broker, const char *key, const char *value)
{
    NewSetting setting = {broker, key_find(key), arena_strdup(pair->arena, value)};
    FOR_EACH (NewSetting, earlier, pair->settings)
        if (str_equal(earlier->broker, broker) && keys_conflict(earlier->key, setting.key)) {
            *earlier = setting;
            return;
        }
    *ARRAY_PUSH(pair->arena, pair->settings) = setting;
}

static bool has_setting(const NewPair *pair, const char *key)
{
    FOR_EACH (const NewSetting, setting, pair->settings)
        if (keys_conflict(setting->key, key_find(key)))
            return true;
    return false;
}

static const IniSection *only_section(Arena *arena, const char *line)
{
    Ini ini;
    bool read = !strpbrk(line, "\r\n") && ini_read_text(arena, "", line, &ini, &(Error){0});
    return read && ini.sections.count == 1 ? ini.sections.items : NULL;
}

/* Returns the line BEFORE TEXT AFTER, with the quotes that make it read back as `text`; or NULL. */
static const char *line_with(Arena *arena, const char *before, const char *text, const char *after)
{
    static const char *const QUOTES[][2] = {
        {"", ""}, {"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}};
    for (size_t i = 0; i < COUNT_OF(QUOTES); i++) {
        const char *line =
            arena_printf(arena, "%s%s%s%s%s", before, QUOTES[i][0], text, QUOTES[i][1], after);
        const IniSection *read = only_section(arena, line);
        if (read && str_equal(read->entries.count ? read->entries.items->value : read->name, text))
            return line;
    }
    return NULL;
}

/* A comment may quote a host, which must not be able to start a line of its own. */
static const char *comment_line(Arena *arena, const char *text)
{
    char *line = arena_printf(arena, "# %.500s", text);
    for (char *letter = line; *letter; letter++)
        if (iscntrl((unsigned char)*letter))
            *letter = '?';
    return line;
}

static bool add_heading(Arena *arena, Strings *lines, const char *kind, const char *name,
                        Error *error)
{
    const char *line = line_with(arena, arena_printf(arena, "[%s ", kind), name, "]");
    *ARRAY_PUSH(arena, *lines) = line;
    return line || FAIL(error, ERROR_MALFORMED,
                        "a config file cannot have a %s named \"%.80s\"; choose a plainer name",
                        kind, name);
}

static bool add_settings(const NewPair *pair, const char *broker, Strings *lines, Error *error)
{
    Arena *arena = pair->arena;
    FOR_EACH (const NewSetting, setting, pair->settings) {
        if (!str_equal(setting->broker, broker))
            continue;
        const char *key = setting->key->name;
        const char *line = line_with(arena, arena_printf(arena, "%s = ", key), setting->value, "");
        if (!line)
            return FAIL(error, ERROR_MALFORMED,
                        "the value of %s cannot be written on one line of a config file", key);
        *ARRAY_PUSH(arena, *lines) = line;
    }
    return true;
}

static void add_suggestions(const NewPair *pair, Strings *lines)
{
    Arena *arena = pair->arena;
    if (has_setting(pair, "user") && !has_setting(pair, "password")) {
        *ARRAY_PUSH(arena, *lines) = "# amqtop asks for the password. For cron or amqtop watch, "
                                     "set one of these:";
        *ARRAY_PUSH(arena, *lines) = "#password_env = AMQ_PASSWORD";
        *ARRAY_PUSH(arena, *lines) = "#password_command = cat ~/.config/amqtop/password";
    }
    if (!has_setting(pair, "allow")) {
        *ARRAY_PUSH(arena, *lines) = "# amqtop only reads, unless this lists actions or says all:";
        *ARRAY_PUSH(arena, *lines) = "#allow = canary, retry";
    }
}

static const IniSection *find_section(const Ini *ini, const char *kind, const char *name)
{
    FOR_EACH (const IniSection, section, ini->sections)
        if (str_equal(section->kind, kind) && strcasecmp(section->name, name) == 0)
            return section;
    return NULL;
}

/* Brokers of several pairs may have one name, and then they share its section. */
static bool add_broker(const NewPair *pair, size_t index, const Ini *old, Strings *lines,
                       Error *error)
{
    Arena *arena = pair->arena;
    const char *name = pair->brokers.items[index];
    const IniSection *existing = find_section(old, "broker", name);
    FOR_EACH (const NewSetting, setting, pair->settings)
        if (existing && str_equal(setting->broker, name))
            return FAIL(error, ERROR_MALFORMED, "%s:%d: [broker %s] exists; set its %s there",
                        pair->path, existing->line, name, setting->key->name);
    if (existing)
        return true;
    *ARRAY_PUSH(arena, *lines) = "";
    if (!add_heading(arena, lines, "broker", name, error))
        return false;
    FOR_EACH (const char *, comment, pair->comments[index])
        *ARRAY_PUSH(arena, *lines) = comment_line(arena, *comment);
    return add_settings(pair, name, lines, error);
}

/* Returns what to append to `old`, with the line ending that `old` has; or NULL. */
static const char *addition_to(const NewPair *pair, const char *old, Error *error)
{
    Arena *arena = pair->arena;
    Ini ini;
    if (!ini_read_text(arena, pair->path, old, &ini, error))
        return NULL;
    const IniSection *taken = find_section(&ini, "pair", pair->name);
    if (taken) {
        error_set(error, ERROR_MALFORMED, "%s:%d: there is a pair %s already; %s", pair->path,
                  taken->line, taken->name, "give the new one another name with --pair NAME");
        return NULL;
    }
    Strings lines = {0};
    if (*old && !str_ends(old, "\n") && !str_ends(old, "\r"))
        *ARRAY_PUSH(arena, lines) = "";
    *ARRAY_PUSH(arena, lines) = *old ? "" : "# amqtop's config. `amqtop --help` lists every key.";
    if (!add_heading(arena, &lines, "pair", pair->name, error) ||
        !add_settings(pair, NULL, &lines, error))
        return NULL;
    add_suggestions(pair, &lines);
    for (size_t i = 0; i < pair->brokers.count; i++)
        if (!add_broker(pair, i, &ini, &lines, error))
            return NULL;
    const char *first = old + strcspn(old, "\r\n");
    const char *ending = str_starts(first, "\r\n") ? "\r\n" : *first == '\r' ? "\r" : "\n";
    Buf text = {0};
    FOR_EACH (const char *, line, lines)
        buf_printf(&text, "%s%s", *line, ending);
    return buf_finish(&text, arena);
}

/* The file */

static const char *present_text(const NewPair *pair, Error *error)
{
    struct stat status;
    bool exists = stat(pair->path, &status) == 0;
    if (!exists && errno == ENOENT)
        return "";
    if (!exists || S_ISREG(status.st_mode))
        return ini_file_text(pair->arena, pair->path, error);
    error_set(error, ERROR_MALFORMED, "%s is not a regular file; name one with --config",
              pair->path);
    return NULL;
}

/* Gives what is to be appended to the file as it is now, and the pair that results. */
static bool prepare(const NewPair *pair, const char **addition, PairConfig *config, Error *error)
{
    Arena *arena = pair->arena;
    ConfigRequest request = {pair->path, .hosts = pair->hosts, .allow_words = pair->allow_words,
                             .text = present_text(pair, error)};
    Strings known;
    if (!request.text || !config_pairs_of_hosts(arena, &request, &known, error))
        return false;
    if (known.count)
        return FAIL(error, ERROR_MALFORMED, "%s: the pair %s has %s already; edit it there",
                    pair->path, known.items[0], str_join(arena, pair->brokers, " and "));
    if (!(*addition = addition_to(pair, request.text, error)))
        return false;
    request.text = arena_printf(arena, "%s%s", request.text, *addition);
    request.hosts = NULL;
    request.pair = pair->name;
    if (strlen(request.text) > INI_FILE_LIMIT)
        return FAIL(error, ERROR_TOO_LARGE, "%s would be larger than 1 MiB; use another --config",
                    pair->path);
    return config_load(arena, &request, config, error);
}

bool new_pair_load(const NewPair *pair, PairConfig *config, Error *error)
{
    const char *addition = NULL;
    return prepare(pair, &addition, config, error);
}

/* config_load() has accepted the override. */
static void take_override(NewPair *pair, const char *text)
{
    Arena *arena = pair->arena;
    const char *dot = memrchr(text, '.', strcspn(text, "=")), *broker = NULL;
    FOR_EACH (const char *, name, pair->brokers)
        if (dot && strcasecmp(*name, arena_strndup(arena, text, (size_t)(dot - text))) == 0)
            broker = *name;
    const IniEntry *entry = only_section(arena, dot ? dot + 1 : text)->entries.items;
    const char *value = entry->with_comment ? entry->with_comment : entry->value;

    /* In the file, a relative path would start from the file's directory. */
    const ValueKind *kind = key_find(entry->key)->kind;
    char directory[PATH_MAX];
    if ((kind == &VALUE_LOCAL_PATH || kind == &VALUE_THEME) && !strchr("~$", *value))
        value =
            kind->check(&(RawValue){arena, value, .directory = getcwd(directory, sizeof directory)},
                        &(Error){0});
    new_pair_set(pair, broker, entry->key, value);
}

static bool refuse_writing(const NewPair *pair, Error *error)
{
    return FAIL(error, ERROR_FAILED, "cannot write %s: %s; fix that, or use another --config",
                pair->path, strerror(errno));
}

bool new_pair_begin(Arena *arena, const ConfigRequest *request, NewPair *pair, Error *error)
{
    ConfigRequest without_file = {.hosts = request->hosts,
                                  .overrides = request->overrides,
                                  .allow_words = request->allow_words,
                                  .text = ""};
    PairConfig config;
    *pair = (NewPair){arena, config_path(arena, request->file, error), .hosts = request->hosts,
                      .allow_words = request->allow_words};
    if (!pair->path || !config_load(arena, &without_file, &config, error))
        return false;
    pair->name = request->pair ? request->pair : config.name;
    for (size_t i = 0; i < BROKER_COUNT(&config); i++)
        *ARRAY_PUSH(arena, pair->brokers) = config.brokers[i].name;
    new_pair_set(pair, NULL, "brokers", str_join(arena, pair->brokers, ", "));
    FOR_EACH (const char *, text, request->overrides)
        take_override(pair, *text);
    return new_pair_load(pair, &config, error) &&
           (access(pair->path, W_OK) == 0 || errno == ENOENT || refuse_writing(pair, error));
}

bool new_pair_check_private(const NewPair *pair, Error *error)
{
    struct stat status;
    return stat(pair->path, &status) != 0 || !(status.st_mode & (S_IRGRP | S_IROTH)) ||
           FAIL(error, ERROR_FORBIDDEN,
                "others can read %s, so no password is saved there; run chmod 600 on it first",
                pair->path);
}

/* A directory that cannot be made shows when the file is opened. */
static void make_directories(Arena *arena, const char *file)
{
    for (const char *slash = file; (slash = strchr(slash + 1, '/'));)
        mkdir(arena_strndup(arena, file, (size_t)(slash - file)), S_IRWXU);
}

static bool append(const NewPair *pair, int fd, const char *text, Error *error)
{
    off_t former = lseek(fd, 0, SEEK_END);
    if (dprintf(fd, "%s", text) >= 0 && fsync(fd) == 0)
        return true;
    refuse_writing(pair, error);
    return ftruncate(fd, former) != 0 &&
           error_wrap(error, "%s. Remove the unfinished pair from its end", error->text);
}

/* The file is read again, since it may have been edited while the brokers were tested. */
bool new_pair_save(const NewPair *pair, Error *error)
{
    make_directories(pair->arena, pair->path);
    int fd = open(pair->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return refuse_writing(pair, error);
    flock(fd, LOCK_EX); /* against another `amqtop init`, where the filesystem has locks */
    const char *addition = NULL;
    bool saved =
        prepare(pair, &addition, &(PairConfig){0}, error) && append(pair, fd, addition, error);
    close(fd);
    return saved;
}
