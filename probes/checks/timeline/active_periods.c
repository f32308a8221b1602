#include "probes/checks/timeline/active_periods.h"

#include <string.h>
#include <sys/param.h>

#include "probes/base/sort.h"
#include "probes/base/str.h"

typedef enum {
    PERIOD_END_UNKNOWN, /* the period has not ended, or its end is unknown */
    PERIOD_ONGOING,     /* the broker is active now */
    PERIOD_CLEAN_STOP,
    PERIOD_LOCK_LOST,
    PERIOD_FAILED_START, /* the broker never became active */
    PERIOD_UNCLEAN_STOP,
} PeriodEnd;

typedef struct {
    size_t broker;        /* WHOLE_PAIR if a shared log does not say which */
    const char *identity; /* "name, id" from the log; NULL until it became active */
    WallTime from;
    bool began_before_log; /* `from` is only where the log begins */
    bool waited;           /* the broker waited for the lock first */
    bool became_active;
    WallTime alive_until; /* the store is proved to have been open until then */
    WallTime next_boot;   /* the next start in its log; or UNKNOWN */
    bool stopping;        /* the broker logged the beginning of a shutdown */
    bool lost_lock;
    PeriodEnd end_kind;
} ActivePeriod;

typedef ARRAY(ActivePeriod) ActivePeriods;

/* The state of reading one log. */
typedef struct {
    Arena *arena;
    bool shared;
    ActivePeriods periods;
    size_t first;   /* the index of this log's first period */
    size_t current; /* 1 + the index of the period since the last start, or 0 */
    WallTime covered_since;
    bool any_lifecycle_event, waited, lost_lock;
} LogReader;

size_t broker_named_in(const Snapshot *snapshot, const char *text)
{
    const char *bracket = strchr(text, '(');
    for (size_t i = 0; bracket && i < BROKER_COUNT(snapshot); i++) {
        const char *rest = str_after(bracket + 1, snapshot->brokers[i].name);
        if (rest && str_starts(rest, ", "))
            return i;
    }
    return WHOLE_PAIR;
}

/* Returns NULL for a broker that has not started, because such a broker has no id. */
static const char *identity_in(Arena *arena, const char *text)
{
    const char *open = strchr(text, '('), *close = open ? strchr(open, ')') : NULL;
    const char *identity =
        close ? arena_strndup(arena, open + 1, (size_t)(close - open - 1)) : NULL;
    return identity && !str_ends(identity, ", null") ? identity : NULL;
}

static ActivePeriod *current_period(const LogReader *reader)
{
    return reader->current ? &reader->periods.items[reader->current - 1] : NULL;
}

static ActivePeriod *begin_period(LogReader *reader, size_t broker, WallTime from)
{
    *ARRAY_PUSH(reader->arena, reader->periods) = (ActivePeriod){
        broker, .from = from, .waited = reader->waited, .alive_until = from, .next_boot = UNKNOWN};
    reader->current = reader->periods.count;
    reader->waited = false;
    return current_period(reader);
}

static ActivePeriod *begin_period_before_log(LogReader *reader, size_t broker)
{
    ActivePeriod *period = begin_period(reader, broker, reader->covered_since);
    period->began_before_log = period->became_active = true;
    period->waited = false;
    return period;
}

/* Several processes may write to one log, so a stop is matched to its start by the broker id. An id
 * that is set in activemq.xml is the same at every start, so it proves nothing once the log shows
 * another start. */
static ActivePeriod *period_stopped_by(LogReader *reader, const Event *event)
{
    const char *identity = identity_in(reader->arena, event->text);
    for (size_t i = reader->periods.count; identity && i-- > reader->first;) {
        ActivePeriod *period = &reader->periods.items[i];
        if (str_equal(period->identity, identity))
            return strstr(identity, ", ID:") || !known(period->next_boot) ? period : NULL;
    }
    if (identity && !reader->any_lifecycle_event) {
        begin_period_before_log(reader, event->broker)->identity = identity;
        return current_period(reader);
    }
    ActivePeriod *period = current_period(reader);
    return period && !period->became_active ? period : NULL;
}

static void on_boot(LogReader *reader, const Event *event)
{
    for (size_t i = reader->periods.count; !reader->shared && i-- > reader->first;) {
        if (known(reader->periods.items[i].next_boot))
            break;
        reader->periods.items[i].next_boot = event->at;
    }
    if (!reader->shared)
        reader->current = 0;
    reader->waited = false;
}

/* With mKahaDB, a broker also opens stores while it is active. In a shared log, only the "started"
 * line names the broker. */
static void on_opening(LogReader *reader, const Event *event)
{
    ActivePeriod *period = current_period(reader);
    if (reader->shared && event->kind != EVENT_STARTED)
        return;
    if (!period || period->end_kind || (period->became_active && event->kind == EVENT_STARTED))
        period = begin_period(reader, event->broker, event->at);
    period->alive_until = event->at;
    if (event->kind == EVENT_STARTED) {
        period->became_active = true;
        period->identity = identity_in(reader->arena, event->text);
    }
}

static void on_stop(LogReader *reader, const Event *event)
{
    ActivePeriod *period = period_stopped_by(reader, event);
    if (!period || period->end_kind)
        return;
    if (!period->stopping) {
        period->alive_until = event->kind == EVENT_STOPPING ? event->at : period->alive_until;
        period->lost_lock = reader->lost_lock;
        period->stopping = true;
        reader->lost_lock = false;
    }
    if (event->kind == EVENT_STOPPED)
        period->end_kind = period->lost_lock ? PERIOD_LOCK_LOST : PERIOD_CLEAN_STOP;
}

static void read_event(LogReader *reader, const Event *event)
{
    ActivePeriod *period = current_period(reader);
    bool open = period && !period->end_kind && !period->stopping;
    switch (event->kind) {
    case EVENT_BOOT:
        on_boot(reader, event);
        break;
    case EVENT_WAITING:
        reader->waited = true;
        break;
    case EVENT_OPENING:
    case EVENT_REPLAY_BEGAN:
    case EVENT_STARTED:
        on_opening(reader, event);
        break;
    case EVENT_LOCK_LOST:
        reader->lost_lock = true;
        return;
    case EVENT_STOPPING:
    case EVENT_STOPPED:
        on_stop(reader, event);
        break;
    case EVENT_START_FAILED:
        if (period && !period->became_active)
            period->end_kind = PERIOD_FAILED_START;
        break;
    case EVENT_REPLAY_PROGRESS:
    case EVENT_STORE_FULL:
    case EVENT_STORE_SLOW:
    case EVENT_MBEAN_COLLISION:
    case EVENT_STORE_DUPLICATES:
        if (open && !reader->shared)
            period->alive_until = event->at;
        break;
    default:
        break;
    }
    reader->any_lifecycle_event = reader->any_lifecycle_event || event_is_lifecycle(event->kind);
}

static const Event *first_lifecycle_event(Events events)
{
    FOR_EACH (const Event, event, events)
        if (event_is_lifecycle(event->kind))
            return event;
    return NULL;
}

/* A busy broker's start is soon rotated out of its log. If the log has no lifecycle event before
 * some time, the broker still had the store open if it is active now, or if its peer had to wait
 * for the lock. */
static void add_unlogged_period(LogReader *reader, const TimelineInput *input, size_t broker)
{
    const HostLog *host = &input->hosts[broker];
    const Event *first = first_lifecycle_event(host->logged);
    bool was_open = !first && input->snapshot->brokers[broker].role == ROLE_ACTIVE;
    FOR_EACH (const ActivePeriod, period, reader->periods) {
        if (period->broker == broker && period->began_before_log)
            return;
        if (period->broker != broker && period->waited && period->from > host->covered_since &&
            (!first || (first->kind == EVENT_BOOT && first->at > period->from)))
            was_open = true;
    }
    if (!was_open || !known(host->covered_since))
        return;
    reader->covered_since = host->covered_since;
    begin_period_before_log(reader, broker)->next_boot = first ? first->at : UNKNOWN;
}

/* Whether the period belongs to the broker's current process. The host's clock may have been set,
 * so the start time gets a tolerance of 1% of the process's age. */
static Tristate is_current_process(const TimelineInput *input, size_t broker,
                                   const ActivePeriod *period)
{
    WallTime started = input->hosts[broker].running_since;
    if (!known(started))
        return TRI_UNKNOWN;
    return tristate(started - (input->snapshot->wall_at - started) / 100 <= period->from + SECOND);
}

static void mark_ongoing(const TimelineInput *input, ActivePeriods periods, size_t broker)
{
    for (size_t i = periods.count; i--;) {
        ActivePeriod *period = &periods.items[i];
        if ((period->broker != broker && period->broker != WHOLE_PAIR) ||
            period->end_kind == PERIOD_ONGOING)
            continue;
        Tristate same = is_current_process(input, broker, period);
        if (period->end_kind || period->stopping || same == NO ||
            (!same && known(period->next_boot)))
            return;
        period->end_kind = PERIOD_ONGOING;
        period->broker = broker;
        period->alive_until = MAX(period->alive_until, input->hosts[broker].polled_at);
        return;
    }
}

static bool is_gone(const TimelineInput *input, ActivePeriods periods, const ActivePeriod *period)
{
    for (const ActivePeriod *later = period + 1; later < periods.items + periods.count; later++)
        if (later->broker == period->broker || period->broker == WHOLE_PAIR)
            return !period->stopping || input->snapshot->wall_at - later->from > EVIDENCE_MAX_AGE;
    if (period->broker == WHOLE_PAIR)
        return false;
    Role role = input->snapshot->brokers[period->broker].role;
    Tristate same = is_current_process(input, period->broker, period);
    if (known(period->next_boot))
        return same != YES || role == ROLE_STANDBY;
    return input->hosts[period->broker].log_current && (role == ROLE_DOWN || same == NO);
}

/* Whether the broker had restarted by `at`, so that a poll then describes a later period. */
static bool had_restarted(const TimelineInput *input, const ActivePeriod *period, WallTime at)
{
    return (known(period->next_boot) && at >= period->next_boot) ||
           (is_current_process(input, period->broker, period) == NO &&
            at >= input->hosts[period->broker].running_since);
}

/* A stored poll proves that the broker was alive at times when it logged nothing. */
static void extend_by_polls(const TimelineInput *input, ActivePeriod *period)
{
    FOR_EACH (const Event, event, input->background) {
        WallTime until = UNKNOWN;
        if (event->kind == EVENT_BOTH_ACTIVE && event->at + EVENT_TIME_TOLERANCE >= period->from)
            until = event->at + (known(event->took) ? event->took : 0);
        else if (event->kind == EVENT_ROLE && event->broker == period->broker &&
                 period->broker != WHOLE_PAIR && event->count == ROLE_ACTIVE &&
                 !had_restarted(input, period, event->at))
            until = event->at - EVIDENCE_MAX_AGE;
        if (until > period->alive_until && (!known(period->next_boot) || until < period->next_boot))
            period->alive_until = until;
    }
}

static int compare_periods(const void *left, const void *right)
{
    const ActivePeriod *a = left, *b = right;
    return a->from != b->from ? ORDER(a->from, b->from) : ORDER(a->alive_until, b->alive_until);
}

static ActivePeriods find_periods(const TimelineInput *input)
{
    LogReader reader = {0};
    for (size_t i = 0; i < BROKER_COUNT(input->snapshot); i++) {
        reader = (LogReader){input->arena, input->shared_log, reader.periods, reader.periods.count,
                             .covered_since = input->hosts[i].covered_since};
        FOR_EACH (const Event, event, input->hosts[i].logged)
            read_event(&reader, event);
    }
    for (size_t i = 0; i < BROKER_COUNT(input->snapshot) && !input->shared_log; i++)
        add_unlogged_period(&reader, input, i);

    ActivePeriods periods = reader.periods;
    SORT(periods, compare_periods);
    for (size_t i = 0; i < BROKER_COUNT(input->snapshot); i++)
        if (input->snapshot->brokers[i].role == ROLE_ACTIVE)
            mark_ongoing(input, periods, i);
    FOR_EACH (ActivePeriod, period, periods) {
        if (!period->end_kind && !period->stopping && !input->shared_log)
            extend_by_polls(input, period);
        if (!period->end_kind && is_gone(input, periods, period))
            period->end_kind = PERIOD_UNCLEAN_STOP;
    }
    return periods;
}

enum { DRIFT = 10000 }; /* a free-running clock drifts by at most 1 part in this many */

typedef struct {
    const TimelineInput *input;
    ClockComparison comparison;
    ActivePeriods periods;
    Events events;
} Analysis;

static const char *name_of(const Analysis *analysis, size_t broker, const char *otherwise)
{
    return broker != WHOLE_PAIR ? analysis->input->snapshot->brokers[broker].name : otherwise;
}

static Event *conclude(Analysis *analysis, EventKind kind, size_t broker, WallTime at,
                       const char *text)
{
    Event *event = ARRAY_PUSH(analysis->input->arena, analysis->events);
    *event = event_new(kind, FROM_AMQTOP, broker, at, text);
    return event;
}

/* A killed broker logs nothing, so its stop is dated by the first sign that it was gone. */
static void add_unclean_stop(Analysis *analysis, const ActivePeriod *period)
{
    WallTime by = known(period->next_boot) ? period->next_boot : analysis->input->snapshot->wall_at;
    for (const ActivePeriod *later = period + 1;
         later < analysis->periods.items + analysis->periods.count; later++)
        if (later->from > period->alive_until && later->from < by)
            by = later->from;
    WallTime at = by - 1;
    FOR_EACH (const Event, event, analysis->input->background) {
        bool gone = event->kind == EVENT_OOM_KILL || event->kind == EVENT_CGROUP_OOM_KILL ||
                    event->kind == EVENT_UNCLEAN_STOP ||
                    (event->kind == EVENT_ROLE && event->count == ROLE_DOWN);
        if (gone && event->broker == period->broker && event->at >= period->alive_until &&
            event->at < at)
            at = event->at;
    }
    conclude(analysis, EVENT_UNCLEAN_STOP, period->broker, at,
             period->stopping        ? "by now it had ended in the middle of its shutdown"
             : period->became_active ? "by now it had ended, with no shutdown in its log"
                                     : "by now it had ended while opening the store");
}

/* The length of "name, ID:host-41234-1767225600000-0:1" up to the port, or 0. */
static size_t host_part(const char *identity)
{
    size_t length = identity ? strlen(identity) : 0;
    for (int dashes = 0; length && dashes < 3;)
        dashes += identity[--length] == '-';
    return length;
}

static bool are_different_brokers(const ActivePeriod *a, const ActivePeriod *b)
{
    if (a->broker != WHOLE_PAIR && b->broker != WHOLE_PAIR)
        return a->broker != b->broker;
    size_t length = host_part(a->identity);
    return length && b->identity && strncmp(a->identity, b->identity, length + 1) != 0;
}

static Millis clock_uncertainty_at(const Analysis *analysis, WallTime at)
{
    Millis drift = (analysis->input->snapshot->wall_at - at) / DRIFT;
    ClockComparison clocks = analysis->comparison;
    Millis step = at < clocks.stepped_until ? clocks.stepped_by : 0;
    return clocks.error + step + (drift < 0 ? 0 : drift < clocks.skew ? drift : clocks.skew);
}

/* Whether `first` is proved to have had the store open after `second` had opened it. */
static bool outlasts(const Analysis *analysis, const ActivePeriod *first,
                     const ActivePeriod *second)
{
    Millis uncertainty = clock_uncertainty_at(analysis, second->from);
    return first->alive_until > second->from + uncertainty &&
           second->alive_until >= first->from + uncertainty;
}

static void add_overlap(Analysis *analysis, const ActivePeriod *first, const ActivePeriod *second)
{
    /* In a failover, one poll may show both brokers as active, so the verdict has to agree. */
    bool lasts = first->end_kind == PERIOD_ONGOING && second->end_kind == PERIOD_ONGOING &&
                 analysis->input->snapshot->verdict == VERDICT_SPLIT_BRAIN;
    if (!first->became_active || !second->became_active ||
        !(lasts || (analysis->comparison.possible && outlasts(analysis, first, second))))
        return;
    Arena *arena = analysis->input->arena;
    const char *text =
        arena_printf(arena,
                     second->began_before_log ? "%s was already active at the same time as %s"
                                              : "%s opened the store while %s was active",
                     name_of(analysis, second->broker, "one broker"),
                     name_of(analysis, first->broker, "another"));
    WallTime end = MIN(first->alive_until, second->alive_until);
    conclude(analysis, EVENT_BOTH_ACTIVE, WHOLE_PAIR, second->from, text)->took =
        lasts ? UNKNOWN : end - second->from;
}

/* The log of a broker that was killed later does not show that it stayed active after its peer
 * started. A stored poll may show that. */
static bool was_polled_as_overlap(const Analysis *analysis, const ActivePeriod *before,
                                  const ActivePeriod *period)
{
    FOR_EACH (const Event, event, analysis->input->background)
        if (event->kind == EVENT_BOTH_ACTIVE && event->at >= period->from - EVENT_TIME_TOLERANCE &&
            event->at <= period->alive_until + EVENT_TIME_TOLERANCE &&
            !(known(before->next_boot) && before->next_boot < event->at))
            return before->end_kind == PERIOD_UNCLEAN_STOP;
    return false;
}

static void add_takeover(Analysis *analysis, const ActivePeriod *before, const ActivePeriod *period)
{
    static const char *const HOW[] = {
        [PERIOD_CLEAN_STOP] = "had stopped cleanly",
        [PERIOD_LOCK_LOST] = "had lost its lock",
        [PERIOD_FAILED_START] = "had failed to start",
        [PERIOD_UNCLEAN_STOP] = "had not stopped cleanly",
    };
    if (!HOW[before->end_kind] || !are_different_brokers(before, period) ||
        was_polled_as_overlap(analysis, before, period) ||
        (analysis->comparison.possible && outlasts(analysis, before, period)))
        return;
    bool unclean = before->end_kind == PERIOD_UNCLEAN_STOP;
    conclude(analysis, unclean ? EVENT_UNCLEAN_TAKEOVER : EVENT_TAKEOVER, period->broker,
             period->from,
             arena_printf(analysis->input->arena, "took over from %s, which %s",
                          name_of(analysis, before->broker, "the other"), HOW[before->end_kind]));
}

/* Handles a period whose beginning the peer's log does not cover. The broker's own log can still
 * show that it waited and then took the lock. Returns false if the peer's log covers the period. */
static bool add_takeover_from_own_log(Analysis *analysis, const ActivePeriod *period)
{
    const TimelineInput *input = analysis->input;
    if (period->broker == WHOLE_PAIR || input->shared_log || input->snapshot->single)
        return false;
    size_t peer = PEER_OF(input->snapshot, period->broker);
    WallTime other_from = input->hosts[peer].covered_since;
    if (known(other_from) && other_from < period->from)
        return false;
    if (period->waited && (known(other_from) || input->snapshot->settled))
        conclude(analysis, EVENT_TAKEOVER, period->broker, period->from,
                 arena_printf(input->arena, "took over from %s, whose log does not show how",
                              name_of(analysis, peer, NULL)));
    return true;
}

/* Of the periods that began earlier, the one that had the store open last. */
static const ActivePeriod *predecessor(ActivePeriods periods, const ActivePeriod *period)
{
    const ActivePeriod *last = period - 1;
    for (const ActivePeriod *other = periods.items; other < period - 1; other++)
        if (other->alive_until > last->alive_until)
            last = other;
    return last;
}

Events timeline_conclusions(const TimelineInput *input, ClockComparison comparison)
{
    Analysis analysis = {input, comparison, .periods = find_periods(input)};
    FOR_EACH (const ActivePeriod, period, analysis.periods) {
        if (period->end_kind == PERIOD_UNCLEAN_STOP)
            add_unclean_stop(&analysis, period);
        for (const ActivePeriod *earlier = analysis.periods.items; earlier < period; earlier++)
            if (earlier->broker != period->broker || period->broker == WHOLE_PAIR)
                add_overlap(&analysis, earlier, period);
        if (!period->began_before_log && !add_takeover_from_own_log(&analysis, period) &&
            period > analysis.periods.items)
            add_takeover(&analysis, predecessor(analysis.periods, period), period);
    }
    return analysis.events;
}
