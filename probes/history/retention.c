#include "probes/history/retention.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double MIN_RELATIVE_GAP = 1.0 / 120;
static const Millis MAX_AGE = 400LL * DAY;

/* Returns the gap that deleting record `i` would leave, divided by the record's age. */
static double relative_gap(RecordInfos entries, size_t i, WallTime now)
{
    const RecordInfo *entry = &entries.items[i];
    double gap = (double)(entry[1].at - entry[-1].at);
    return gap / (double)(llabs(now - entry->at) + 1);
}

/* Returns the record with the smallest relative gap under `below`, among either the changes or the
 * other records. The first and the last record are never chosen. Returns 0 if there is no such
 * record. */
static size_t smallest_gap(RecordInfos entries, WallTime now, bool changed, double below)
{
    size_t smallest = 0;
    for (size_t i = 1; i + 1 < entries.count; i++) {
        if (entries.items[i].changed == changed && relative_gap(entries, i, now) < below) {
            below = relative_gap(entries, i, now);
            smallest = i;
        }
    }
    return smallest;
}

static bool is_over_budget(RecordInfos entries, Number budget)
{
    FOR_EACH (const RecordInfo, entry, entries)
        budget -= entry->size + RECORD_OVERHEAD;
    return budget < 0 || entries.count > MAX_RECORDS;
}

/* Changes may take up half of the records, so that a flapping pair cannot push out the older
 * history. */
static bool is_mostly_changes(RecordInfos entries)
{
    size_t changes = 0;
    for (size_t i = 1; i + 1 < entries.count; i++)
        changes += entries.items[i].changed;
    return 2 * changes > entries.count - 2;
}

static Number remove_at(RecordInfos *entries, size_t i)
{
    RecordInfo *entry = &entries->items[i];
    Number id = entry->id;
    memmove(entry, entry + 1, (--entries->count - i) * sizeof *entry);
    return id;
}

Number retention_next_to_delete(RecordInfos *entries, WallTime now, Number budget)
{
    if (entries->count < 2)
        return UNKNOWN;
    /* Age is measured from the second-latest record, so that one wrong date cannot delete them
     * all. */
    if (entries->items[entries->count - 2].at - entries->items[0].at > MAX_AGE)
        return remove_at(entries, 0);
    if (is_over_budget(*entries, budget))
        return remove_at(entries,
                         smallest_gap(*entries, now, is_mostly_changes(*entries), INFINITY));
    size_t dense = smallest_gap(*entries, now, false, MIN_RELATIVE_GAP);
    return dense ? remove_at(entries, dense) : UNKNOWN;
}
