#include "probes/checks/timeline/timeline.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/roles/broker_facts.h"
#include "probes/checks/timeline/active_periods.h"

enum {
    SKEW_TOLERANCE = 250, /* a smaller change does not justify moving every event */
    SKEW_ERROR = 2 * SECOND,
    EVENT_LIMIT = 10000,
};

typedef struct {
    TimelineInput input;
    const Observations *observed;
    const Timeline *previous;
    Timeline draft; /* borrows its texts; its events are on the heap, since they may be many */
} Builder;

static WallTime wall_time(const Snapshot *snapshot, Millis at)
{
    return snapshot->wall_at - (snapshot->at - at);
}

static const HostEvents *events_of(const Observations *observed)
{
    return observed->log ? observed->log->events : NULL;
}

/* Returns how far the host's clock is ahead of this machine's. The host read its clock at some
 * instant between request and answer, which gives a range. The previous estimate is kept while it
 * lies in that range. */
static Millis measure_skew(const Snapshot *snapshot, const ProcessTable *table, Millis before)
{
    if (!table || !known(table->clock))
        return before;
    Millis least = table->clock - wall_time(snapshot, table->reading.answered);
    Millis most = table->clock - wall_time(snapshot, table->reading.asked);
    Millis guess = known(before) ? before : 0;
    return guess >= least - SKEW_TOLERANCE && guess <= most + SKEW_TOLERANCE ? guess
                                                                             : (least + most) / 2;
}

static WallTime to_local(const Builder *builder, size_t host, WallTime at)
{
    Millis skew = builder->draft.hosts[host].skew;
    return known(at) && known(skew) ? at - skew : at;
}

static const char *log_problems(Arena *arena, const Observations *observed)
{
    const HostEvents *events = events_of(observed);
    Strings notes = {0};
    if (observed->log && observed->log->reading.error.kind)
        *ARRAY_PUSH(arena, notes) = observed->log->reading.error.text;
    else if (!observed->log && observed->table && observed->table->reading.error.kind)
        *ARRAY_PUSH(arena, notes) = observed->table->reading.error.text;
    else if (!observed->log)
        *ARRAY_PUSH(arena, notes) = !observed->table ? "its log is read only on its host; set `ssh`"
                                    : observed->table->log ? "its log has not been read yet"
                                                           : "its log was not found; set `log`";
    else if (observed->log->problem)
        *ARRAY_PUSH(arena, notes) =
            arena_printf(arena, "%s; %s", observed->log->problem, observed->log->fix);
    else if (events && events->times_unreliable)
        *ARRAY_PUSH(arena, notes) = "its log has no dates, or they go backwards; log with %d";
    if (events && events->kernel_problem)
        *ARRAY_PUSH(arena, notes) = events->kernel_problem;
    return notes.count ? str_join(arena, notes, ". ") : NULL;
}

static void describe_host(Builder *builder, size_t host)
{
    const Snapshot *snapshot = builder->input.snapshot;
    const Observations *observed = &builder->observed[host];
    const ProcessTable *table = observed_table(observed);
    const HostEvents *events = events_of(observed);
    builder->draft.hosts[host].skew = measure_skew(
        snapshot, table, builder->previous ? builder->previous->hosts[host].skew : UNKNOWN);
    builder->draft.hosts[host].note = log_problems(builder->input.arena, observed);
    builder->draft.hosts[host].covered_since =
        to_local(builder, host, events ? events->covered_since : UNKNOWN);

    HostLog *host_log = &builder->input.hosts[host];
    *host_log = (HostLog){.covered_since = builder->draft.hosts[host].covered_since,
                          .running_since = UNKNOWN,
                          .polled_at = UNKNOWN};
    if (!table || !observed->log)
        return;
    if (table->own && table->own->id)
        host_log->running_since = to_local(builder, host, table->own->id->started_at);
    Millis log_asked = observed->log->reading.asked;
    host_log->polled_at = wall_time(snapshot, MIN(log_asked, table->reading.asked));
    host_log->log_current = log_asked >= table->changed_at;
}

static const Event *last_of(const HostEvents *log, EventKind kind)
{
    for (size_t i = log->events.count; i--;)
        if (log->events.items[i].kind == kind)
            return &log->events.items[i];
    return NULL;
}

static bool has_line(const HostEvents *log, const Event *line)
{
    bool unique = strstr(line->text, ", ID:");
    FOR_EACH (const Event, event, log->events)
        if (event->kind == line->kind && (unique || event->at == line->at) &&
            str_equal(event->text, line->text))
            return true;
    return false;
}

/* The two logs are one shared file if they contain the same start, or if they begin at the same
 * instant and contain the same wait. */
static bool is_shared(const HostEvents *a, const HostEvents *b)
{
    if (!a || !b || !known(a->covered_since) || !known(b->covered_since))
        return false;
    const Event *a_started = last_of(a, EVENT_STARTED), *b_started = last_of(b, EVENT_STARTED);
    if (a_started || b_started)
        return (a_started && has_line(b, a_started)) || (b_started && has_line(a, b_started));
    const Event *waited = last_of(a, EVENT_WAITING);
    return a->covered_since == b->covered_since && (!waited || has_line(b, waited));
}

static void add_host_events(Builder *builder, size_t host)
{
    TimelineInput *input = &builder->input;
    const HostEvents *log = events_of(&builder->observed[host]);
    for (size_t i = 0; log && i < log->events.count; i++) {
        Event event = log->events.items[i];
        bool shared = input->shared_log && event.source == FROM_LOG;
        if (shared && host)
            continue;
        event.broker = shared ? broker_named_in(input->snapshot, event.text) : host;
        bool in_reach = known(log->covered_since) && event.at >= log->covered_since;
        event.at = to_local(builder, event.broker != WHOLE_PAIR ? event.broker : host, event.at);
        *HEAP_PUSH(builder->draft.events) = event;
        if (event.source == FROM_KERNEL)
            *ARRAY_PUSH(input->arena, input->background) = event;
        else if (in_reach)
            *ARRAY_PUSH(input->arena, input->hosts[host].logged) = event;
    }
}

/* If one host's clock is set, its earlier lines no longer line up with the other host's. Setting
 * this machine's clock changes both skews equally, and does no harm. */
static void detect_clock_step(Builder *builder)
{
    const Timeline *before = builder->previous;
    Timeline *draft = &builder->draft;
    if (!before || builder->input.snapshot->single)
        return;
    draft->stepped = before->stepped;
    Millis moved[PAIR_SIZE];
    for (size_t i = 0; i < PAIR_SIZE; i++)
        moved[i] = known(before->hosts[i].skew) ? draft->hosts[i].skew - before->hosts[i].skew : 0;
    Millis step = llabs(moved[0] - moved[1]);
    if (step > SKEW_ERROR) {
        draft->stepped.by += step;
        draft->stepped.until = builder->input.snapshot->wall_at + draft->stepped.by;
    }
}

static ClockComparison compare_clocks(const Builder *builder)
{
    if (builder->input.snapshot->single)
        return (ClockComparison){0};
    const ProcessTable *a = observed_table(&builder->observed[0]),
                       *b = observed_table(&builder->observed[1]);
    Millis skews[] = {builder->draft.hosts[0].skew, builder->draft.hosts[1].skew};
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        const HostEvents *log = events_of(&builder->observed[i]);
        if (!known(skews[i]) || (log && log->times_unreliable))
            return (ClockComparison){0};
    }
    Millis apart = llabs(skews[0] - skews[1]);
    bool one_clock = a && b && a->boot_id && str_equal(a->boot_id, b->boot_id) && !apart;
    return (ClockComparison){true,
                             (one_clock ? 0 : SKEW_ERROR) + (builder->input.shared_log ? apart : 0),
                             apart, builder->draft.stepped.until, builder->draft.stepped.by};
}

static WallTime overlap_end(const Event *overlap)
{
    return known(overlap->took) ? overlap->at + overlap->took : INT64_MAX - EVENT_TIME_TOLERANCE;
}

/* Copies the events of the previous timeline or of the history. An overlap that was ongoing in the
 * previous timeline and is over now gets its end. An ongoing overlap from the history gets the
 * length 0, since its end is unknown. */
static void add_earlier_events(Builder *builder, Events *all, Events events, bool from_previous)
{
    const Snapshot *snapshot = builder->input.snapshot;
    FOR_EACH (const Event, event, events) {
        if (from_previous && event->source == FROM_AMQTOP && !event_is_conclusion(event->kind))
            continue;
        Event *copy = HEAP_PUSH(*all);
        *copy = *event;
        if (event->kind != EVENT_BOTH_ACTIVE || known(event->took))
            continue;
        if (!from_previous || snapshot->verdict != VERDICT_SPLIT_BRAIN)
            copy->took =
                from_previous && snapshot->wall_at > event->at ? snapshot->wall_at - event->at : 0;
    }
}

/* Whether the logs still cover a stored event. Such an event is derived from the logs again, which
 * also corrects an earlier wrong conclusion. */
static bool is_superseded(const Builder *builder, const Event *event)
{
    bool concluded = event_is_conclusion(event->kind) && event->kind != EVENT_BOTH_ACTIVE;
    if (!concluded && (!event_is_lifecycle(event->kind) || event->kind == EVENT_START_FAILED))
        return false;
    for (size_t i = 0; i < BROKER_COUNT(builder->input.snapshot); i++) {
        WallTime from = builder->draft.hosts[i].covered_since;
        bool needed = event->broker == i || event->broker == WHOLE_PAIR ||
                      (concluded && event->kind != EVENT_UNCLEAN_STOP);
        if (needed && (!known(from) || event->at < from))
            return false;
    }
    if (event->kind != EVENT_UNCLEAN_STOP || event->broker == WHOLE_PAIR)
        return true;
    /* If the broker's start was rotated away, the log no longer shows that the broker ran. */
    FOR_EACH (const Event, step, builder->input.hosts[event->broker].logged)
        if (event_is_lifecycle(step->kind))
            return step->at < event->at;
    return false;
}

static bool is_takeover(EventKind kind)
{
    return kind == EVENT_TAKEOVER || kind == EVENT_UNCLEAN_TAKEOVER;
}

/* Whether both events describe the same occurrence. `kept` then gets what only `other` knows. */
static bool merge_duplicate(Event *kept, const Event *other)
{
    if (is_takeover(kept->kind) && is_takeover(other->kind) && kept->broker == other->broker) {
        if (other->kind == EVENT_UNCLEAN_TAKEOVER && kept->kind != other->kind)
            *kept = *other;
        return true;
    }
    return event_same(kept, other);
}

/* `events` is sorted by time. Its items from `end` on are too late to be the same as `event`. */
static bool merge_into_any(Events events, size_t end, const Event *event)
{
    for (size_t i = end; i-- && events.items[i].at >= event->at - EVENT_TIME_TOLERANCE;)
        if (merge_duplicate(&events.items[i], event))
            return true;
    return false;
}

static bool has_overlap(Events events, const Event *overlap)
{
    FOR_EACH (const Event, other, events)
        if (other->kind == EVENT_BOTH_ACTIVE &&
            other->at <= overlap_end(overlap) + EVENT_TIME_TOLERANCE &&
            overlap->at <= overlap_end(other) + EVENT_TIME_TOLERANCE)
            return true;
    return false;
}

/* Overwrites `remembered` with those that are no duplicates. */
static void add_remembered(Builder *builder, Events remembered)
{
    Events *fresh = &builder->draft.events, old = {remembered.items, .count = 0};
    events_sort(*fresh);
    size_t end = 0;
    FOR_EACH (const Event, event, remembered) {
        while (end < fresh->count && fresh->items[end].at <= event->at + EVENT_TIME_TOLERANCE)
            end++;
        bool own = event->source == FROM_AMQTOP && !event_is_conclusion(event->kind);
        bool is_duplicate =
            event->kind == EVENT_BOTH_ACTIVE
                ? has_overlap(*fresh, event) || has_overlap(old, event)
                : !own && (is_superseded(builder, event) || merge_into_any(*fresh, end, event) ||
                           merge_into_any(old, old.count, event));
        if (!is_duplicate)
            old.items[old.count++] = *event;
    }
    FOR_EACH (const Event, event, old)
        *HEAP_PUSH(*fresh) = *event;
}

/* The roles prove a split-brain even if no log shows it. */
static void add_ongoing_overlap(Builder *builder)
{
    const Snapshot *snapshot = builder->input.snapshot;
    if (snapshot->verdict != VERDICT_SPLIT_BRAIN)
        return;
    Event *latest = NULL;
    FOR_EACH (Event, event, builder->draft.events)
        if (event->kind == EVENT_BOTH_ACTIVE &&
            (!latest || overlap_end(event) > overlap_end(latest)))
            latest = event;
    if (latest && overlap_end(latest) >= snapshot->wall_at - EVIDENCE_MAX_AGE)
        latest->took = UNKNOWN;
    else
        *HEAP_PUSH(builder->draft.events) =
            event_new(EVENT_BOTH_ACTIVE, FROM_AMQTOP, WHOLE_PAIR, snapshot->wall_at,
                      "both brokers had the store open");
}

static void gather(Builder *builder, const Events *remembered)
{
    TimelineInput *input = &builder->input;
    input->shared_log =
        is_shared(events_of(&builder->observed[0]), events_of(&builder->observed[1]));
    for (size_t i = 0; i < BROKER_COUNT(input->snapshot); i++)
        describe_host(builder, i);
    detect_clock_step(builder);
    for (size_t i = 0; i < BROKER_COUNT(input->snapshot); i++)
        add_host_events(builder, i);

    Events old = {0};
    if (builder->previous)
        add_earlier_events(builder, &old, builder->previous->events, true);
    if (remembered)
        add_earlier_events(builder, &old, *remembered, false);
    events_sort(old);
    FOR_EACH (const Event, event, old)
        if (event->source == FROM_AMQTOP && event->kind != EVENT_FINDING)
            *ARRAY_PUSH(input->arena, input->background) = *event;

    Events conclusions = timeline_conclusions(input, compare_clocks(builder));
    FOR_EACH (const Event, event, conclusions)
        *HEAP_PUSH(builder->draft.events) = *event;
    add_remembered(builder, old);
    free(old.items);
    add_ongoing_overlap(builder);
    events_sort(builder->draft.events);
}

/* Beyond the limit the oldest events are dropped, except for conclusions. */
static void trim_to_limit(Events *events)
{
    size_t kept = 0;
    for (size_t i = 0; i < events->count; i++)
        if (events->count - i <= EVENT_LIMIT || event_is_conclusion(events->items[i].kind))
            events->items[kept++] = events->items[i];
    events->count = kept;
}

static bool are_equal(const Timeline *a, const Timeline *b)
{
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (a->hosts[i].covered_since != b->hosts[i].covered_since ||
            a->hosts[i].skew != b->hosts[i].skew || !str_equal(a->hosts[i].note, b->hosts[i].note))
            return false;
    return a->comparable == b->comparable && events_equal(a->events, b->events);
}

static const Timeline *copy_to_shared(const Timeline *draft)
{
    Timeline *timeline = SHARED_NEW(Timeline);
    Arena *arena = shared_arena(timeline);
    *timeline = *draft;
    timeline->events = (Events){arena_alloc(arena, draft->events.count, sizeof(Event)), .count = 0};
    FOR_EACH (const Event, event, draft->events)
        timeline->events.items[timeline->events.count++] = event_copy(arena, event);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        timeline->hosts[i].note = arena_strdup(arena, draft->hosts[i].note);
    return timeline;
}

const Timeline *timeline_build(const Snapshot *snapshot, const Observations observed[PAIR_SIZE],
                               const Events *remembered, const Timeline *previous)
{
    Arena *scratch = arena_new();
    Builder builder = {{scratch, .snapshot = snapshot}, observed, .previous = previous};
    gather(&builder, remembered);
    trim_to_limit(&builder.draft.events);
    builder.draft.comparable = compare_clocks(&builder).possible;
    bool unchanged = previous && are_equal(previous, &builder.draft);
    const Timeline *timeline = unchanged ? shared_retain(previous) : copy_to_shared(&builder.draft);
    free(builder.draft.events.items);
    arena_free(scratch);
    return timeline;
}
