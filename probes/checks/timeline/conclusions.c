#include "probes/checks/timeline/conclusions.h"

#include <string.h>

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
