#include "probes/host/log.h"

#include <string.h>
#include <time.h>

#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"

static const char LOG_TEXT[] = {
#include "probes/host/log.sh.inc"
};
static const Script LOG = {"log", LOG_TEXT, 4 << 20};

enum { ZONE_STEP = 15 * MINUTE, WIDEST_ZONE = 14 * HOUR };

/* A line fits if it holds `opening` and, at or after that, `phrase`. The first row that fits wins.
 * Layouts differ, so the message is found by its words and not by its column. */
static const struct {
    const char *opening, *phrase;
    LogPhase phase;
} LINES[] = {
    {"Refreshing", "Refreshing org.apache.activemq.xbean", LOG_BOOTING},
    {"Using", "Using Persistence Adapter: ", LOG_BOOTING},
    {"Database ", " is locked by another server", LOG_WAITING},
    {"Database ", "/lock is locked... waiting", LOG_WAITING},
    {"attempting", "attempting to acquire exclusive lease", LOG_WAITING},
    {"Attempting", "Attempting to acquire the exclusive lock", LOG_WAITING},
    {"lease", "lease acquire failure", LOG_DATABASE_FAILING},
    {"becoming", "becoming master with lease expiry", LOG_OPENING},
    {"Becoming", "Becoming the master on dataSource", LOG_OPENING},
    {"Starting", "Starting KahaDBStore", LOG_OPENING},
    {"KahaDB", "KahaDB is version ", LOG_OPENING},
    {"Recovering", "Recovering from the journal", LOG_OPENING},
    {"Failed to start", "Failed to start Apache ActiveMQ", LOG_FAILED},
    {"Apache ActiveMQ ", ") is starting", LOG_STARTING},
    {"Listening", "Listening for connections at", LOG_STARTING},
    {"Apache ActiveMQ ", ") started", LOG_STARTED},
    {"no longer", "no longer able to keep the exclusive lock", LOG_STOPPING},
    {"Apache ActiveMQ ", ") is shutting down", LOG_STOPPING},
    {"Apache ActiveMQ ", ") is shutdown", LOG_STOPPED},
};

typedef struct {
    LogTail *log;
    Arena *arena;
    WallTime modified; /* of the file that the lines come from */
    Millis zone;       /* what its times are ahead of UTC; or UNKNOWN */
} Parser;

/* The line's date and time, read as if they were UTC; or UNKNOWN. */
static WallTime line_time(const char *line)
{
    static const char *const FORMATS[] = {"%Y-%m-%d %T", "%Y-%m-%dT%T", "%Y/%m/%d %T"};
    /* A wrapper puts its own columns first. */
    for (const char *at = line; (at = strstr(at, "20")) && at - line < 40; at++) {
        for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
            struct tm date = {0};
            const char *rest = strptime(at, FORMATS[i], &date);
            if (!rest)
                continue;
            Millis millis = 0;
            if ((*rest == ',' || *rest == '.') && strspn(rest + 1, "0123456789") >= 3)
                millis = (rest[1] - '0') * 100 + (rest[2] - '0') * 10 + (rest[3] - '0');
            return (WallTime)timegm(&date) * SECOND + millis;
        }
    }
    return UNKNOWN;
}

static void on_version(void *target, char *version)
{
    Parser *parser = target;
    parser->log->version = arena_strdup(parser->arena, version);
}

static void on_modified(void *target, char *rest)
{
    Parser *parser = target;
    parser->modified = take_time(&rest);
    parser->zone = UNKNOWN;
}

static void on_last(void *target, char *line)
{
    Parser *parser = target;
    WallTime written = line_time(line);
    if (!known(written) || !known(parser->modified))
        return;
    Millis ahead = written - parser->modified;
    Millis zone = (ahead + (ahead < 0 ? -ZONE_STEP : ZONE_STEP) / 2) / ZONE_STEP * ZONE_STEP;
    if (zone >= -WIDEST_ZONE && zone <= WIDEST_ZONE)
        parser->zone = zone;
}

static void note_details(Parser *parser, const char *message, const char *phrase)
{
    LogTail *log = parser->log;
    const char *path = str_after(message, "Database ");
    if (log->phase == LOG_BOOTING)
        log->ports = (Ports){0};
    else if (str_starts(message, "Listening"))
        ports_add_uri(parser->arena, &log->ports, message);
    else if (path && phrase >= path && !log->lock_dir)
        log->lock_dir =
            path_parent(parser->arena, arena_printf(parser->arena, "%.*s%s", (int)(phrase - path),
                                                    path, *phrase == '/' ? "/lock" : ""));
}

static void note_line(Parser *parser, const char *line, const char *message, LogPhase phase)
{
    LogTail *log = parser->log;
    WallTime written = line_time(line);
    const char *end = strstr(message, " | ");
    log->phase = phase;
    log->message = arena_strndup(parser->arena, message,
                                 end ? (size_t)(end - message) : strcspn(message, "\r"));
    /* The mtime is in whole seconds, cut down. */
    log->at = known(written) && known(parser->zone) ? written - parser->zone
                                                    : number_add(parser->modified, SECOND - 1);
    if (phase == LOG_WAITING)
        log->waited_at = log->at;
}

static void on_line(void *target, char *line)
{
    Parser *parser = target;
    for (size_t i = 0; i < COUNT_OF(LINES); i++) {
        const char *message = strstr(line, LINES[i].opening);
        const char *phrase = message ? strstr(message, LINES[i].phrase) : NULL;
        if (!phrase)
            continue;
        if (LINES[i].phase == LOG_BOOTING)
            parser->log->lock_dir = NULL;
        note_line(parser, line, message, LINES[i].phase);
        note_details(parser, message, phrase);
        return;
    }
}

static const RecordKind RECORDS[] = {
    {"version", on_version}, {"modified", on_modified}, {"last", on_last}, {"line", on_line}, {0},
};

void log_parse(LogTail *log, char *output)
{
    Parser parser = {log, shared_arena(log), UNKNOWN, UNKNOWN};
    records_read(parser.arena, output, RECORDS, &parser);
}

static const char *phrases(Arena *arena)
{
    Strings all = {0};
    for (size_t i = 0; i < COUNT_OF(LINES); i++)
        *ARRAY_PUSH(arena, all) = LINES[i].phrase;
    return str_join(arena, all, "\n");
}

/* What was read before stands until a newer line replaces it, also across a rotation. */
static void carry_over(LogTail *log, const LogTail *previous)
{
    Arena *arena = shared_arena(log);
    log->phase = previous->phase;
    log->message = arena_strdup(arena, previous->message);
    log->at = previous->at;
    log->waited_at = previous->waited_at;
    log->lock_dir = arena_strdup(arena, previous->lock_dir);
    FOR_EACH (const int, port, previous->ports)
        ports_add(arena, &log->ports, *port);
}

const LogTail *log_read(Remote *remote, const ProcessTable *table, const LogTail *previous,
                        Deadline deadline)
{
    LogTail *log = SHARED_NEW(LogTail);
    Arena *arena = shared_arena(log);
    log->path = arena_strdup(arena, table->log);
    log->at = log->waited_at = UNKNOWN;
    if (previous && (previous->reading.error.kind || !str_equal(previous->path, log->path)))
        previous = NULL;

    const char *pid = argument_of(arena, table->own ? table->own->pid : UNKNOWN);
    remote_become(remote, table->sudo_user);
    Buf *output =
        remote_run(remote, &LOG,
                   ARGUMENTS(pid, log->path, previous ? previous->version : NULL, phrases(arena)),
                   deadline, &log->reading);
    if (output && !output->length)
        error_set(&log->reading.error, ERROR_FORBIDDEN,
                  "cannot read %s; set `log`, or `sudo = yes`", log->path);
    if (!output || !output->length)
        return log;

    if (previous)
        carry_over(log, previous);
    log_parse(log, output->data);
    bool same_line = previous && previous->at == log->at && previous->phase == log->phase;
    log->since = same_line ? previous->since : log->reading.answered;
    return log;
}
