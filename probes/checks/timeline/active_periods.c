#include "probes/checks/timeline/active_periods.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/str.h"

typedef enum {
    PERIOD_END_UNKNOWN, /* not yet, or not known */
    ENDING_LIVING,      /* it serves now */
    ENDING_CLEAN,
    ENDING_LOCK_LOST,
    ENDING_FAILED, /* it never served */
    ENDING_UNCLEAN,
} PeriodEnd;

typedef struct {
    size_t broker;        /* WHOLE_PAIR if a shared log does not tell */
    const char *identity; /* "name, id" as it logged them; NULL until it has served */
    WallTime from;
    bool began_unseen; /* it began before `from`, where the log starts */
    bool waited;       /* for another to let go */
    bool served;
    WallTime alive_until; /* it is proved to have held the store until then */
    WallTime next_boot;   /* the next start in its log; or UNKNOWN */
    bool stopping;        /* it logged the beginning of a stop */
    bool lost_lock;
    PeriodEnd ending;
} ActivePeriod;

typedef ARRAY(ActivePeriod) ActivePeriods;

/* Follows one log. */
typedef struct {
    Arena *arena;
    bool shared;
    ActivePeriods terms;
    size_t first;   /* this log's first term */
    size_t current; /* one more than the index of the term since the last boot; else 0 */
    WallTime covered_since;
    bool any_step, waited, lost_lock;
} Reader;

size_t broker_named_in(const Snapshot *snapshot, const char *text)
{
    const char *bracket = strchr(text, '(');
    for (size_t i = 0; bracket && i < PAIR_SIZE; i++) {
        const char *rest = str_after(bracket + 1, snapshot->brokers[i].name);
        if (rest && str_starts(rest, ", "))
            return i;
    }
    return WHOLE_PAIR;
}

/* NULL for a broker that has not started, which has no id. */
static const char *identity_in(Arena *arena, const char *text)
{
    const char *open = strchr(text, '('), *close = open ? strchr(open, ')') : NULL;
    const char *identity =
        close ? arena_strndup(arena, open + 1, (size_t)(close - open - 1)) : NULL;
    return identity && !str_ends(identity, ", null") ? identity : NULL;
}

static ActivePeriod *current_term(const Reader *reader)
{
    return reader->current ? &reader->terms.items[reader->current - 1] : NULL;
}

static ActivePeriod *begin_term(Reader *reader, size_t broker, WallTime from)
{
    *ARRAY_PUSH(reader->arena, reader->terms) = (ActivePeriod){
        broker, .from = from, .waited = reader->waited, .alive_until = from, .next_boot = UNKNOWN};
    reader->current = reader->terms.count;
    reader->waited = false;
    return current_term(reader);
}

static ActivePeriod *begin_unseen_term(Reader *reader, size_t broker)
{
    ActivePeriod *term = begin_term(reader, broker, reader->covered_since);
    term->began_unseen = term->served = true;
    term->waited = false;
    return term;
}

/* Several processes may write to one log, so a stop is matched to its start by the broker's id.
 * One that is set in activemq.xml is the same at each start, and proves nothing past a boot. */
static ActivePeriod *term_stopped_by(Reader *reader, const Event *event)
{
    const char *identity = identity_in(reader->arena, event->text);
    for (size_t i = reader->terms.count; identity && i-- > reader->first;) {
        ActivePeriod *term = &reader->terms.items[i];
        if (str_equal(term->identity, identity))
            return strstr(identity, ", ID:") || !known(term->next_boot) ? term : NULL;
    }
    if (identity && !reader->any_step) {
        begin_unseen_term(reader, event->broker)->identity = identity;
        return current_term(reader);
    }
    ActivePeriod *term = current_term(reader);
    return term && !term->served ? term : NULL;
}

static void on_boot(Reader *reader, const Event *event)
{
    for (size_t i = reader->terms.count; !reader->shared && i-- > reader->first;) {
        if (known(reader->terms.items[i].next_boot))
            break;
        reader->terms.items[i].next_boot = event->at;
    }
    if (!reader->shared)
        reader->current = 0;
    reader->waited = false;
}

/* Under mKahaDB a broker also opens stores while it serves, and a shared log does not say who. */
static void on_opening(Reader *reader, const Event *event)
{
    ActivePeriod *term = current_term(reader);
    if (reader->shared && event->kind != EVENT_STARTED)
        return;
    if (!term || term->ending || (term->served && event->kind == EVENT_STARTED))
        term = begin_term(reader, event->broker, event->at);
    term->alive_until = event->at;
    if (event->kind == EVENT_STARTED) {
        term->served = true;
        term->identity = identity_in(reader->arena, event->text);
    }
}

static void on_stop(Reader *reader, const Event *event)
{
    ActivePeriod *term = term_stopped_by(reader, event);
    if (!term || term->ending)
        return;
    if (!term->stopping) {
        term->alive_until = event->kind == EVENT_STOPPING ? event->at : term->alive_until;
        term->lost_lock = reader->lost_lock;
        term->stopping = true;
        reader->lost_lock = false;
    }
    if (event->kind == EVENT_STOPPED)
        term->ending = term->lost_lock ? ENDING_LOCK_LOST : ENDING_CLEAN;
}

static void follow(Reader *reader, const Event *event)
{
    ActivePeriod *term = current_term(reader);
    bool open = term && !term->ending && !term->stopping;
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
        if (term && !term->served)
            term->ending = ENDING_FAILED;
        break;
    case EVENT_REPLAY_PROGRESS:
    case EVENT_STORE_FULL:
    case EVENT_STORE_SLOW:
    case EVENT_MBEAN_COLLISION:
    case EVENT_STORE_DUPLICATES:
        if (open && !reader->shared)
            term->alive_until = event->at;
        break;
    default:
        break;
    }
    reader->any_step = reader->any_step || event_is_lifecycle(event->kind);
}

static const Event *first_step(Events events)
{
    FOR_EACH (const Event, event, events)
        if (event_is_lifecycle(event->kind))
            return event;
    return NULL;
}

/* A busy broker's start soon rotates away. It still held the store if it serves now, or if the
 * other had to wait for it, and its log tells of nothing before that. */
static void add_silent_term(Reader *reader, const TimelineInput *testimony, size_t broker)
{
    const HostLog *host = &testimony->hosts[broker];
    const Event *step = first_step(host->logged);
    bool held = !step && testimony->snapshot->brokers[broker].role == ROLE_ACTIVE;
    FOR_EACH (const ActivePeriod, term, reader->terms) {
        if (term->broker == broker && term->began_unseen)
            return;
        held =
            held || (term->broker != broker && term->waited && term->from > host->covered_since &&
                     (!step || step->kind == EVENT_BOOT) && (!step || step->at > term->from));
    }
    if (!held || !known(host->covered_since))
        return;
    reader->covered_since = host->covered_since;
    begin_unseen_term(reader, broker)->next_boot = step ? step->at : UNKNOWN;
}

/* Clocks get stepped, so the older a process is, the less its start time is trusted. */
static Tristate is_its_process(const TimelineInput *testimony, size_t broker,
                               const ActivePeriod *term)
{
    WallTime started = testimony->hosts[broker].running_since;
    if (!known(started))
        return TRI_UNKNOWN;
    return tristate(started - (testimony->snapshot->wall_at - started) / 100 <=
                    term->from + SECOND);
}

static void find_living(const TimelineInput *testimony, ActivePeriods terms, size_t broker)
{
    for (size_t i = terms.count; i--;) {
        ActivePeriod *term = &terms.items[i];
        if ((term->broker != broker && term->broker != WHOLE_PAIR) || term->ending == ENDING_LIVING)
            continue;
        Tristate same = is_its_process(testimony, broker, term);
        if (term->ending || term->stopping || same == NO || (!same && known(term->next_boot)))
            return;
        term->ending = ENDING_LIVING;
        term->broker = broker;
        if (testimony->hosts[broker].polled_at > term->alive_until)
            term->alive_until = testimony->hosts[broker].polled_at;
        return;
    }
}

static bool is_gone(const TimelineInput *testimony, ActivePeriods terms, const ActivePeriod *term)
{
    for (const ActivePeriod *later = term + 1; later < terms.items + terms.count; later++)
        if (later->broker == term->broker || term->broker == WHOLE_PAIR)
            return !term->stopping || testimony->snapshot->wall_at - later->from > EVIDENCE_MAX_AGE;
    if (term->broker == WHOLE_PAIR)
        return false;
    Role role = testimony->snapshot->brokers[term->broker].role;
    Tristate same = is_its_process(testimony, term->broker, term);
    if (known(term->next_boot))
        return same != YES || role == ROLE_STANDBY;
    return testimony->hosts[term->broker].log_current && (role == ROLE_DOWN || same == NO);
}

/* Whether the broker had been started again by then, so that what was seen is of a later start. */
static bool had_restarted(const TimelineInput *testimony, const ActivePeriod *term, WallTime at)
{
    return (known(term->next_boot) && at >= term->next_boot) ||
           (is_its_process(testimony, term->broker, term) == NO &&
            at >= testimony->hosts[term->broker].running_since);
}

/* What amqtop saw at the time proves more than a log that says nothing. */
static void add_sightings(const TimelineInput *testimony, ActivePeriod *term)
{
    FOR_EACH (const Event, event, testimony->background) {
        WallTime until = UNKNOWN;
        if (event->kind == EVENT_BOTH_ACTIVE && event->at + EVENT_TIME_TOLERANCE >= term->from)
            until = event->at + (known(event->took) ? event->took : 0);
        else if (event->kind == EVENT_ROLE && event->broker == term->broker &&
                 term->broker != WHOLE_PAIR && event->count == ROLE_ACTIVE &&
                 !had_restarted(testimony, term, event->at))
            until = event->at - EVIDENCE_MAX_AGE;
        if (until > term->alive_until && (!known(term->next_boot) || until < term->next_boot))
            term->alive_until = until;
    }
}

static int by_beginning(const void *left, const void *right)
{
    const ActivePeriod *a = left, *b = right;
    if (a->from != b->from)
        return a->from < b->from ? -1 : 1;
    return (a->alive_until > b->alive_until) - (a->alive_until < b->alive_until);
}

static ActivePeriods terms_find(const TimelineInput *testimony)
{
    Reader reader = {0};
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        reader = (Reader){testimony->arena, testimony->shared_log, reader.terms, reader.terms.count,
                          .covered_since = testimony->hosts[i].covered_since};
        FOR_EACH (const Event, event, testimony->hosts[i].logged)
            follow(&reader, event);
    }
    for (size_t i = 0; i < PAIR_SIZE && !testimony->shared_log; i++)
        add_silent_term(&reader, testimony, i);

    ActivePeriods terms = reader.terms;
    if (terms.count)
        qsort(terms.items, terms.count, sizeof(ActivePeriod), by_beginning);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (testimony->snapshot->brokers[i].role == ROLE_ACTIVE)
            find_living(testimony, terms, i);
    FOR_EACH (ActivePeriod, term, terms) {
        if (!term->ending && !term->stopping && !testimony->shared_log)
            add_sightings(testimony, term);
        if (!term->ending && is_gone(testimony, terms, term))
            term->ending = ENDING_UNCLEAN;
    }
    return terms;
}

enum { DRIFT = 10000 }; /* a clock that nothing sets drifts by one part in this many, at most */

typedef struct {
    const TimelineInput *testimony;
    Comparison comparison;
    ActivePeriods terms;
    Events events;
} Inquest;

static const char *name_of(const Inquest *inquest, size_t broker, const char *otherwise)
{
    return broker < PAIR_SIZE ? inquest->testimony->snapshot->brokers[broker].name : otherwise;
}

static Event *conclude(Inquest *inquest, EventKind kind, size_t broker, WallTime at,
                       const char *text)
{
    Event *event = ARRAY_PUSH(inquest->testimony->arena, inquest->events);
    *event = event_new(kind, FROM_AMQTOP, broker, at, text);
    return event;
}

static bool is_oom_kill(const Event *event)
{
    return event->kind == EVENT_OOM_KILL || event->kind == EVENT_CGROUP_OOM_KILL;
}

/* A killed broker logs nothing, so it is dated by the first sign that it was gone. */
static void add_unclean_stop(Inquest *inquest, const ActivePeriod *term)
{
    WallTime by = known(term->next_boot) ? term->next_boot : inquest->testimony->snapshot->wall_at;
    for (const ActivePeriod *later = term + 1; later < inquest->terms.items + inquest->terms.count;
         later++)
        if (later->from > term->alive_until && later->from < by)
            by = later->from;
    WallTime at = by - 1;
    FOR_EACH (const Event, event, inquest->testimony->background) {
        bool gone = is_oom_kill(event) || event->kind == EVENT_UNCLEAN_STOP ||
                    (event->kind == EVENT_ROLE && event->count == ROLE_DOWN);
        if (gone && event->broker == term->broker && event->at >= term->alive_until &&
            event->at < at)
            at = event->at;
    }
    conclude(inquest, EVENT_UNCLEAN_STOP, term->broker, at,
             term->stopping ? "by now it had ended in the middle of its shutdown"
             : term->served ? "by now it had ended, with no shutdown in its log"
                            : "by now it had ended while opening the store");
}

/* "name, ID:host-41234-1767225600000-0:1" up to the port; or 0. */
static size_t host_part(const char *identity)
{
    size_t length = identity ? strlen(identity) : 0;
    for (int dashes = 0; length && dashes < 3;)
        dashes += identity[--length] == '-';
    return length;
}

static bool are_rivals(const ActivePeriod *a, const ActivePeriod *b)
{
    if (a->broker != WHOLE_PAIR && b->broker != WHOLE_PAIR)
        return a->broker != b->broker;
    size_t length = host_part(a->identity);
    return length && b->identity && strncmp(a->identity, b->identity, length + 1) != 0;
}

static Millis doubt_at(const Inquest *inquest, WallTime at)
{
    Millis drift = (inquest->testimony->snapshot->wall_at - at) / DRIFT;
    Comparison clocks = inquest->comparison;
    Millis step = at < clocks.stepped_until ? clocks.stepped_by : 0;
    return clocks.error + step + (drift < 0 ? 0 : drift < clocks.apart ? drift : clocks.apart);
}

/* Whether `first` is proved to have held the store after `second` had opened it. */
static bool outlasts(const Inquest *inquest, const ActivePeriod *first, const ActivePeriod *second)
{
    Millis doubt = doubt_at(inquest, second->from);
    return first->alive_until > second->from + doubt && second->alive_until >= first->from + doubt;
}

static void add_overlap(Inquest *inquest, const ActivePeriod *first, const ActivePeriod *second)
{
    /* In a failover, one look may show the old broker's role beside the new one's. */
    bool lasts = first->ending == ENDING_LIVING && second->ending == ENDING_LIVING &&
                 inquest->testimony->snapshot->verdict == VERDICT_SPLIT_BRAIN;
    if (!first->served || !second->served ||
        !(lasts || (inquest->comparison.possible && outlasts(inquest, first, second))))
        return;
    Arena *arena = inquest->testimony->arena;
    const char *text = arena_printf(
        arena,
        second->began_unseen ? "%s was already active beside %s"
                             : "%s opened the store while %s was active",
        name_of(inquest, second->broker, "one broker"), name_of(inquest, first->broker, "another"));
    WallTime end =
        first->alive_until < second->alive_until ? first->alive_until : second->alive_until;
    conclude(inquest, EVENT_BOTH_ACTIVE, WHOLE_PAIR, second->from, text)->took =
        lasts ? UNKNOWN : end - second->from;
}

/* The logs of a broker that was killed later do not show that it lived on beside the other. */
static bool was_seen_beside(const Inquest *inquest, const ActivePeriod *before,
                            const ActivePeriod *term)
{
    FOR_EACH (const Event, event, inquest->testimony->background)
        if (event->kind == EVENT_BOTH_ACTIVE && event->at >= term->from - EVENT_TIME_TOLERANCE &&
            event->at <= term->alive_until + EVENT_TIME_TOLERANCE &&
            !(known(before->next_boot) && before->next_boot < event->at))
            return before->ending == ENDING_UNCLEAN;
    return false;
}

static void add_takeover(Inquest *inquest, const ActivePeriod *before, const ActivePeriod *term)
{
    static const char *const HOW[] = {
        [ENDING_CLEAN] = "had stopped cleanly",
        [ENDING_LOCK_LOST] = "had lost its lock",
        [ENDING_FAILED] = "had failed to start",
        [ENDING_UNCLEAN] = "had not stopped cleanly",
    };
    if (!HOW[before->ending] || !are_rivals(before, term) ||
        was_seen_beside(inquest, before, term) ||
        (inquest->comparison.possible && outlasts(inquest, before, term)))
        return;
    conclude(inquest, before->ending == ENDING_UNCLEAN ? EVENT_UNCLEAN_TAKEOVER : EVENT_TAKEOVER,
             term->broker, term->from,
             arena_printf(inquest->testimony->arena, "took over from %s, which %s",
                          name_of(inquest, before->broker, "the other"), HOW[before->ending]));
}

/* Its own log shows that it waited and won, where the other's is missing. */
static bool add_lone_takeover(Inquest *inquest, const ActivePeriod *term)
{
    const TimelineInput *testimony = inquest->testimony;
    if (term->broker == WHOLE_PAIR || testimony->shared_log)
        return false;
    WallTime other_from = testimony->hosts[1 - term->broker].covered_since;
    if (known(other_from) && other_from < term->from)
        return false;
    if (term->waited && (known(other_from) || testimony->snapshot->settled))
        conclude(inquest, EVENT_TAKEOVER, term->broker, term->from,
                 arena_printf(testimony->arena, "took over from %s, whose log does not show how",
                              name_of(inquest, 1 - term->broker, NULL)));
    return true;
}

/* Of those that began before it, the last to hold the store. */
static const ActivePeriod *predecessor(ActivePeriods terms, const ActivePeriod *term)
{
    const ActivePeriod *last = term - 1;
    for (const ActivePeriod *other = terms.items; other < term - 1; other++)
        if (other->alive_until > last->alive_until)
            last = other;
    return last;
}

Events conclusions_draw(const TimelineInput *testimony, Comparison comparison)
{
    Inquest inquest = {testimony, comparison, .terms = terms_find(testimony)};
    FOR_EACH (const ActivePeriod, term, inquest.terms) {
        if (term->ending == ENDING_UNCLEAN)
            add_unclean_stop(&inquest, term);
        for (const ActivePeriod *earlier = inquest.terms.items; earlier < term; earlier++)
            if (earlier->broker != term->broker || term->broker == WHOLE_PAIR)
                add_overlap(&inquest, earlier, term);
        if (!term->began_unseen && !add_lone_takeover(&inquest, term) && term > inquest.terms.items)
            add_takeover(&inquest, predecessor(inquest.terms, term), term);
    }
    return inquest.events;
}
