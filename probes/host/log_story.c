#include "probes/host/log_story.h"

#include <string.h>

#include "probes/base/path.h"
#include "probes/base/redact.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/log_lines.h"
#include "probes/host/remote.h"

typedef struct {
    const char *stamp;
    LogRecord record;
} Entry;

/* What the script took from one file. */
typedef struct {
    WallTime modified;
    const char *first, *last; /* stamps */
    const char *opening;      /* its first record's line; NULL if it has none */
    bool resumed;             /* it begins with the last record of the reading before */
    bool gap, cut;            /* some is left out before its first record, or its first entry */
    ARRAY(Entry) entries;
    size_t settled; /* the entries before its last record */
    const char *place, *mark;
    LogClock clock;
} Excerpt;

typedef struct {
    Arena *arena;
    const char *version, *stamp;
    ZoneChanges declared;
    ARRAY(Excerpt) files; /* newest first */
} Output;

static const char *copy(void *output, const char *text)
{
    return arena_strdup(((Output *)output)->arena, text);
}

static void on_version(void *target, char *version)
{
    ((Output *)target)->version = copy(target, version);
}

/* "1767225600 +0530" */
static void on_zone(void *target, char *rest)
{
    Output *output = target;
    WallTime from = take_time(&rest);
    Number zone = number_parse(rest + (*rest == '+'), 10);
    if (known(from) && zone > -2400 && zone < 2400)
        *ARRAY_PUSH(output->arena, output->declared) =
            (ZoneChange){from, zone / 100 * HOUR + zone % 100 * MINUTE};
}

static void on_modified(void *target, char *rest)
{
    Output *output = target;
    *ARRAY_PUSH(output->arena, output->files) =
        (Excerpt){take_time(&rest), .first = "", .last = ""};
}

static Excerpt *file_of(Output *output)
{
    if (!output->files.count)
        on_modified(output, (char[]){""});
    return &output->files.items[output->files.count - 1];
}

static void on_file(void *target, char *rest)
{
    Excerpt *file = file_of(target);
    file->resumed = file->resumed || str_equal(rest, "resumed");
    file->gap = file->gap || str_equal(rest, "gap");
    file->cut = file->cut || str_equal(rest, "cut");
}

static void on_first(void *target, char *stamp)
{
    file_of(target)->first = copy(target, stamp);
}

static void on_opening(void *target, char *line)
{
    file_of(target)->opening = copy(target, line);
}

static void on_last(void *target, char *stamp)
{
    file_of(target)->last = copy(target, stamp);
}

static void on_mark(void *target, char *rest)
{
    Excerpt *file = file_of(target);
    file->place = take_word(&rest);
    file->mark = rest;
    file->settled = file->entries.count;
}

static void on_at(void *target, char *stamp)
{
    ((Output *)target)->stamp = copy(target, stamp);
}

static void on_line(void *target, char *message)
{
    Output *output = target;
    Excerpt *file = file_of(output);
    *ARRAY_PUSH(output->arena, file->entries) =
        (Entry){output->stamp, {.message = redact(output->arena, copy(target, message))}};
}

static void on_cause(void *target, char *exception)
{
    Output *output = target;
    Excerpt *file = file_of(output);
    if (!file->entries.count)
        return;
    LogRecord *record = &file->entries.items[file->entries.count - 1].record;
    *ARRAY_PUSH(output->arena, record->causes) = redact(output->arena, copy(target, exception));
}

static const RecordKind RECORDS[] = {
    {"version", on_version}, {"zone", on_zone},       {"modified", on_modified}, {"file", on_file},
    {"first", on_first},     {"opening", on_opening}, {"last", on_last},         {"mark", on_mark},
    {"at", on_at},           {"line", on_line},       {"cause", on_cause},       {0},
};

/* "Database /mnt/kahadb/lock is locked..." */
static const char *lock_dir_of(Arena *arena, const char *message)
{
    const char *path = str_after(message, "Database "), *end = strstr(message, " is locked");
    if (!path || !end || end < path)
        return NULL;
    return path_parent(arena, arena_strndup(arena, path, (size_t)(end - path)));
}

/* What follows "Reason: " or "failure: ", unless it says only that the lock is taken. */
static const char *lock_error_of(const char *message)
{
    const char *reason = strstr(message, " Reason: ");
    reason = strstr(reason ? reason : message, ": ");
    return reason && !strstr(reason, "' could not be locked.") ? reason + strlen(": ") : NULL;
}

static void note_wait(LogTail *log, const LogRecord *record)
{
    Arena *arena = shared_arena(log);
    if (log->phase == LOG_WAITING)
        log->waited_at = record->at;
    log->lock_dir = log->lock_dir ? log->lock_dir : lock_dir_of(arena, record->message);
    if (str_starts(record->message, "Failed to acquire lock"))
        log->lock_retried_at = record->at;
    if (!str_starts(record->message, "Failed to acquire lock."))
        log->lock_error = arena_strdup(arena, lock_error_of(record->message));
}

static void note_phase(LogTail *log, const LogRecord *record)
{
    Arena *arena = shared_arena(log);
    LogPhase phase = log_phase_of(record->message);
    if (log_is_store_failure(record->message)) {
        log->store_failure = arena_strdup(arena, record->message);
        log->store_failed_at = record->at;
    }
    /* The I/O exception handler's threads go on logging while the broker stops. */
    bool of_handler = phase == LOG_AWAITING_STORE || str_starts(record->message, "Successfully");
    if (phase == LOG_SILENT || (of_handler && log->phase >= LOG_STOPPING))
        return;
    log->phase = phase;
    log->message = arena_strdup(arena, record->message);
    log->at = record->at;
    if (phase == LOG_BOOTING) {
        log->ports = (Ports){0};
        log->lock_dir = log->lock_error = log->store_failure = NULL;
        log->lock_retried_at = log->store_failed_at = 0;
    } else if (phase == LOG_WAITING || phase == LOG_DATABASE_FAILING) {
        note_wait(log, record);
    } else if (str_starts(record->message, "Listening")) {
        ports_add_uri(arena, &log->ports, record->message);
    }
}

/* Read again, a record keeps its time, though the zone or the day may have changed since. */
static WallTime time_of(const LogStory *story, const Excerpt *file, const char *stamp, bool first)
{
    bool again = file->resumed && first && str_equal(stamp, file->first);
    return again ? story->mark_at : log_clock_time(&file->clock, stamp);
}

static void add_entries(Arena *scratch, LogTail *log, LogStory *story, Excerpt *file)
{
    size_t settled = story->events.count;
    for (size_t i = 0; i < file->entries.count; i++) {
        Entry *entry = &file->entries.items[i];
        entry->record.at = time_of(story, file, entry->stamp, !i && story->mark_matters);
        note_phase(log, &entry->record);
        if (known(entry->record.at))
            log_add_events(scratch, &story->events, &entry->record);
        if (i < file->settled)
            settled = story->events.count;
    }
    story->open_events = story->events.count - settled;
}

static void add_file(Arena *scratch, LogTail *log, LogStory *story, Excerpt *file)
{
    if (file->resumed)
        story->events.count -= story->open_events;
    if (file->gap || !known(story->reaches_back))
        story->reaches_back = log_clock_time(&file->clock, file->first);
    if (file->cut && file->entries.count)
        story->reaches_back = log_clock_time(&file->clock, file->entries.items[0].stamp);
    add_entries(scratch, log, story, file);
    story->mark_at = time_of(story, file, file->last, str_equal(file->place, story->place));
    story->mark_matters = file->entries.count > file->settled;
    story->place = file->place;
    story->mark = file->mark;
    story->zone = file->clock.zone;
    story->dateless = story->dateless || file->clock.dateless;
}

/* While a file is copied or packed, it is there twice. */
static bool is_copy(const Output *output, size_t index)
{
    return index &&
           str_equal(output->files.items[index].opening, output->files.items[index - 1].opening);
}

static void add_files(LogTail *log, LogStory *story, Output *output)
{
    Millis zone = story->zone;
    FOR_EACH (Excerpt, file, output->files) {
        file->clock = log_clock(file->modified, file->last, zone, story->declared);
        zone = file->clock.zone;
    }
    if (!output->files.items[output->files.count - 1].resumed)
        story->reaches_back = UNKNOWN;
    for (size_t i = output->files.count; i--;) {
        Excerpt *file = &output->files.items[i];
        if ((file->opening || file->entries.count) && !is_copy(output, i))
            add_file(output->arena, log, story, file);
    }
}

/* Each kind of trouble has a limit of its own, so that a storm pushes out only itself. */
static Events newest_events(Arena *arena, LogStory *story)
{
    size_t left[EVENT_KINDS] = {0};
    FOR_EACH (const Event, event, story->events)
        left[event_is_step(event->kind) ? EVENT_BOOT : event->kind]++;
    Events kept = {0};
    FOR_EACH (const Event, event, story->events) {
        bool step = event_is_step(event->kind);
        if (left[step ? EVENT_BOOT : event->kind]-- <= (step ? LOG_STEP_LIMIT : LOG_TROUBLE_LIMIT))
            *ARRAY_PUSH(arena, kept) = event_copy(arena, event);
        else if (step && event->at >= story->reaches_back)
            story->reaches_back = event->at + 1;
    }
    return kept;
}

static const LogStory *share(LogStory draft)
{
    LogStory *story = SHARED_NEW(LogStory);
    Arena *arena = shared_arena(story);
    *story = draft;
    story->events = newest_events(arena, story);
    if (story->open_events > story->events.count)
        story->open_events = story->events.count;
    story->place = arena_strdup(arena, draft.place);
    story->mark = arena_strdup(arena, draft.mark);
    story->declared = (ZoneChanges){0};
    FOR_EACH (const ZoneChange, change, draft.declared)
        *ARRAY_PUSH(arena, story->declared) = *change;
    return story;
}

/* A copy that can be added to. It borrows the text. */
static LogStory draft_of(const LogStory *story, const Output *output)
{
    LogStory draft = {.reaches_back = UNKNOWN, .zone = UNKNOWN, .mark_at = UNKNOWN};
    if (story) {
        draft = *story;
        draft.events = (Events){0};
        FOR_EACH (const Event, event, story->events)
            *ARRAY_PUSH(output->arena, draft.events) = *event;
    }
    if (output->declared.count)
        draft.declared = output->declared;
    return draft;
}

void log_story_continue(LogTail *log, char *text)
{
    Output output = {arena_new(), .stamp = ""};
    if (!records_have(records_read(output.arena, text, RECORDS, &output), "rotating")) {
        log->version = arena_strdup(shared_arena(log), output.version);
        if (output.files.count) {
            LogStory draft = draft_of(log->story, &output);
            add_files(log, &draft, &output);
            log->story = shared_keep(log, share(draft));
            shared_release(log->story);
        }
    }
    arena_free(output.arena);
}
