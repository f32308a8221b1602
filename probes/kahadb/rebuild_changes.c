#include "probes/kahadb/rebuild_changes.h"

#include <string.h>

#include "probes/base/format.h"
#include "probes/base/shared.h"

static void note(RebuildChanges *rows, Arena *arena, RebuildChange row, Number pending,
                 const Discrepancy *against_index)
{
    row.name = arena_strdup(arena, row.name);
    row.now = row.rebuilt = UNKNOWN;
    if (!against_index)
        row.rebuilt = pending;
    else if (!against_index->ghost)
        row.now = pending + against_index->lost - against_index->doubtful;
    *ARRAY_PUSH(arena, *rows) = row;
}

static void note_all(RebuildChanges *rows, Arena *arena, const Books *books, bool present)
{
    FOR_EACH (Home *const, each, books->homes) {
        const Home *home = *each;
        if (home->exists && !home->is_topic)
            note(rows, arena, (RebuildChange){TENANT_QUEUE, .name = home->name}, home->pending,
                 present ? &home->against_index : NULL);
        FOR_EACH (Seat *const, seat, home->seats)
            if ((*seat)->active)
                note(rows, arena, (RebuildChange){TENANT_SUBSCRIPTION, .name = (*seat)->key},
                     (*seat)->pending, present ? &(*seat)->against_index : NULL);
    }
}

void rebuild_note_replayed(RebuildChanges *rows, Arena *arena, const Books *books)
{
    note_all(rows, arena, books, false);
}

void rebuild_note_present(RebuildChanges *rows, Arena *arena, const Books *books)
{
    note_all(rows, arena, books, true);
}

static int compare_rows(const void *a, const void *b)
{
    const RebuildChange *left = a, *right = b;
    return left->kind != right->kind ? ORDER(left->kind, right->kind)
                                     : strcmp(left->name, right->name);
}

static Number sum(Number a, Number b)
{
    return !known(a) ? b : !known(b) ? a : a + b;
}

static const char *describe(Arena *arena, const RebuildChange *row)
{
    if (!known(row->now))
        return arena_printf(arena, "%s was deleted, and comes back with %s", row->name,
                            format_plural(arena, row->rebuilt, "message"));
    if (!known(row->rebuilt) && !row->now)
        return arena_printf(arena, "%s is empty and in no journal file, so it is lost", row->name);
    if (!known(row->rebuilt))
        return arena_printf(arena, "%s is lost, with %s", row->name,
                            format_plural(arena, row->now, "message"));
    if (row->rebuilt < row->now)
        return arena_printf(arena, "%s loses %s of %s", row->name,
                            format_count(arena, (double)(row->now - row->rebuilt)),
                            format_plural(arena, row->now, "message"));
    return arena_printf(arena, "%s gets back %s that had gone", row->name,
                        format_plural(arena, row->rebuilt - row->now, "message"));
}

void rebuild_report(RebuildChanges rows, StoreScan *scan)
{
    Arena *arena = shared_arena(scan);
    SORT(rows, compare_rows);
    FOR_EACH (RebuildChange, row, rows) {
        RebuildChange *next = row + 1;
        if (next < rows.items + rows.count && compare_rows(row, next) == 0) {
            next->now = sum(row->now, next->now);
            next->rebuilt = sum(row->rebuilt, next->rebuilt);
        } else if (scan->rebuild_known ? row->now != row->rebuilt
                                       : known(row->now) != known(row->rebuilt)) {
            row->name = arena_strdup(arena, row->name);
            row->text = describe(arena, row);
            *ARRAY_PUSH(arena, scan->rebuild_changes) = *row;
        }
    }
}
