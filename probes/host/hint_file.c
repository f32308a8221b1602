#include "probes/host/hint_file.h"

#include <inttypes.h>

#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/host/remote.h"

enum { FORMAT_VERSION = 1, FILE_LIMIT = 4096 };

static const char *path_of(Arena *arena, HintFile file)
{
    const char *name = arena_printf(arena, "%s.%s", file.broker->name, file.suffix);
    return state_path(arena, file.pair, name, &(Error){0});
}

static const char *heading_of(Arena *arena, const ProcessTable *table)
{
    if (!table)
        return arena_printf(arena, "%d ", FORMAT_VERSION);
    return arena_printf(arena, "%d %s %" PRId64 " %" PRId64 " ", FORMAT_VERSION, table->boot_id,
                        table->own->pid, table->own->start_ticks);
}

void hint_file_save(HintFile file, const Number *numbers, size_t count)
{
    Arena *arena = arena_new();
    const char *path = path_of(arena, file), *text = heading_of(arena, file.table);
    for (size_t i = 0; i < count; i++)
        text = arena_printf(arena, "%s%s%" PRId64, text, i ? " " : "", numbers[i]);
    if (path)
        state_write(path, text, &(Error){0});
    arena_free(arena);
}

void hint_file_load(HintFile file, Number *numbers, size_t count)
{
    Arena *arena = arena_new();
    const char *path = path_of(arena, file);
    const char *text = path ? state_read(arena, path, FILE_LIMIT) : NULL;
    char *rest = text ? arena_strdup(arena, str_after(text, heading_of(arena, file.table))) : NULL;
    for (size_t i = 0; i < count; i++)
        numbers[i] = rest ? take_number(&rest) : UNKNOWN;
    arena_free(arena);
}
