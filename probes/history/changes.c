#include "probes/history/changes.h"

#include "probes/base/sort.h"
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

static OpenFinding key_of(const Finding *finding)
{
    return (OpenFinding){finding->id, finding->subject, finding->severity};
}

static int by_id_and_subject(const void *a, const void *b)
{
    const OpenFinding *one = a, *other = b;
    int order = strcmp(one->id, other->id);
    return order ? order : strcmp(one->subject, other->subject);
}

static void add_finding_event(Arena *arena, FindingChanges *changes, const char *text)
{
    *ARRAY_PUSH(arena, changes->events) =
        event_new(EVENT_FINDING, FROM_AMQTOP, WHOLE_PAIR, changes->open.at, text);
}

FindingChanges finding_changes(Arena *arena, const Review *review, const OpenFindings *open)
{
    OpenFindings before = open ? *open : (OpenFindings){0};
    FindingChanges changes = {.open.at = review->at};
    OpenFindings *now = &changes.open;
    now->findings.items =
        arena_alloc(arena, review->findings.count + before.findings.count, sizeof(OpenFinding));
    FOR_EACH (const Finding, finding, review->findings) {
        OpenFinding key = now->findings.items[now->findings.count++] = key_of(finding);
        const OpenFinding *old = FIND(&key, before.findings, by_id_and_subject);
        if (!old || old->severity != finding->severity)
            add_finding_event(arena, &changes,
                              arena_printf(arena, "%s %s %s: %s", finding->id,
                                           old ? "is now" : "came as",
                                           severity_name(finding->severity), finding->summary));
    }
    SORT(now->findings, by_id_and_subject);
    OpenFindings raised = *now;
    FOR_EACH (const OpenFinding, old, before.findings) {
        if (FIND(old, raised.findings, by_id_and_subject))
            continue;
        if (review_ran_in_full(review, old->id))
            add_finding_event(arena, &changes,
                              arena_printf(arena, "%s is gone: %s", old->id, old->subject));
        else
            now->findings.items[now->findings.count++] = *old;
    }
    SORT(now->findings, by_id_and_subject);
    return changes;
}

static bool same_finding(const OpenFinding *one, OpenFinding other)
{
    return one && one->severity == other.severity && by_id_and_subject(one, &other) == 0;
}

/* The lists have the same length. Most findings keep their position, so only the others are
 * sorted. */
static bool same_set(Findings a, Findings b)
{
    ARRAY(OpenFinding) moved_from = {0}, moved_to = {0};
    for (size_t i = 0; i < a.count; i++) {
        OpenFinding from = key_of(&a.items[i]), to = key_of(&b.items[i]);
        if (!same_finding(&from, to)) {
            *HEAP_PUSH(moved_from) = from;
            *HEAP_PUSH(moved_to) = to;
        }
    }
    SORT(moved_from, by_id_and_subject);
    bool same = true;
    FOR_EACH (const OpenFinding, key, moved_to)
        same = same && same_finding(FIND(key, moved_from, by_id_and_subject), *key);
    free(moved_from.items);
    free(moved_to.items);
    return same;
}

bool same_findings(const Review *a, const Review *b)
{
    bool same = a->findings.count == b->findings.count && a->checks.count == b->checks.count;
    for (size_t i = 0; same && i < a->checks.count; i++)
        same = !a->checks.items[i].gap == !b->checks.items[i].gap;
    return same && same_set(a->findings, b->findings);
}
