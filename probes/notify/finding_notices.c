#include "probes/notify/finding_notices.h"

#include <sys/param.h>

#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/checks/findings/review.h"

enum {
    UPDATE_INTERVAL = SECOND,
    CRITICAL_WAIT = 2 * SECOND,
    USUAL_WAIT = 6 * SECOND,      /* a list is read every 5 s, and two readings must agree */
    RECONNECT_WAIT = 30 * SECOND, /* the failover transport's longest delay, by default */
    GONE_WAIT = 15 * SECOND,
    RELAPSE_WINDOW = HOUR,
    GROWTH_INTERVAL = 5 * MINUTE,
    UNCHECKED_LIMIT = 7 * DAY, /* after which the finding is forgotten */
};

typedef struct {
    FindingTracker *tracker;
    const Review *review;
    Millis now;
    bool clients_reconnect; /* so a queue without consumers is no news */
    Arena *arena;           /* the caller's */
    Notices due;
} Update;

static Finding copy_of(Arena *arena, const Finding *finding)
{
    return (Finding){arena_strdup(arena, finding->id),
                     arena_strdup(arena, finding->subject),
                     finding->severity,
                     arena_strdup(arena, finding->summary),
                     .measure = finding->measure,
                     .muted_until = UNKNOWN};
}

void finding_tracker_free(FindingTracker *tracker)
{
    arena_free(tracker->arena);
    *tracker = (FindingTracker){0};
}

static void replace_findings(FindingTracker *tracker, TrackedFindings findings)
{
    Arena *arena = arena_new();
    TrackedFindings copy = {.items = arena_alloc(arena, findings.count + 1, sizeof *copy.items)};
    SORT(findings, finding_compare);
    FOR_EACH (const TrackedFinding, tracked, findings) {
        if (copy.count && finding_compare(tracked, &copy.items[copy.count - 1]) == 0)
            continue;
        copy.items[copy.count] = *tracked;
        copy.items[copy.count++].finding = copy_of(arena, &tracked->finding);
    }
    arena_free(tracker->arena);
    tracker->arena = arena;
    tracker->findings = copy;
}

void finding_tracker_restore(FindingTracker *tracker, Findings reported)
{
    TrackedFindings findings = {0};
    FOR_EACH (const Finding, finding, reported)
        *HEAP_PUSH(findings) = (TrackedFinding){*finding, .is_reported = true};
    replace_findings(tracker, findings);
    free(findings.items);
}

static Millis quadrupled(Millis first, int times, Millis limit)
{
    return MIN(first << 2 * MIN(times, 8), limit);
}

static Millis gone_wait(const TrackedFinding *tracked)
{
    return quadrupled(GONE_WAIT, tracked->relapses, RELAPSE_WINDOW);
}

static void set_reported(Update *update, TrackedFinding *tracked, const Finding *finding)
{
    tracked->finding = *finding;
    tracked->is_reported = update->tracker->changed = true;
    tracked->reported_at = tracked->not_below_at = update->now;
    tracked->above_since = 0;
}

static void add_notice(Update *update, const Finding *finding, FindingChange change)
{
    *ARRAY_PUSH(update->arena, update->due) = (Notice){NOTICE_FINDING, finding, .change = change};
}

static void track_more_severe(Update *update, TrackedFinding *tracked, const Finding *finding)
{
    if (!tracked->above_since)
        tracked->above_since = update->now;
    bool critical = finding->severity == SEVERITY_CRITICAL;
    if (update->now - tracked->above_since < (critical ? CRITICAL_WAIT : USUAL_WAIT) ||
        (update->clients_reconnect && !critical))
        return;
    if (tracked->improved_at)
        tracked->relapses =
            update->now - tracked->improved_at < RELAPSE_WINDOW ? tracked->relapses + 1 : 0;
    tracked->improved_at = 0;
    tracked->growth_notices = 0;
    add_notice(update, finding, tracked->is_reported ? CHANGE_WORSE : CHANGE_NEW);
    set_reported(update, tracked, finding);
}

static void track_growth(Update *update, TrackedFinding *tracked, const Finding *finding)
{
    Millis interval = quadrupled(GROWTH_INTERVAL, tracked->growth_notices, DAY);
    if (finding->severity == SEVERITY_INFO || update->now - tracked->reported_at < interval ||
        finding_change_since(&tracked->finding, finding) != CHANGE_WORSE)
        return;
    tracked->growth_notices++;
    add_notice(update, finding, CHANGE_WORSE);
    set_reported(update, tracked, finding);
}

static void track_raised(Update *update, TrackedFinding *tracked, const Finding *finding)
{
    tracked->seen_at = update->now;
    tracked->unchecked_since = 0;
    if (tracked->is_reported && finding->severity < tracked->finding.severity) {
        /* That is no notice, but a later rise has to be one. */
        if (update->now - tracked->not_below_at >= gone_wait(tracked)) {
            set_reported(update, tracked, finding);
            tracked->improved_at = update->now;
        }
        return;
    }
    tracked->not_below_at = update->now;
    if (!tracked->is_reported || finding->severity > tracked->finding.severity) {
        track_more_severe(update, tracked, finding);
    } else {
        tracked->above_since = 0;
        track_growth(update, tracked, finding);
    }
}

/* Returns false if the finding can be forgotten. */
static bool track_absent(Update *update, TrackedFinding *tracked)
{
    Millis now = update->now;
    if (!tracked->is_reported) {
        if (now - tracked->seen_at >= GONE_WAIT)
            tracked->above_since = 0;
        return tracked->above_since ||
               (tracked->improved_at && now - tracked->improved_at < RELAPSE_WINDOW);
    }
    if (!review_ran_in_full(update->review, tracked->finding.id)) {
        tracked->seen_at = tracked->not_below_at = now;
        tracked->unchecked_since = tracked->unchecked_since ? tracked->unchecked_since : now;
        return now - tracked->unchecked_since < UNCHECKED_LIMIT;
    }
    if (now - tracked->seen_at < gone_wait(tracked) || update->clients_reconnect)
        return true;
    /* Only a takeover ends this finding, and that has its own notice. */
    if (!str_equal(tracked->finding.id, "failover-untested")) {
        Finding *gone = ARENA_NEW(update->arena, Finding);
        *gone = copy_of(update->arena, &tracked->finding);
        add_notice(update, gone, CHANGE_GONE);
    }
    tracked->is_reported = false;
    tracked->above_since = 0;
    tracked->improved_at = now;
    update->tracker->changed = true;
    return true;
}

static bool followed_a_crash(const Snapshot *snapshot, const Notice *takeover)
{
    Events events = snapshot_events(snapshot);
    for (size_t i = events.count; i--;) {
        const Event *event = &events.items[i];
        if (event->kind == EVENT_TAKEOVER || event->kind == EVENT_UNCLEAN_TAKEOVER)
            return event->kind == EVENT_UNCLEAN_TAKEOVER && event->broker == takeover->is.active;
    }
    return false;
}

/* A crash is one event, so the notice of the takeover also reports the finding. */
static void report_with_takeover(Update *update, TrackedFinding *tracked, const Finding *finding,
                                 Notice *takeover)
{
    takeover->unclean = true;
    if (!takeover->finding && !takeover->is.contested)
        takeover->finding = finding;
    set_reported(update, tracked, finding);
}

static bool is_same_kind(const Notice *a, const Notice *b)
{
    return a->change == b->change && a->finding->severity == b->finding->severity &&
           str_equal(a->finding->id, b->finding->id);
}

/* The notices of a kind are not always adjacent. There are few kinds, so this is about linear. */
static void add_combined(Arena *arena, Notices due, Notices *notices)
{
    Notice *end = due.items + due.count;
    FOR_EACH (Notice, first, due) {
        if (!first->finding)
            continue;
        size_t count = 0;
        for (const Notice *other = first; other < end; other++)
            count += other->finding && is_same_kind(first, other);
        for (Notice *other = first + 1; other < end && count > SEPARATE_NOTICES_LIMIT; other++)
            if (other->finding && is_same_kind(first, other)) {
                *ARRAY_PUSH(arena, first->other_subjects) = other->finding->subject;
                other->finding = NULL;
            }
        *ARRAY_PUSH(arena, *notices) = *first;
    }
}

/* Time in which the findings were not tracked does not count as their absence. */
static void skip_untracked_time(FindingTracker *tracker, Millis now)
{
    FOR_EACH (TrackedFinding, tracked, tracker->findings) {
        if (tracked->is_reported)
            tracked->seen_at = tracked->not_below_at = now;
        tracked->reported_at = tracked->reported_at ? tracked->reported_at : now;
        tracked->above_since = 0;
    }
}

/* `takeover` is the notice of a takeover after a crash, or NULL. */
static void track_all(Update *update, const VerdictTracker *verdicts, Notice *takeover)
{
    TrackedFindings old = update->tracker->findings, next = {0};
    bool *is_raised = xcalloc(old.count + 1, sizeof *is_raised);
    FOR_EACH (const Finding, finding, update->review->findings) {
        const TrackedFinding *found = FIND(finding, old, finding_compare);
        /* The first of two findings with the same subject is the more urgent. */
        if (found && is_raised[found - old.items])
            continue;
        if (found)
            is_raised[found - old.items] = true;
        /* A muted finding is forgotten, so that it is new when the mute ends. */
        if (finding->muted_because || verdict_covers(verdicts, finding)) {
            update->tracker->changed |= found && found->is_reported;
            continue;
        }
        TrackedFinding *tracked = HEAP_PUSH(next);
        *tracked = found ? *found : (TrackedFinding){.finding = *finding};
        if (takeover && str_equal(finding->id, "unclean-takeover"))
            report_with_takeover(update, tracked, finding, takeover);
        track_raised(update, tracked, finding);
    }
    FOR_EACH (TrackedFinding, tracked, old)
        if (!is_raised[tracked - old.items] && track_absent(update, tracked))
            *HEAP_PUSH(next) = *tracked;
    replace_findings(update->tracker, next);
    free(next.items);
    free(is_raised);
}

void finding_tracker_update(FindingTracker *tracker, const VerdictTracker *verdicts,
                            const Snapshot *snapshot, Arena *arena, Notices *notices)
{
    Millis now = snapshot->at;
    Notice *takeover =
        notices->count && verdict_state_is_takeover(notices->items->was, notices->items->is)
            ? notices->items
            : NULL;
    if (!snapshot->review || verdict_tracker_is_busy(verdicts, snapshot) ||
        (now - tracker->updated_at < UPDATE_INTERVAL && !takeover))
        return;
    if (!tracker->updated_at || now - tracker->updated_at > USUAL_WAIT)
        skip_untracked_time(tracker, now);
    tracker->updated_at = now;
    Update update = {tracker, snapshot->review, now, .arena = arena};
    update.clients_reconnect =
        verdicts->clients_moved_at && now - verdicts->clients_moved_at < RECONNECT_WAIT;
    track_all(&update, verdicts,
              takeover && followed_a_crash(snapshot, takeover) ? takeover : NULL);
    add_combined(arena, update.due, notices);
}
