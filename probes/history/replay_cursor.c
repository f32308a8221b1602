#include "probes/history/replay_cursor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/base/shared.h"
#include "probes/history/events.h"
#include "probes/history/records.h"
#include "probes/history/retention.h"
#include "probes/history/schema_tables.h"

enum { MAX_MEGABYTES = 200, MAX_TEXTS = 100, MIN_PAGE_BYTES = 512 };

struct ReplayCursor {
    Arena *arena;
    Database db;
    ReplayFrames frames;
};

static bool check_file(const char *path, Error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return FAIL(error, ERROR_FAILED, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL(error, ERROR_FAILED, "it is not a file");
    /* SQLite would read the missing end of a truncated page as zeros. */
    if (status.st_size % MIN_PAGE_BYTES)
        return FAIL(error, ERROR_MALFORMED, "it is cut short, or is not a bundle; copy it again");
    return status.st_size <= (off_t)MAX_MEGABYTES * 1000 * 1000 ||
           FAIL(error, ERROR_TOO_LARGE, "it is over %d MB, which is too large for a bundle",
                MAX_MEGABYTES);
}

static bool read_frames(ReplayCursor *cursor)
{
    for (Query row = QUERY(&cursor->db,
                           "SELECT id, at, verdict, changed FROM records"
                           " WHERE at BETWEEN 0 AND 1 << 46 ORDER BY at, id LIMIT ?",
                           db_number(MAX_RECORDS));
         query_next(&row);) {
        ReplayFrame frame = {query_number(&row, 0), query_number(&row, 1),
                             enum_from_name(&VERDICTS, query_text(&row, 2)),
                             query_number(&row, 3) == 1};
        if (known(frame.at))
            *ARRAY_PUSH(cursor->arena, cursor->frames) = frame;
    }
    return !cursor->db.error.kind && (cursor->frames.count || FAIL(&cursor->db.error, ERROR_FAILED,
                                                                   "it contains no snapshots"));
}

ReplayCursor *replay_cursor_open(const char *path, Error *error)
{
    ReplayCursor *cursor = xcalloc(1, sizeof *cursor);
    cursor->arena = arena_new();
    /* The "./" keeps SQLite from taking a relative path for a URI. */
    const char *plain = arena_printf(cursor->arena, "%s%s", *path == '/' ? "" : "./", path);
    if (check_file(plain, &cursor->db.error) && db_open_to_read(&cursor->db, plain) &&
        read_frames(cursor))
        return cursor;
    error_set(error, cursor->db.error.kind, "cannot replay %s: %s", path, cursor->db.error.text);
    replay_cursor_close(cursor);
    return NULL;
}

void replay_cursor_close(ReplayCursor *cursor)
{
    db_close(&cursor->db);
    arena_free(cursor->arena);
    free(cursor);
}

ReplayFrames replay_cursor_frames(const ReplayCursor *cursor)
{
    return cursor->frames;
}

Strings replay_cursor_text_names(ReplayCursor *cursor)
{
    Strings names = {0};
    for (Query row =
             QUERY(&cursor->db, "SELECT name FROM texts WHERE name NOT NULL ORDER BY 1 LIMIT ?",
                   db_number(MAX_TEXTS));
         query_next(&row);)
        *ARRAY_PUSH(cursor->arena, names) = arena_strdup(cursor->arena, query_text(&row, 0));
    return names;
}

const char *replay_cursor_text(ReplayCursor *cursor, const char *name)
{
    const char *text = NULL;
    for (Query row =
             QUERY(&cursor->db, "SELECT body FROM texts WHERE name = ? LIMIT 1", db_text(name));
         query_next(&row);)
        text = arena_strdup(cursor->arena, query_text(&row, 0));
    return text;
}

/* The history has a split-brain as each run saw it, so one may be stored twice, or without its end.
 * This leaves one event for each, and only the last can be ongoing. */
static void merge_overlaps(Events *events, bool is_split)
{
    Event *last = NULL;
    size_t kept = 0;
    bool ongoing = false;
    FOR_EACH (const Event, stored, *events) {
        Event event = *stored;
        if (event.kind != EVENT_BOTH_ACTIVE) {
            events->items[kept++] = event;
            continue;
        }
        ongoing = !known(event.took);
        event.took = MAX(event.took, 0);
        Millis after_last = last ? number_add(event.at, -last->at) : UNKNOWN;
        if (last && known(after_last) && after_last - EVENT_TIME_TOLERANCE <= last->took)
            last->took = MAX(last->took, number_add(after_last, event.took));
        else
            *(last = &events->items[kept++]) = event;
    }
    events->count = kept;
    if (ongoing && is_split)
        last->took = UNKNOWN;
}

static void add_events(ReplayCursor *cursor, Snapshot *snapshot)
{
    Timeline *timeline = SHARED_NEW(Timeline);
    *timeline = *snapshot->timeline;
    shared_keep(timeline, snapshot->timeline);
    BrokerNames names = {{snapshot->brokers[0].name, snapshot->brokers[1].name}};
    timeline->events = events_read(&cursor->db, shared_arena(timeline), names, snapshot->wall_at);
    merge_overlaps(&timeline->events, snapshot->verdict == VERDICT_SPLIT_BRAIN);
    snapshot->timeline = shared_adopt(snapshot, timeline);
}

const Snapshot *replay_cursor_snapshot(ReplayCursor *cursor, ReplayFrame frame)
{
    cursor->db.error = (Error){0}; /* one damaged page need not end the replay */
    Snapshot *snapshot = records_load(&cursor->db, frame.id, DECODE_ALL);
    if (snapshot && snapshot->timeline)
        add_events(cursor, snapshot);
    if (snapshot)
        return snapshot;
    snapshot = snapshot_blank();
    snapshot->wall_at = frame.at;
    snapshot->reason = "this snapshot is damaged, was deleted, or is from a later release";
    return snapshot;
}

bool replay_cursor_has_failed(const ReplayCursor *cursor)
{
    return cursor->db.error.kind;
}
