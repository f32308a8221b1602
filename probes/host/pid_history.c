#include "probes/host/pid_history.h"

#include <inttypes.h>

#include "probes/base/shared.h"
#include "probes/base/state.h"
#include "probes/host/remote.h"

enum { FORMAT_VERSION = 1, FILE_LIMIT = 4096 };

static const char *file_of(Arena *arena, const char *pair, const BrokerConfig *broker)
{
    Error ignored;
    return state_path(arena, pair, arena_printf(arena, "%s.pids", broker->name), &ignored);
}

static ProcessRef take_incarnation(char **rest)
{
    Number pid = take_number(rest);
    WallTime started_at = take_number(rest);
    return pid > 0 && started_at > 0 ? (ProcessRef){pid, started_at} : (ProcessRef){0};
}

PidHistory pid_history_load(const char *pair, const BrokerConfig *broker)
{
    PidHistory history = {.started_monotonic = UNKNOWN};
    Arena *arena = arena_new();
    const char *path = file_of(arena, pair, broker);
    char *text = path ? state_read(arena, path, FILE_LIMIT) : NULL;
    if (text && take_number(&text) == FORMAT_VERSION) {
        history.start_ticks = take_number(&text);
        history.latest = take_incarnation(&text);
        history.before = take_incarnation(&text);
    }
    arena_free(arena);
    return history;
}

static bool is_latest(const PidHistory *history, const Process *process)
{
    return process->pid == history->latest.pid && process->start_ticks == history->start_ticks;
}

ProcessStart pid_history_start_of(const PidHistory *history, const Process *process)
{
    return is_latest(history, process)
               ? (ProcessStart){history->latest.started_at, history->started_monotonic}
               : (ProcessStart){UNKNOWN, UNKNOWN};
}

static void save(const PidHistory *history, Arena *arena, const char *path)
{
    Error ignored; /* without the file, a kill is matched by its time */
    if (path)
        state_write(path,
                    arena_printf(arena,
                                 "%d %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64,
                                 FORMAT_VERSION, history->start_ticks, history->latest.pid,
                                 history->latest.started_at, history->before.pid,
                                 history->before.started_at),
                    &ignored);
}

void pid_history_update(PidHistory *history, const char *pair, const BrokerConfig *broker,
                        ProcessTable *table)
{
    Arena *arena = shared_arena(table);
    const Process *own = table->own;
    if (own && !is_latest(history, own)) {
        *history = (PidHistory){
            own->start_ticks, {own->pid, own->id->started_at}, .before = history->latest};
        save(history, arena, file_of(arena, pair, broker));
    }
    if (own)
        history->started_monotonic = own->id->started_monotonic;
    table->last_process = own ? history->before : history->latest;
}
