#include "probes/checks/timeline/overlap.h"

#include <stdlib.h>
#include <sys/param.h>

#include "probes/base/format.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/filesystem.h"

/* Whether an incident between `from` and `until` is recent, and later than the last repair. */
static bool still_counts(const PairConfig *pair, const Snapshot *snapshot, WallTime from,
                         WallTime until)
{
    return from > snapshot->markers.repaired_at &&
           snapshot->wall_at - until <= pair->thresholds.incidents_within;
}

static bool began_to_stop_at(const Snapshot *snapshot, WallTime at)
{
    FOR_EACH (const Event, event, snapshot_events(snapshot))
        if (event->kind == EVENT_STOPPING && llabs(event->at - at) <= SECOND)
            return true;
    return false;
}

Overlap overlap_find(const PairConfig *pair, const Snapshot *snapshot)
{
    Overlap overlap = {.from = UNKNOWN, .until = UNKNOWN};
    bool ongoing = false;
    FOR_EACH (const Event, event, snapshot_events(snapshot)) {
        if (event->kind == EVENT_JOURNALS_OVERWRITTEN &&
            still_counts(pair, snapshot, event->at, event->at))
            overlap.overwritten = event;
        if (event->kind != EVENT_BOTH_ACTIVE)
            continue;
        WallTime end = known(event->took) ? event->at + event->took : snapshot->wall_at;
        if (!still_counts(pair, snapshot, event->at, end))
            continue;
        ongoing = ongoing || !known(event->took);
        if (!known(overlap.from))
            overlap.from = event->at;
        else
            overlap.gaps += MAX(event->at - overlap.until, 0);
        overlap.until = MAX(overlap.until, end);
    }
    if (ongoing)
        overlap.until = UNKNOWN;
    overlap.end_is_logged = known(overlap.until) && began_to_stop_at(snapshot, overlap.until);
    return overlap;
}

/* By muting the finding, the operator has declared that the store is intact. */
static bool is_muted(const PairConfig *pair, WallTime now)
{
    FOR_EACH (const Mute, mute, pair->mutes)
        if (now < mute->until && str_equal(mute->id, "was-split-brain") &&
            (!mute->subject || str_equal(mute->subject, pair->name)))
            return true;
    return false;
}

void overlap_set_contested(const PairConfig *pair, Snapshot *snapshot)
{
    /* `contested` is unknown if the markers are unreadable, and a repair would go unnoticed. */
    if (snapshot->contested != NO || snapshot->verdict == VERDICT_SPLIT_BRAIN ||
        snapshot->stores_differ || is_muted(pair, snapshot->wall_at))
        return;
    Overlap overlap = overlap_find(pair, snapshot);
    if (!known(overlap.from) && !overlap.overwritten)
        return;
    Arena *arena = shared_arena(snapshot);
    snapshot->contested = YES;
    snapshot->reason =
        arena_printf(arena, "%s. Two brokers have written to the store (%s)", snapshot->reason,
                     known(overlap.from) ? arena_printf(arena, "both were active on %s",
                                                        format_date(arena, overlap.from))
                                         : overlap.overwritten->text);
}

static bool may_hide_overlap(EventKind kind)
{
    return kind == EVENT_UNCLEAN_STOP || kind == EVENT_UNCLEAN_TAKEOVER ||
           kind == EVENT_STORE_DAMAGED || kind == EVENT_JOURNAL_DAMAGED;
}

/* A log that is missing, or was rotated after the lock was taken, cannot show the takeover. Nor can
 * a single broker's log, if other hosts can reach its store. */
static bool logs_cover(const Snapshot *snapshot, WallTime at)
{
    if (snapshot->single)
        return filesystem_is_private(&snapshot->brokers[0].filesystem);
    const Timeline *timeline = snapshot->timeline;
    WallTime a = timeline->hosts[0].covered_since, b = timeline->hosts[1].covered_since;
    return known(a) && known(b) && MIN(a, b) <= at + EVENT_TIME_TOLERANCE;
}

WallTime overlap_unchecked_since(const PairConfig *pair, const Snapshot *snapshot,
                                 WallTime lock_taken_at)
{
    if (snapshot->contested != NO || snapshot->verdict == VERDICT_SPLIT_BRAIN ||
        !snapshot->timeline)
        return UNKNOWN;
    WallTime checked_at = 0;
    FOR_EACH (const Event, event, snapshot_events(snapshot))
        if (event->kind == EVENT_JOURNALS_CHECKED || event->kind == EVENT_JOURNALS_OVERWRITTEN)
            checked_at = event->at;
    /* A time in the future, from a wrong clock, would cause a check at every poll. */
    WallTime since = UNKNOWN, now = snapshot->wall_at;
    if (lock_taken_at > checked_at && lock_taken_at <= now &&
        still_counts(pair, snapshot, lock_taken_at, lock_taken_at) &&
        !logs_cover(snapshot, lock_taken_at))
        since = lock_taken_at;
    FOR_EACH (const Event, event, snapshot_events(snapshot))
        if (may_hide_overlap(event->kind) && event->at > checked_at && event->at <= now &&
            still_counts(pair, snapshot, event->at, event->at))
            return known(since) ? MIN(since, event->at) : event->at;
    return since;
}
