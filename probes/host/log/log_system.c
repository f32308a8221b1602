#include "probes/host/log/log_system.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/redact.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/log/log_layout.h"

static const char SYSTEM_TEXT[] = {
#include "probes/host/scripts/log_system.sh.inc"
};
static const Script SYSTEM = {"log_system", SYSTEM_TEXT, 1 << 20};

enum { INTERVAL = 30 * SECOND, EVENT_LIMIT = 500 };

static const char KERNEL_ERRORS[] =
    "Killed process [0-9]+ [(](java|jsvc)[)]\n"
    "^(nfs|lockd): server .* (not responding|OK)|^CIFS.* has not responded\n"
    "^NFS: .*([Ll]ock reclaim failed|lost [0-9]+ locks|state manager|error)|^lockd: (cannot|fail)\n"
    "I/O error|(EXT4-fs|BTRFS) error|XFS .*([Cc]orruption|Shutting down)|"
    "Remounting filesystem read-only";

typedef struct {
    SystemLog *log;
    Arena *scratch;
    Events events;
    ARRAY(LogRecord) printed; /* first from journald, then from the file of the broker's output */
    size_t in_journal;        /* how many of `printed` are from journald */
    WallTime modified;        /* the file's mtime; UNKNOWN until the file begins */
    bool open;                /* nothing has been logged since the last of `printed` */
    unsigned fields;          /* of that line, as in a LogLine */
} Parser;

static void read_kernel_line(Parser *parser, char *rest)
{
    Event event = event_new(EVENT_KERNEL_IO_ERROR, FROM_KERNEL, 0, take_time(&rest), NULL);
    event.text = rest;
    const char *killed = strstr(rest, "Killed process ");
    if (killed) {
        event.kind = strstr(rest, "cgroup") ? EVENT_CGROUP_OOM_KILL : EVENT_OOM_KILL;
        event.count = strtoll(killed + strlen("Killed process "), NULL, 10);
    } else if (strcasestr(rest, "nfs") == rest || str_starts(rest, "lockd") ||
               str_starts(rest, "CIFS")) {
        event.kind = EVENT_NFS_ERROR;
    }
    if (known(event.at))
        *ARRAY_PUSH(parser->scratch, parser->events) = event;
}

static void begin_output_file(Parser *parser, char *rest)
{
    parser->modified = take_time(&rest);
    parser->in_journal = parser->printed.count;
    parser->open = false;
    parser->log->output = arena_strdup(shared_arena(parser->log), rest);
}

/* A line of the file has only the file's mtime, so it counts only if nothing is logged later. */
static void read_printed_line(Parser *parser, const char *text)
{
    Arena *arena = parser->scratch;
    LogLine line = log_line_read(arena, text);
    bool in_file = known(parser->modified);
    if (line.source == SOURCE_CONSOLE && log_kind_of(line.message) != EVENT_BOOT &&
        (in_file || line.stamp.kind == STAMP_UTC)) {
        WallTime at = in_file ? parser->modified + SECOND - 1 : line.stamp.written;
        *ARRAY_PUSH(arena, parser->printed) = (LogRecord){at, redact(arena, line.message), {0}};
        parser->open = true;
        parser->fields = line.fields;
    } else if (line.exceptions.count && parser->open) {
        *ARRAY_PUSH(arena, parser->printed.items[parser->printed.count - 1].causes) =
            redact(arena, line.exceptions.items[0]);
    } else if (line.level && line.fields > parser->fields && !line.exceptions.count) {
        parser->open = false;
        parser->printed.count = in_file ? parser->in_journal : parser->printed.count;
    }
}

static void add_unless_there(Arena *arena, Events *events, const Event *event)
{
    FOR_EACH (const Event, other, *events)
        if (event_same(event, other))
            return;
    *ARRAY_PUSH(arena, *events) = *event;
}

/* The script prints everything that it still finds. Most of that is in `previous` too, which also
 * has the events that have since left the host's logs. */
static void merge(Parser *parser, const SystemLog *previous)
{
    Events all = {0};
    if (previous)
        FOR_EACH (const Event, event, previous->events)
            *ARRAY_PUSH(parser->scratch, all) = *event;
    FOR_EACH (const Event, event, parser->events)
        add_unless_there(parser->scratch, &all, event);
    events_sort(all);
    Arena *arena = shared_arena(parser->log);
    for (size_t i = all.count > EVENT_LIMIT ? all.count - EVENT_LIMIT : 0; i < all.count; i++)
        *ARRAY_PUSH(arena, parser->log->events) = event_copy(arena, &all.items[i]);
}

void system_log_parse(SystemLog *log, char *output, const SystemLog *previous, const char *user)
{
    Parser parser = {log, .scratch = arena_new(), .modified = UNKNOWN};
    OutputWalk walk = output_walk(parser.scratch, output);
    while (output_next(&walk))
        if (output_is(&walk, "kernel"))
            read_kernel_line(&parser, walk.rest);
        else if (output_is(&walk, "output"))
            begin_output_file(&parser, walk.rest);
        else if (output_is(&walk, "said"))
            read_printed_line(&parser, walk.rest);
    if (!output_has_flag(&walk, "kernel-read"))
        log->kernel_problem =
            output_has_flag(&walk, "cut-short")
                ? "journalctl did not reach the end of the kernel's log in time"
                : arena_printf(shared_arena(log),
                               "no kernel log without `usermod -aG systemd-journal %s`", user);
    FOR_EACH (const LogRecord, record, parser.printed)
        log_add_events(parser.scratch, &parser.events, record);
    merge(&parser, previous);
    arena_free(parser.scratch);
}

const SystemLog *system_log_read(Remote *remote, const ProcessTable *table, const char *unit,
                                 const char *user, const SystemLog *previous, Deadline deadline)
{
    if (previous && previous->changed_at == table->changed_at &&
        clock_now() - previous->read_at < INTERVAL)
        return shared_retain(previous);

    SystemLog *log = SHARED_NEW(SystemLog);
    const char *pid = pid_argument(shared_arena(log), table);
    Strings arguments =
        ARGUMENTS(pid, table->log, unit, previous ? previous->output : NULL, KERNEL_ERRORS,
                  timeout_argument(shared_arena(log), remote, SECOND));
    Reading reading;
    Buf *output = remote_run(remote, &SYSTEM, arguments, deadline, &reading);
    if (!output) {
        shared_release(log);
        return shared_retain(previous);
    }
    log->read_at = reading.answered;
    log->changed_at = table->changed_at;
    system_log_parse(log, output->data, previous, user);
    return log;
}
