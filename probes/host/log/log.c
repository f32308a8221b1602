#include "probes/host/log/log.h"

#include <stdlib.h>

#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/log/log_lines.h"
#include "probes/host/log/log_search.h"
#include "probes/host/log/log_state.h"
#include "probes/host/log/log_system.h"

static const char LOG_TEXT[] = {
#include "probes/host/scripts/log.sh.inc"
};
const Script LOG_SCRIPT = {"log", LOG_TEXT, 32 << 20};

enum {
    SAME_FAILURE_WITHIN = 15 * SECOND, /* from a logged failure to the JVM's own output */
    READ_LIMIT = 2 * SECOND,
    MAX_DISORDER = 10 * MINUTE,
    FIRST_LINE_WITHIN = 2 * SECOND, /* of a process's start, which systemd logs */
    BOOT_LOGGED_WITHIN = MINUTE,
};

Strings log_arguments(Arena *arena, const LogTail *log, const ProcessTable *table,
                      const char *time_limit)
{
    const LogState *state = log->state;
    const char *config = table->installation ? table->installation->paths.config : NULL;
    Strings arguments =
        ARGUMENTS(pid_argument(arena, table), log->path, log_words(arena), log->version,
                  state ? state->position : NULL, state ? state->anchor : NULL);
    return arguments_join(arena, arguments, ARGUMENTS(time_limit, path_parent(arena, config)));
}

static bool is_logged(const LogState *state, const Event *printed)
{
    if (state && printed->source == FROM_LOG)
        FOR_EACH (const Event, event, state->events)
            if (event->kind == printed->kind &&
                llabs(event->at - printed->at) <= SAME_FAILURE_WITHIN)
                return true;
    return false;
}

/* Times go backwards if the clock was set back, or if brokers in two zones share the log. */
static bool goes_backwards(Events events)
{
    for (size_t i = 1; i < events.count; i++)
        if (events.items[i].at < events.items[i - 1].at - MAX_DISORDER)
            return true;
    return false;
}

/* The result retains the state and the system log, whose texts it borrows. */
static HostEvents *merge_events(const LogTail *log)
{
    const LogState *state = log->state;
    const SystemLog *system = log->system;
    HostEvents *all = SHARED_NEW(HostEvents);
    Arena *arena = shared_arena(all);
    all->covered_since = state && log->coverage == LOG_COMPLETE ? state->covered_since : UNKNOWN;
    shared_keep(all, state);
    shared_keep(all, system);
    if (state) {
        all->times_unreliable = state->dateless || goes_backwards(state->events);
        FOR_EACH (const Event, event, state->events)
            *ARRAY_PUSH(arena, all->events) = *event;
    }
    if (system) {
        all->kernel_problem = system->kernel_problem;
        FOR_EACH (const Event, event, system->events)
            if (!is_logged(state, event))
                *ARRAY_PUSH(arena, all->events) = *event;
    }
    events_sort(all->events);
    return all;
}

static bool are_equal(const HostEvents *a, const HostEvents *b)
{
    return a->covered_since == b->covered_since && a->times_unreliable == b->times_unreliable &&
           str_equal(a->kernel_problem, b->kernel_problem) && events_equal(a->events, b->events);
}

static void set_events(LogTail *log, const LogTail *previous)
{
    const HostEvents *before = previous ? previous->events : NULL;
    if (before && previous->state == log->state && previous->system == log->system &&
        previous->coverage == log->coverage) {
        log->events = shared_keep(log, before);
    } else if (log->state || log->system) {
        const HostEvents *now = merge_events(log);
        log->events = shared_keep(log, before && are_equal(before, now) ? before : now);
        shared_release(now);
    }
}

static const char *reading_user(const ProcessTable *table)
{
    const char *user = table->sudo_user ? table->sudo_user : table->user;
    return user && *user ? user : "USER";
}

static void set_coverage(LogTail *log, LogCoverage coverage, const char *problem, const char *fix)
{
    log->coverage = coverage;
    log->problem = problem;
    log->fix = fix;
}

/* Whether the log's level seems to be above INFO. There are two signs:
 *
 *   - No line is at INFO, although the log has its beginning, or its settings confirm the level.
 *   - The log covers the start of the running process, which logged nothing about its boot.
 *
 * Clocks get stepped, so a line counts as older than the process only by a margin, unless it
 * reports a stop. */
static bool lacks_info(const LogTail *log, const ProcessTable *table)
{
    const LogState *state = log->state;
    WallTime started = table->own && table->own->id ? table->own->id->started_at : UNKNOWN;
    bool covers_start = known(started) && state->covered_since < started + FIRST_LINE_WITHIN;
    bool has_beginning = str_starts(log->path, JOURNALD) ? covers_start : !state->has_rotated;
    if (!state->traits.has_info && (has_beginning || state->level_above_info))
        return true;
    if (!covers_start || !known(table->clock) || table->clock - started < BOOT_LOGGED_WITHIN)
        return false;
    Millis margin = log->phase >= LOG_STOPPING ? 0 : (table->clock - started) / 100;
    return !known(log->at) || log->at < started - margin;
}

static void assess_coverage(LogTail *log, const ProcessTable *table)
{
    const LogState *state = log->state;
    const LogTraits *traits = state ? &state->traits : &(LogTraits){.lines = 0};
    bool has_records = state && known(state->covered_since);
    if (str_equal(log->version, "cut-short")) {
        set_coverage(log, LOG_CUT_SHORT, "journalctl did not reach the end of its log in time",
                     "try again, and if that lasts, shrink the journal with `journalctl "
                     "--vacuum-time` or log to a file");
        log->phase = LOG_SILENT;
    } else if (!traits->lines && !has_records) {
        set_coverage(log, LOG_EMPTY, "its log is empty",
                     "set its log level to INFO, or set `log` if it logs elsewhere");
    } else if (!has_records || (traits->has_unrecognised && !traits->has_broker_message)) {
        set_coverage(log, LOG_NOT_UNDERSTOOD, "the layout of its log is not understood",
                     "log each message on one line with its time and level, as `%d | %-5p | %m%n` "
                     "and compact JSON do, or set `log` if that is not the broker's log");
    } else if (lacks_info(log, table)) {
        set_coverage(log, LOG_WARNINGS_ONLY,
                     "its log lacks the lines that a broker logs at INFO as it starts",
                     "set the level of org.apache.activemq to INFO, and keep rotated logs beside "
                     "the log");
    } else {
        set_coverage(log, LOG_COMPLETE, NULL, NULL);
    }
}

/* Debian's package has log4j 1.2, and settings only for log4j2. */
static const char *fix_for_missing(Arena *arena, const ProcessTable *table)
{
    const char *config = table->installation ? table->installation->paths.config : NULL;
    if (config && str_starts(config, "/etc/activemq/instances-") &&
        str_starts(table->log, "/var/lib/activemq/"))
        return arena_printf(arena,
                            "Debian's package logs nothing until %s/log4j.properties sets up an "
                            "appender for log4j 1.2; write that file, and restart the broker",
                            path_parent(arena, config));
    return "set `log` if the broker logs elsewhere, or else give it a file appender at INFO";
}

static void explain_failure(LogTail *log, const ProcessTable *table, ErrorKind failure)
{
    Arena *arena = shared_arena(log);
    const char *unit = str_after(log->path, JOURNALD), *user = reading_user(table);
    if (unit) {
        log->problem = arena_printf(arena, "journald shows %s no line of %s", user, unit);
        log->fix =
            arena_printf(arena, "run `usermod -aG systemd-journal %s`, or correct `log`", user);
    } else if (failure == ERROR_NOT_FOUND) {
        log->problem = arena_printf(arena, "%s does not exist", log->path);
        log->fix = fix_for_missing(arena, table);
    } else {
        log->problem = arena_printf(arena, "%s may not read %s", user, log->path);
        log->fix = table->sudo_user ? "give that user the permission"
                                    : "give that user the permission, or set `sudo = yes`";
    }
    log->coverage = LOG_EMPTY;
    error_set(&log->reading.error, failure, "%s; %s", log->problem, log->fix);
}

static void add_output(LogTail *log, const ProcessTable *table, char *output)
{
    ErrorKind failure = log_state_update(log, output);
    assess_coverage(log, table);
    if (!failure && log->coverage == LOG_EMPTY && str_starts(log->path, JOURNALD))
        failure = ERROR_FORBIDDEN;
    if (!failure)
        return;
    *log = (LogTail){log->reading, log->path, .at = UNKNOWN, .waited_at = UNKNOWN,
                     .system = log->system};
    explain_failure(log, table, failure);
}

void log_parse(LogTail *log, const ProcessTable *table, char *output)
{
    add_output(log, table, output);
    set_events(log, NULL);
}

/* What was read before stays valid until a newer line replaces it, even across a rotation. */
static void carry_over(LogTail *log, const LogTail *previous)
{
    Arena *arena = shared_arena(log);
    log->version = arena_strdup(arena, previous->version);
    log->phase = previous->state ? previous->state->phase : LOG_SILENT;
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
    log->state = shared_keep(log, previous->state);
}

static void read_new_lines(LogTail *log, Remote *remote, const ProcessTable *table,
                           const LogTail *previous, Deadline deadline)
{
    Arena *arena = shared_arena(log);
    Strings arguments = log_arguments(arena, previous ? previous : log, table,
                                      timeout_argument(arena, remote, READ_LIMIT));
    Buf *output = remote_run(remote, &LOG_SCRIPT, arguments, deadline, &log->reading);
    if (!output)
        return;
    if (previous)
        carry_over(log, previous);
    add_output(log, table, output->data);
    bool same_line = previous && previous->at == log->at && previous->phase == log->phase;
    log->since = same_line ? previous->since : log->reading.answered;
}

/* A new process may overwrite the log with the same lines, and only their times would show that. So
 * a log without times is read again from its start. */
static bool can_resume(const LogTail *previous, const ProcessTable *table)
{
    if (!previous || previous->reading.error.kind || !str_equal(previous->path, table->log))
        return false;
    const ProcessIdentity *id = table->own ? table->own->id : NULL;
    return !previous->state || previous->state->traits.stamped || !id ||
           previous->reading.asked > id->read_at;
}

const LogTail *log_read(Remote *remote, const ProcessTable *table, const LogTail *previous,
                        Deadline deadline)
{
    LogTail *log = SHARED_NEW(LogTail);
    log->path = arena_strdup(shared_arena(log), table->log);
    log->at = log->waited_at = UNKNOWN;
    remote_set_user(remote, table->sudo_user);
    const SystemLog *system =
        system_log_read(remote, table, log_unit_of(table), reading_user(table),
                        previous ? previous->system : NULL, deadline);
    log->system = shared_adopt(log, system);
    read_new_lines(log, remote, table, can_resume(previous, table) ? previous : NULL, deadline);
    set_events(log, previous);
    return log;
}
