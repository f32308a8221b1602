#include "probes/host/log.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/log_lines.h"
#include "probes/host/log_story.h"
#include "probes/host/log_system.h"

static const char LOG_TEXT[] = {
#include "probes/host/log.sh.inc"
};
const Script LOG_SCRIPT = {"log", LOG_TEXT, 32 << 20};

#define JOURNALD "journald:"

enum {
    SAME_FAILURE = 15 * SECOND, /* from a line in the log to the JVM's last words */
    DISORDER = 10 * MINUTE,
};

Strings log_arguments(Arena *arena, const LogTail *log, const char *pid, const char *unit)
{
    const LogStory *story = log->story;
    const char *all[] = {pid,
                         log->path,
                         unit,
                         log_patterns(arena),
                         log->version,
                         story ? story->place : NULL,
                         story ? story->mark : NULL};
    return (Strings){memcpy(arena_alloc(arena, 1, sizeof all), all, sizeof all), COUNT_OF(all)};
}

static bool is_logged(const LogStory *story, const Event *said)
{
    if (story && said->source == FROM_LOG)
        FOR_EACH (const Event, event, story->events)
            if (event->kind == said->kind && llabs(event->at - said->at) <= SAME_FAILURE)
                return true;
    return false;
}

/* As when the clock was set back, or brokers in two zones share the log. */
static bool goes_backwards(Events events)
{
    for (size_t i = 1; i < events.count; i++)
        if (events.items[i].at < events.items[i - 1].at - DISORDER)
            return true;
    return false;
}

/* It keeps the parts that it borrows from. */
static HostEvents *gather(const LogStory *story, const SystemLog *system)
{
    HostEvents *all = SHARED_NEW(HostEvents);
    Arena *arena = shared_arena(all);
    all->reaches_back = story ? story->reaches_back : UNKNOWN;
    shared_keep(all, story);
    shared_keep(all, system);
    if (story) {
        all->times_doubtful = story->dateless || goes_backwards(story->events);
        FOR_EACH (const Event, event, story->events)
            *ARRAY_PUSH(arena, all->events) = *event;
    }
    if (system) {
        all->kernel_unread = system->kernel_unread;
        FOR_EACH (const Event, event, system->events)
            if (!is_logged(story, event))
                *ARRAY_PUSH(arena, all->events) = *event;
    }
    events_sort(all->events);
    return all;
}

static bool tell_the_same(const HostEvents *a, const HostEvents *b)
{
    return a->reaches_back == b->reaches_back && a->times_doubtful == b->times_doubtful &&
           str_equal(a->kernel_unread, b->kernel_unread) && events_equal(a->events, b->events);
}

static void set_events(LogTail *log, const LogTail *previous)
{
    const HostEvents *before = previous ? previous->events : NULL;
    if (before && previous->story == log->story && previous->system == log->system) {
        log->events = shared_keep(log, before);
    } else if (log->story || log->system) {
        const HostEvents *now = gather(log->story, log->system);
        log->events = shared_keep(log, before && tell_the_same(before, now) ? before : now);
        shared_release(now);
    }
}

void log_parse(LogTail *log, char *output)
{
    log_story_continue(log, output);
    set_events(log, NULL);
}

/* What was read before stands until a newer line replaces it, also across a rotation. */
static void carry_over(LogTail *log, const LogTail *previous)
{
    Arena *arena = shared_arena(log);
    log->version = arena_strdup(arena, previous->version);
    log->phase = previous->phase;
    log->message = arena_strdup(arena, previous->message);
    log->at = previous->at;
    log->waited_at = previous->waited_at;
    log->lock_dir = arena_strdup(arena, previous->lock_dir);
    log->lock_retried_at = previous->lock_retried_at;
    log->lock_error = arena_strdup(arena, previous->lock_error);
    log->store_failure = arena_strdup(arena, previous->store_failure);
    log->store_failed_at = previous->store_failed_at;
    FOR_EACH (const int, port, previous->ports)
        ports_add(arena, &log->ports, *port);
    log->story = shared_keep(log, previous->story);
}

static const char *unit_of(const ProcessTable *table)
{
    const char *start = table->installation ? table->installation->where.start : NULL;
    if (str_starts(table->log, JOURNALD))
        return str_after(table->log, JOURNALD);
    return start ? str_after(start, "systemctl start ") : NULL;
}

static void explain_silence(LogTail *log, const char *unit)
{
    if (str_starts(log->path, JOURNALD))
        error_set(&log->reading.error, ERROR_FORBIDDEN,
                  "journald shows no log of %s; check `log`, or add this user to systemd-journal",
                  unit);
    else
        error_set(&log->reading.error, ERROR_FORBIDDEN,
                  "cannot read %s; set `log`, or `sudo = yes`", log->path);
}

static void read_on(LogTail *log, Remote *remote, const ProcessTable *table,
                    const LogTail *previous, Deadline deadline)
{
    Arena *arena = shared_arena(log);
    const char *pid = argument_of(arena, table->own ? table->own->pid : UNKNOWN);
    Strings arguments = log_arguments(arena, previous ? previous : log, pid, unit_of(table));
    Buf *output = remote_run(remote, &LOG_SCRIPT, arguments, deadline, &log->reading);
    if (output && !output->length)
        explain_silence(log, unit_of(table));
    if (!output || !output->length)
        return;

    if (previous)
        carry_over(log, previous);
    log_story_continue(log, output->data);
    bool same_line = previous && previous->at == log->at && previous->phase == log->phase;
    log->since = same_line ? previous->since : log->reading.answered;
}

const LogTail *log_read(Remote *remote, const ProcessTable *table, const LogTail *previous,
                        Deadline deadline)
{
    LogTail *log = SHARED_NEW(LogTail);
    log->path = arena_strdup(shared_arena(log), table->log);
    log->at = log->waited_at = UNKNOWN;
    bool goes_on =
        previous && !previous->reading.error.kind && str_equal(previous->path, log->path);

    remote_become(remote, table->sudo_user);
    log->system = shared_keep(log, system_log_read(remote, table, unit_of(table),
                                                   previous ? previous->system : NULL, deadline));
    shared_release(log->system);
    read_on(log, remote, table, goes_on ? previous : NULL, deadline);
    set_events(log, previous);
    return log;
}
