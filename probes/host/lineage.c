#include "probes/host/lineage.h"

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

static Incarnation take_incarnation(char **rest)
{
    Number pid = take_number(rest);
    WallTime started_at = take_number(rest);
    return pid > 0 && started_at > 0 ? (Incarnation){pid, started_at} : (Incarnation){0};
}

Lineage lineage_load(const char *pair, const BrokerConfig *broker)
{
    Lineage lineage = {.born_at = UNKNOWN};
    Arena *arena = arena_new();
    const char *path = file_of(arena, pair, broker);
    char *text = path ? state_read(arena, path, FILE_LIMIT) : NULL;
    if (text && take_number(&text) == FORMAT_VERSION) {
        lineage.start_ticks = take_number(&text);
        lineage.latest = take_incarnation(&text);
        lineage.before = take_incarnation(&text);
    }
    arena_free(arena);
    return lineage;
}

static bool is_latest(const Lineage *lineage, const Process *process)
{
    return process->pid == lineage->latest.pid && process->start_ticks == lineage->start_ticks;
}

Birth lineage_birth_of(const Lineage *lineage, const Process *process)
{
    return is_latest(lineage, process) ? (Birth){lineage->latest.started_at, lineage->born_at}
                                       : (Birth){UNKNOWN, UNKNOWN};
}

static void save(const Lineage *lineage, Arena *arena, const char *path)
{
    Error ignored; /* without the file, a kill is matched by its time */
    if (path)
        state_write(path,
                    arena_printf(arena,
                                 "%d %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64,
                                 FORMAT_VERSION, lineage->start_ticks, lineage->latest.pid,
                                 lineage->latest.started_at, lineage->before.pid,
                                 lineage->before.started_at),
                    &ignored);
}

void lineage_follow(Lineage *lineage, const char *pair, const BrokerConfig *broker,
                    ProcessTable *table)
{
    Arena *arena = shared_arena(table);
    const Process *own = table->own;
    if (own && !is_latest(lineage, own)) {
        *lineage =
            (Lineage){own->start_ticks, {own->pid, own->id->started_at}, .before = lineage->latest};
        save(lineage, arena, file_of(arena, pair, broker));
    }
    if (own)
        lineage->born_at = own->id->born_at;
    table->former = own ? lineage->before : lineage->latest;
}
