#include "probes/kahadb/scan/rebuild_changes.h"

#include <string.h>

#include "probes/base/format.h"
#include "probes/base/shared.h"

static void add_row(RebuildChanges *rows, Arena *arena, RebuildChange row, Number pending,
                    const IndexComparison *vs_index)
{
    row.name = arena_strdup(arena, row.name);
    row.now = row.rebuilt = UNKNOWN;
    if (!vs_index)
        row.rebuilt = pending;
    else if (!vs_index->deleted)
        row.now = pending + vs_index->lost - vs_index->not_in_index;
    *ARRAY_PUSH(arena, *rows) = row;
}

void rebuild_changes_add(RebuildChanges *rows, Arena *arena, const PendingSet *set, bool current)
{
    FOR_EACH (DestinationState *const, each, set->destinations) {
        const DestinationState *destination = *each;
        if (destination->exists && !destination->is_topic)
            add_row(rows, arena, (RebuildChange){SCANNED_QUEUE, .name = destination->name},
                    destination->pending, current ? &destination->vs_index : NULL);
        FOR_EACH (SubscriptionState *const, subscription, destination->subscriptions)
            if ((*subscription)->active)
                add_row(rows, arena,
                        (RebuildChange){SCANNED_SUBSCRIPTION, .name = (*subscription)->key},
                        (*subscription)->pending, current ? &(*subscription)->vs_index : NULL);
    }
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

void rebuild_changes_report(RebuildChanges rows, StoreScan *scan)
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
