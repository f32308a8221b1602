#include "probes/checks/timeline/active_spans.h"

#include "probes/base/sort.h"
#include "probes/model/observations.h"

/* The state of reading one broker's events. */
typedef struct {
    Arena *arena;
    ActiveSpans spans;
    size_t broker;
    bool is_open;       /* the last span has not ended */
    bool any_lifecycle; /* its log has shown a start or a stop */
    bool lost_lock;
    WallTime logged_at; /* of the last start or stop in its log; or UNKNOWN */
} SpanReader;

static ActiveSpan *last_span(const SpanReader *reader)
{
    return &reader->spans.items[reader->spans.count - 1];
}

static void begin_span(SpanReader *reader, WallTime from, bool began_earlier)
{
    *ARRAY_PUSH(reader->arena, reader->spans) =
        (ActiveSpan){reader->broker, from, UNKNOWN, began_earlier, SPAN_END_UNKNOWN};
    reader->is_open = true;
    reader->lost_lock = false;
}

static void end_span(SpanReader *reader, WallTime until, SpanEnd end)
{
    if (!reader->is_open)
        return;
    last_span(reader)->until = until;
    last_span(reader)->end = end;
    reader->is_open = false;
}

/* A poll shows the role of up to some seconds ago, so the log's word counts for that long. */
static void read_role(SpanReader *reader, WallTime at, Number role)
{
    if (role == ROLE_UNKNOWN || role == ROLE_HUNG ||
        (known(reader->logged_at) && at - reader->logged_at < EVIDENCE_MAX_AGE))
        return;
    if (role != ROLE_ACTIVE)
        end_span(reader, at, SPAN_SEEN_INACTIVE);
    else if (!reader->is_open)
        begin_span(reader, at, true);
}

static void read_start(SpanReader *reader, WallTime at)
{
    /* A broker opens its port, and so is polled as active, just before it logs its start. */
    if (reader->is_open && last_span(reader)->began_earlier &&
        at - last_span(reader)->from < EVIDENCE_MAX_AGE)
        reader->spans.count--;
    else
        end_span(reader, at, SPAN_SEEN_INACTIVE);
    begin_span(reader, at, false);
    reader->logged_at = at;
}

/* Whether the last span is this broker's, and a poll ended it at about `at`. */
static bool was_just_seen_to_end(const SpanReader *reader, WallTime at)
{
    return reader->spans.count && last_span(reader)->broker == reader->broker &&
           last_span(reader)->end == SPAN_SEEN_INACTIVE &&
           at - last_span(reader)->until < EVIDENCE_MAX_AGE;
}

static void read_stop(SpanReader *reader, const Event *event)
{
    bool unclean = event->kind == EVENT_UNCLEAN_STOP;
    /* A standby logs its shutdown too, but it has no broker id. */
    bool was_active = unclean || strstr(event->text, ", ID:");
    if (!reader->is_open && was_just_seen_to_end(reader, event->at))
        reader->is_open = true;
    if (!reader->is_open && !reader->any_lifecycle && was_active)
        begin_span(reader, UNKNOWN, true);
    end_span(reader, event->at,
             unclean             ? SPAN_UNCLEAN_STOP
             : reader->lost_lock ? SPAN_LOCK_LOST
                                 : SPAN_STOPPED);
    reader->any_lifecycle = true;
    reader->logged_at = event->at;
}

static void read_broker(SpanReader *reader, const Snapshot *snapshot)
{
    Events events = snapshot_events(snapshot);
    FOR_EACH (const Event, event, events) {
        if (event->broker != reader->broker)
            continue;
        if (event->kind == EVENT_STARTED)
            read_start(reader, event->at);
        else if (event->kind == EVENT_STOPPING || event->kind == EVENT_UNCLEAN_STOP)
            read_stop(reader, event);
        else if (event->kind == EVENT_ROLE)
            read_role(reader, event->at, event->count);
        reader->lost_lock |= event->kind == EVENT_LOCK_LOST;
        reader->any_lifecycle |= event_is_lifecycle(event->kind) && event->kind != EVENT_LOCK_LOST;
    }
    Role role = snapshot->brokers[reader->broker].role;
    if (role != ROLE_ACTIVE || !reader->is_open)
        read_role(reader, snapshot->wall_at, role);
    if (role == ROLE_ACTIVE && reader->is_open)
        last_span(reader)->end = SPAN_ONGOING;
}

static int by_start(const void *left, const void *right)
{
    const ActiveSpan *a = left, *b = right;
    return a->from != b->from ? ORDER(a->from, b->from) : ORDER(b->broker, a->broker);
}

static bool logs_cover(const Snapshot *snapshot, WallTime at)
{
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
        if (!known(snapshot->timeline->hosts[i].covered_since) ||
            snapshot->timeline->hosts[i].covered_since > at)
            return false;
    return true;
}

/* `spans` is sorted. The result is a copy, with the times between them. */
static ActiveSpans with_gaps(Arena *arena, const Snapshot *snapshot, ActiveSpans spans)
{
    ActiveSpans all = {0};
    ActiveSpan gap = {WHOLE_PAIR, UNKNOWN, UNKNOWN, false, SPAN_ONGOING};
    FOR_EACH (const ActiveSpan, span, spans) {
        if (known(gap.from) && span->from > gap.from && !span->began_earlier &&
            logs_cover(snapshot, gap.from))
            *ARRAY_PUSH(arena, all) =
                (ActiveSpan){WHOLE_PAIR, gap.from, span->from, gap.began_earlier, SPAN_STOPPED};
        *ARRAY_PUSH(arena, all) = *span;
        WallTime until = known(span->until) ? span->until : INT64_MAX;
        if (until > gap.from) {
            gap.from = until;
            gap.began_earlier = span->end >= SPAN_UNCLEAN_STOP;
        }
    }
    bool is_down =
        snapshot->verdict == VERDICT_NO_ACTIVE || snapshot->verdict == VERDICT_RECOVERING;
    if (is_down && known(gap.from) && gap.from != INT64_MAX && logs_cover(snapshot, gap.from))
        *ARRAY_PUSH(arena, all) = gap;
    return all;
}

ActiveSpans active_spans(Arena *arena, const Snapshot *snapshot)
{
    ActiveSpans spans = {0};
    if (!snapshot->timeline)
        return spans;
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        SpanReader reader = {arena, spans, i, .logged_at = UNKNOWN};
        read_broker(&reader, snapshot);
        spans = reader.spans;
    }
    SORT(spans, by_start);
    return with_gaps(arena, snapshot, spans);
}
