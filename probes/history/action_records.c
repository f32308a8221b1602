#include "probes/history/action_records.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/base/format.h"
#include "probes/base/path.h"
#include "probes/base/sort.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/base/versioned.h"

enum {
    AUDIT_LIMIT = 16 << 20, /* some thousands of actions */
    JSON_LIMIT = 128 << 20, /* a report lists the id of every message that it sent again */
    MARKDOWN_LIMIT = 4 << 20,
    LATEST_REPORTS = 10,
    OPEN_INTENTS = 1000, /* an outcome is at most this many actions after its intent */
};

/* Reads the last `limit` bytes. A crash may leave zeros in a file, which would end the text. */
static char *read_end(Arena *arena, int fd, off_t size, off_t limit)
{
    size_t length = (size_t)MIN(size, limit);
    char *text = arena_alloc(arena, length + 1, 1);
    if (pread(fd, text, length, size - (off_t)length) != (ssize_t)length)
        return NULL;
    for (char *zero = text; (zero = memchr(zero, '\0', length - (size_t)(zero - text)));)
        *zero = '\n';
    return size > limit ? text + strcspn(text, "\n") : text;
}

static void add_file(Arena *arena, BundleTexts *texts, const char *path, off_t limit)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return;
    BundleText *text = ARRAY_PUSH(arena, texts->list);
    text->name = path_name(path);
    bool is_log = str_equal(text->name, AUDIT_LOG_NAME);
    struct stat status = {0};
    if (fd >= 0 && fstat(fd, &status) == 0 && (is_log || status.st_size <= limit))
        text->text = read_end(arena, fd, status.st_size, limit);
    if (status.st_size > limit)
        text->missing =
            arena_printf(arena, "%s is over %s%s", path, format_bytes(arena, (double)limit),
                         is_log ? ", so its oldest actions are left out" : "");
    else if (!text->text)
        text->missing = arena_printf(arena, "cannot read %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
}

static bool is_report(const char *name)
{
    return str_starts(name, "repair-") && str_ends(name, ".json");
}

BundleTexts action_texts_read(Arena *arena, const char *pair)
{
    BundleTexts texts = {0};
    Error error = {0};
    const char *log = state_path(arena, pair, AUDIT_LOG_NAME, &error);
    if (!log) {
        *ARRAY_PUSH(arena, texts.list) =
            (BundleText){AUDIT_LOG_NAME, .missing = arena_strdup(arena, error.text)};
        return texts;
    }
    add_file(arena, &texts, log, AUDIT_LIMIT);

    const char *directory = path_parent(arena, log);
    Strings reports = {0};
    DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (is_report(entry->d_name))
            *ARRAY_PUSH(arena, reports) = path_resolve(arena, directory, entry->d_name);
    if (listing)
        closedir(listing);
    SORT(reports, name_compare);
    for (size_t i = reports.count - MIN(reports.count, LATEST_REPORTS); i < reports.count; i++) {
        const char *json = reports.items[i];
        add_file(arena, &texts, json, JSON_LIMIT);
        add_file(arena, &texts,
                 arena_printf(arena, "%.*smd", (int)(strlen(json) - strlen("json")), json),
                 MARKDOWN_LIMIT);
    }
    return texts;
}

static AuditedAction *find_intent(const ActionRecords *records, const char *id)
{
    size_t count = records->actions.count;
    for (size_t i = count; i-- > count - MIN(count, OPEN_INTENTS);) {
        AuditedAction *action = &records->actions.items[i];
        if (!action->outcome && str_equal(json_get_text(action->entry, "id"), id))
            return action;
    }
    return NULL;
}

static bool add_entry(Arena *arena, ActionRecords *records, const char *line)
{
    const cJSON *entry = versioned_parse(arena, line, AUDIT_VERSION).root;
    WallTime at = json_get_time(entry, "at");
    AuditedAction read = {json_get_text(entry, "action"),
                          json_get_text(entry, "command"),
                          json_get_text(entry, "operator"),
                          .began_at = at,
                          .outcome = json_get_text(entry, "outcome"),
                          .entry = entry,
                          .line = line};
    if (!known(at) || !read.action || !read.command || !read.by)
        return false;
    read.ended_at = read.outcome ? at : UNKNOWN;
    AuditedAction *intent = read.outcome ? find_intent(records, json_get_text(entry, "id")) : NULL;
    if (intent)
        read.began_at = intent->began_at;
    *(intent ? intent : ARRAY_PUSH(arena, records->actions)) = read;
    return true;
}

static void add_audit_log(Arena *arena, ActionRecords *records, const char *text)
{
    Strings lines = str_split(arena, text, "\r\n");
    Number damaged = 0;
    records->has_audit_log = true;
    FOR_EACH (const char *, line, lines)
        damaged += !add_entry(arena, records, *line);
    if (damaged)
        *ARRAY_PUSH(arena, records->missing) =
            arena_printf(arena, "the audit log has %s, damaged or from a later release",
                         format_plural(arena, damaged, "unreadable line"));
}

static void add_repair(Arena *arena, ActionRecords *records, const BundleText *text)
{
    const cJSON *report = json_parse_text(arena, text->text);
    WallTime at = json_get_time(report, "at");
    if (known(at) && json_get_number(report, "schema") == 1)
        *ARRAY_PUSH(arena, records->repairs) = (SavedRepair){text->name, at, report};
    else
        *ARRAY_PUSH(arena, records->missing) =
            arena_printf(arena, "%s is damaged, or from a later release", text->name);
}

/* A bundle's text `missing` has a line "NAME: REASON" for each text that it lacks. */
static void add_missing(Arena *arena, ActionRecords *records, const char *text)
{
    Strings lines = str_split(arena, text, "\n");
    FOR_EACH (const char *, line, lines)
        if (str_starts(*line, AUDIT_LOG_NAME) || str_starts(*line, "repair-"))
            *ARRAY_PUSH(arena, records->missing) = *line;
}

ActionRecords action_records_parse(Arena *arena, BundleTexts texts)
{
    ActionRecords records = {0};
    FOR_EACH (const BundleText, text, texts.list) {
        bool is_log = str_equal(text->name, AUDIT_LOG_NAME);
        if (text->text && str_equal(text->name, "missing"))
            add_missing(arena, &records, text->text);
        if (!is_log && !is_report(text->name))
            continue;
        if (text->missing)
            *ARRAY_PUSH(arena, records.missing) = text->missing;
        if (text->text && is_log)
            add_audit_log(arena, &records, text->text);
        else if (text->text)
            add_repair(arena, &records, text);
    }
    return records;
}
