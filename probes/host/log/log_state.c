#include "probes/host/log/log_state.h"

#include <string.h>

#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/remote.h"

enum { ANCHOR_LENGTH = 200 }; /* as in log.sh */

typedef struct {
    const char *position, *text;
    bool after_skip;
} Line;

/* What the script took from one file. */
typedef struct {
    WallTime modified;
    bool resumed; /* it begins with the last record of the previous poll */
    bool gap;     /* it begins within a line, and what came before is left out */
    ARRAY(Line) lines;
    LogRecords records;
    LogClock clock;
} Excerpt;

typedef struct {
    Arena *arena;
    const char *version;
    bool skipped; /* since the last line */
    ZoneChanges declared;
    ARRAY(Excerpt) files; /* newest first */
} Output;

/* "1767225600 +0530" */
static void read_zone(Output *output, char *rest)
{
    WallTime from = take_time(&rest);
    Number zone = number_parse(rest + (*rest == '+'), 10);
    if (known(from) && zone > -2400 && zone < 2400)
        *ARRAY_PUSH(output->arena, output->declared) =
            (ZoneChange){from, zone / 100 * HOUR + zone % 100 * MINUTE};
}

static Excerpt *file_of(Output *output)
{
    if (!output->files.count)
        *ARRAY_PUSH(output->arena, output->files) = (Excerpt){.modified = UNKNOWN};
    return &output->files.items[output->files.count - 1];
}

static void read_line(Output *output, OutputWalk *walk)
{
    if (output_is(walk, "version")) {
        output->version = walk->rest;
    } else if (output_is(walk, "zone")) {
        read_zone(output, walk->rest);
    } else if (output_is(walk, "modified")) {
        *ARRAY_PUSH(output->arena, output->files) = (Excerpt){.modified = take_time(&walk->rest)};
    } else if (output_is(walk, "file")) {
        Excerpt *file = file_of(output);
        file->resumed = file->resumed || str_equal(walk->rest, "resumed");
        file->gap = file->gap || str_equal(walk->rest, "gap");
        output->skipped = str_equal(walk->rest, "skipped");
    } else if (output_is(walk, "line")) {
        Excerpt *file = file_of(output);
        const char *position = take_word(&walk->rest);
        *ARRAY_PUSH(output->arena, file->lines) = (Line){position, walk->rest, output->skipped};
        output->skipped = false;
    }
}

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

static void update_wait(LogTail *log, const LogRecord *record)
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

static void update_phase(LogTail *log, const LogRecord *record)
{
    Arena *arena = shared_arena(log);
    LogPhase phase = log_phase_of(record->message);
    EventKind kind = log_kind_of(record->message);
    if (kind == EVENT_LOG_GAP)
        log->phase = LOG_SILENT;
    if (kind == EVENT_STORE_IO_ERROR || kind == EVENT_DATABASE_ERROR) {
        log->store_failure = arena_strdup(arena, record->message);
        log->store_failed_at = record->at;
    }
    /* The I/O exception handler's threads keep logging while the broker stops. */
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
        update_wait(log, record);
    } else if (str_starts(record->message, "Listening")) {
        ports_add_uri(arena, &log->ports, record->message);
    }
}

/* Lines with no times are all dated by the mtime, which makes old starts and stops look new. */
static void drop_lifecycle_events(Events *events)
{
    size_t count = 0;
    FOR_EACH (const Event, event, *events)
        if (!event_is_lifecycle(event->kind))
            events->items[count++] = *event;
    events->count = count;
}

static void add_file(Arena *scratch, LogTail *log, LogState *state, const Excerpt *file)
{
    const LogEntry *first = file->records.entries.items;
    /* A record that is read again keeps its time, even if the zone or the day has changed since. */
    WallTime again = file->resumed ? state->anchor_at : UNKNOWN;
    if (file->resumed)
        state->events.count -= state->open_events;
    if (file->gap || !known(state->covered_since))
        state->covered_since = log_clock_time(&file->clock, first->stamp);
    size_t settled = state->events.count;
    FOR_EACH (const LogEntry, entry, file->records.entries) {
        LogRecord record = entry->record;
        record.at =
            entry == first && known(again) ? again : log_clock_time(&file->clock, entry->stamp);
        EventKind kind = log_kind_of(record.message);
        if (kind == EVENT_BOOT && !entry->stamp.kind && !file->resumed)
            drop_lifecycle_events(&state->events);
        if (entry->line) {
            settled = state->events.count;
            state->position = entry->position;
            state->anchor =
                arena_strndup(scratch, entry->line, strnlen(entry->line, ANCHOR_LENGTH));
            state->anchor_at = record.at;
        }
        update_phase(log, &record);
        if (known(record.at))
            log_add_events(scratch, &state->events, &record);
        if (kind == EVENT_LOG_GAP)
            state->covered_since = record.at;
    }
    state->open_events = state->events.count - settled;
    state->zone = file->clock.zone;
    state->dateless = state->dateless || file->clock.dateless;
}

/* While a file is being copied or compressed, the script finds it twice. */
static bool is_copy(const Output *output, size_t index)
{
    const Excerpt *file = &output->files.items[index];
    return index && file->lines.count && file[-1].lines.count &&
           str_equal(file->lines.items[0].text, file[-1].lines.items[0].text);
}

static void read_records(LogState *state, Output *output, Excerpt *file)
{
    file->records = (LogRecords){output->arena, .traits = &state->traits};
    for (size_t i = file->gap; i < file->lines.count; i++) {
        const Line *line = &file->lines.items[i];
        file->records.skipped = file->records.skipped || line->after_skip;
        log_records_add(&file->records, line->position, line->text);
    }
}

static void add_files(LogTail *log, LogState *state, Output *output)
{
    for (size_t i = output->files.count; i--;)
        if (!is_copy(output, i))
            read_records(state, output, &output->files.items[i]);
    Millis zone = state->zone;
    FOR_EACH (Excerpt, file, output->files) {
        size_t count = file->records.entries.count;
        state->has_rotated = state->has_rotated || file->gap;
        if (!count)
            continue;
        file->clock = log_clock(file->modified, file->records.entries.items[count - 1].stamp, zone,
                                state->declared);
        zone = file->clock.zone;
    }
    if (!output->files.items[output->files.count - 1].resumed)
        state->covered_since = UNKNOWN;
    for (size_t i = output->files.count; i--;)
        if (output->files.items[i].records.entries.count)
            add_file(output->arena, log, state, &output->files.items[i]);
}

/* Each kind of error has its own limit, so that a flood of one kind does not push out others. */
static Events newest_events(Arena *arena, LogState *state)
{
    size_t left[EVENT_KINDS] = {0};
    FOR_EACH (const Event, event, state->events)
        left[event_is_lifecycle(event->kind) ? EVENT_BOOT : event->kind]++;
    Events kept = {0};
    FOR_EACH (const Event, event, state->events) {
        bool lifecycle = event_is_lifecycle(event->kind);
        if (left[lifecycle ? EVENT_BOOT : event->kind]-- <=
            (lifecycle ? LOG_LIFECYCLE_LIMIT : LOG_ERROR_LIMIT))
            *ARRAY_PUSH(arena, kept) = event_copy(arena, event);
        else if (lifecycle && event->at >= state->covered_since)
            state->covered_since = event->at + 1;
    }
    return kept;
}

static const LogState *share(LogState draft)
{
    LogState *state = SHARED_NEW(LogState);
    Arena *arena = shared_arena(state);
    *state = draft;
    state->events = newest_events(arena, state);
    if (state->open_events > state->events.count)
        state->open_events = state->events.count;
    state->position = arena_strdup(arena, draft.position);
    state->anchor = arena_strdup(arena, draft.anchor);
    state->declared = (ZoneChanges){0};
    FOR_EACH (const ZoneChange, change, draft.declared)
        *ARRAY_PUSH(arena, state->declared) = *change;
    return state;
}

/* A copy that can be added to. It borrows the texts of `state`. */
static LogState draft_of(const LogState *state, const Output *output)
{
    LogState draft = {.covered_since = UNKNOWN, .zone = UNKNOWN, .anchor_at = UNKNOWN};
    if (state) {
        draft = *state;
        draft.events = (Events){0};
        FOR_EACH (const Event, event, state->events)
            *ARRAY_PUSH(output->arena, draft.events) = *event;
    }
    if (output->declared.count)
        draft.declared = output->declared;
    return draft;
}

ErrorKind log_state_update(LogTail *log, char *text)
{
    Output output = {.arena = arena_new()};
    OutputWalk walk = output_walk(output.arena, text);
    while (output_next(&walk))
        read_line(&output, &walk);
    ErrorKind failure = output_has_flag(&walk, "missing")                         ? ERROR_NOT_FOUND
                        : output_has_flag(&walk, "unreadable") || !output.version ? ERROR_FORBIDDEN
                                                                                  : ERROR_NONE;
    if (!failure && !output_has_flag(&walk, "rotating")) {
        log->version = arena_strdup(shared_arena(log), output.version);
        if (output.files.count) {
            LogState draft = draft_of(log->state, &output);
            draft.has_rotated = draft.has_rotated || output_has_flag(&walk, "has-rotated");
            draft.level_above_info |= output_has_flag(&walk, "level-above-info");
            add_files(log, &draft, &output);
            draft.phase = log->phase;
            log->state = shared_adopt(log, share(draft));
        }
    }
    arena_free(output.arena);
    return failure;
}
