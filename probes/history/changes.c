#include "probes/history/changes.h"

#include <math.h>

#include "probes/base/str.h"

static Number last_state(Events stored, EventKind kind, size_t broker, WallTime now)
{
    for (size_t i = stored.count; i-- > 0;) {
        const Event *event = &stored.items[i];
        if (event->kind == kind && event->broker == broker &&
            event->at <= now + EVENT_TIME_TOLERANCE)
            return event->count;
    }
    return UNKNOWN;
}

static void add_event(Arena *arena, Events *events, Event event, Number state)
{
    event.count = state;
    *ARRAY_PUSH(arena, *events) = event;
}

static const char *change_text(Arena *arena, const char *was, const char *is, const char *why)
{
    return was ? arena_printf(arena, "%s, was %s: %s", is, was, why)
               : arena_printf(arena, "%s: %s", is, why);
}

static bool same_markers(const Snapshot *a, const Snapshot *b)
{
    Buf one = {0}, other = {0};
    markers_add_summary(&one, &a->markers);
    markers_add_summary(&other, &b->markers);
    bool same = str_equal(buf_text(&one), buf_text(&other));
    buf_free(&one);
    buf_free(&other);
    return same;
}

bool same_pair_state(const Snapshot *a, const Snapshot *b)
{
    for (size_t i = 0; i < BROKER_COUNT(a); i++)
        if (a->brokers[i].role != b->brokers[i].role)
            return false;
    return a->verdict == b->verdict && a->contested == b->contested && same_markers(a, b);
}

Events role_change_events(Arena *arena, const Snapshot *snapshot, const Snapshot *before,
                          Events stored)
{
    Events events = {0};
    WallTime now = snapshot->wall_at;
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        const Broker *broker = &snapshot->brokers[i];
        Number was = last_state(stored, EVENT_ROLE, i, now);
        if (was == broker->role || (before && before->brokers[i].role == broker->role))
            continue;
        const char *text = change_text(arena, known(was) ? role_name((Role)was) : NULL,
                                       role_name(broker->role), broker->why);
        add_event(arena, &events, event_new(EVENT_ROLE, FROM_AMQTOP, i, now, text), broker->role);
    }
    Number was = last_state(stored, EVENT_VERDICT, WHOLE_PAIR, now);
    if (was != snapshot->verdict && !(before && before->verdict == snapshot->verdict)) {
        const char *text = change_text(arena, known(was) ? verdict_name((Verdict)was) : NULL,
                                       verdict_name(snapshot->verdict), snapshot->reason);
        add_event(arena, &events, event_new(EVENT_VERDICT, FROM_AMQTOP, WHOLE_PAIR, now, text),
                  snapshot->verdict);
    }
    return events;
}

static Finding finding_key(const Finding *finding)
{
    return (Finding){finding->id,   finding->subject, finding->severity,
                     .summary = "", .measure = NAN,   .muted_until = UNKNOWN};
}

static Findings finding_keys(Arena *arena, Findings findings)
{
    Findings keys = {arena_alloc(arena, findings.count, sizeof(Finding)), .count = 0};
    FOR_EACH (const Finding, finding, findings)
        keys.items[keys.count++] = finding_key(finding);
    findings_sort(keys);
    return keys;
}

static void add_finding_event(Arena *arena, FindingChanges *changes, const char *text)
{
    *ARRAY_PUSH(arena, changes->events) =
        event_new(EVENT_FINDING, FROM_AMQTOP, WHOLE_PAIR, changes->open.at, text);
}

FindingChanges finding_changes(Arena *arena, const Review *review, const Review *open)
{
    FindingChanges changes = {.open = {review->at, finding_keys(arena, review->findings),
                                       .compared_with = UNKNOWN, .subscriptions_at = UNKNOWN}};
    Findings before = open ? open->findings : (Findings){0}, raised = changes.open.findings;
    FOR_EACH (const Finding, finding, review->findings) {
        const Finding *old = findings_find(before, finding);
        if (!old || old->severity != finding->severity)
            add_finding_event(arena, &changes,
                              arena_printf(arena, "%s %s %s: %s", finding->id,
                                           old ? "is now" : "came as",
                                           severity_name(finding->severity), finding->summary));
    }
    FOR_EACH (const Finding, old, before) {
        if (findings_find(raised, old))
            continue;
        if (review_ran_in_full(review, old->id))
            add_finding_event(arena, &changes,
                              arena_printf(arena, "%s is gone: %s", old->id, old->subject));
        else
            *ARRAY_PUSH(arena, changes.open.findings) = *old;
    }
    findings_sort(changes.open.findings);
    return changes;
}

static bool same_finding(const Finding *one, const Finding *other)
{
    return one && one->severity == other->severity && finding_compare(one, other) == 0;
}

/* The lists have the same length. Most findings keep their position, so only the others are
 * sorted. */
static bool same_set(Findings a, Findings b)
{
    Arena *scratch = arena_new();
    Findings moved_from = {0}, moved_to = {0};
    for (size_t i = 0; i < a.count; i++)
        if (!same_finding(&a.items[i], &b.items[i])) {
            *ARRAY_PUSH(scratch, moved_from) = a.items[i];
            *ARRAY_PUSH(scratch, moved_to) = b.items[i];
        }
    findings_sort(moved_from);
    bool same = true;
    FOR_EACH (const Finding, finding, moved_to)
        same = same && same_finding(findings_find(moved_from, finding), finding);
    arena_free(scratch);
    return same;
}

bool same_findings(const Review *a, const Review *b)
{
    bool same = a->findings.count == b->findings.count && a->checks.count == b->checks.count;
    for (size_t i = 0; same && i < a->checks.count; i++)
        same = !a->checks.items[i].gap == !b->checks.items[i].gap;
    return same && same_set(a->findings, b->findings);
}
