#include "probes/history/retention.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double FINEST = 1.0 / 120; /* the gap worth closing, as a share of its age */
static const Millis OLDEST = 400LL * DAY;

/* The gap that its loss would leave, as a share of its age. */
static double worth(Entries entries, size_t i, WallTime now)
{
    const Entry *entry = &entries.items[i];
    double gap = (double)(entry[1].at - entry[-1].at);
    return gap / (double)(llabs(now - entry->at) + 1);
}

/* Among the changes, or among the rest. Never the first or the last; 0 if there is no other. */
static size_t least_worth(Entries entries, WallTime now, bool changed, double below)
{
    size_t least = 0;
    for (size_t i = 1; i + 1 < entries.count; i++) {
        if (entries.items[i].changed == changed && worth(entries, i, now) < below) {
            below = worth(entries, i, now);
            least = i;
        }
    }
    return least;
}

static bool is_over(Entries entries, Number budget)
{
    FOR_EACH (const Entry, entry, entries)
        budget -= entry->size + RECORD_OVERHEAD;
    return budget < 0 || entries.count > MOST_RECORDS;
}

/* Changes may take half of the room, so that flapping cannot push out the calm past. */
static bool is_mostly_changes(Entries entries)
{
    size_t changes = 0;
    for (size_t i = 1; i + 1 < entries.count; i++)
        changes += entries.items[i].changed;
    return 2 * changes > entries.count - 2;
}

static Number take(Entries *entries, size_t i)
{
    Entry *entry = &entries->items[i];
    Number id = entry->id;
    memmove(entry, entry + 1, (--entries->count - i) * sizeof *entry);
    return id;
}

Number thinning_next(Entries *entries, WallTime now, Number budget)
{
    if (entries->count < 2)
        return UNKNOWN;
    /* Measured from the record before the latest, so that one wrong date cannot end them all. */
    if (entries->items[entries->count - 2].at - entries->items[0].at > OLDEST)
        return take(entries, 0);
    if (is_over(*entries, budget))
        return take(entries, least_worth(*entries, now, is_mostly_changes(*entries), INFINITY));
    size_t spare = least_worth(*entries, now, false, FINEST);
    return spare ? take(entries, spare) : UNKNOWN;
}
