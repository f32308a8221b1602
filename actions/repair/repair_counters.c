#include "actions/repair/repair_counters.h"

#include <sys/param.h>

#include "probes/base/str.h"
#include "probes/model/event.h"
#include "probes/model/names.h"

/* Two readings of one start of a broker. */
typedef struct {
    const Salvage *memory;  /* its browse, or NULL */
    const Counters *before; /* that browse; NULL if there was none, or they were not read */
    const Counters *last;   /* NULL if none covers all of the split-brain */
    bool is_final;          /* nothing that it did afterwards can have been overwritten */
} Readings;

/* A queue's or a subscription's. All are UNKNOWN if the broker did not give them. */
typedef struct {
    Number pending, enqueued, dequeued, in_flight;
    bool in_use;   /* by a consumer, now or since the broker started */
    bool is_exact; /* `pending` counts only messages that the store has for it */
} Figures;

static const Figures NOT_READ = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, false, false};

static const DestinationCounters *find_destination(const Counters *counters, const Lane *lane)
{
    FOR_EACH (const DestinationCounters, row, counters->destinations)
        if (row->kind == lane->kind && str_equal(row->name, lane->name))
            return row;
    return NULL;
}

static Figures read_queue(const Readings *readings, const Counters *counters, const Lane *lane)
{
    if (!counters)
        return NOT_READ;
    const DestinationCounters *row = find_destination(counters, lane);
    const SalvagedQueue *listed =
        readings->memory ? salvage_queue(readings->memory, lane->name) : NULL;
    /* A queue that an advisory names and JMX does not has lost its MBean's name to another. */
    if (!row)
        return listed ? NOT_READ : (Figures){.is_exact = true};
    if (!known(number_add(number_add(row->depth, row->enqueued), row->dequeued)))
        return NOT_READ;
    bool in_use = row->dequeued || row->in_flight > 0 || (listed && listed->consumers > 0);
    return (Figures){row->depth, row->enqueued, row->dequeued, MAX(row->in_flight, 0),
                     in_use,     true};
}

/* The broker's count of a backlog strays once messages expire or a subscriber has come and gone. */
static Figures read_durable(Arena *arena, const Counters *counters, const Durable *durable)
{
    if (!counters || !counters->has_durables)
        return NOT_READ;
    const DestinationCounters *topic = find_destination(counters, durable->lane);
    FOR_EACH (const DurableCounters, row, counters->durables) {
        if (!str_equal(subscription_key(arena, row->client_id, row->name), durable->key))
            continue;
        if (!known(number_add(number_add(row->pending, row->enqueued), row->dequeued)))
            return NOT_READ;
        Number in_flight = MAX(row->in_flight, 0);
        bool in_use = row->online != NO || row->dispatched > 0 || row->dequeued;
        return (Figures){row->pending + in_flight,
                         row->enqueued,
                         row->dequeued,
                         in_flight,
                         in_use,
                         !in_use && !(topic && topic->expired)};
    }
    return (Figures){.is_exact = true};
}

static Number difference(Number later, Number earlier)
{
    return known(later) && known(earlier) ? later - earlier : UNKNOWN;
}

/* The survivor goes on serving after its last reading, but the store has all that it then does. So
 * its figures are those from before its browse, less what it may have given out since. */
static BrokerCounts counts_of(const Readings *readings, Side side, Figures before, Figures last)
{
    BrokerCounts counts = BROKER_NOT_COUNTED;
    if (!known(last.pending))
        return counts;
    Figures base = side == SIDE_SURVIVOR && known(before.pending) ? before : last;
    counts.consumed = seen(last.in_use);
    counts.dequeued = last.dequeued;
    counts.in_flight = MAX(before.in_flight, last.in_flight);
    if (readings->is_final) {
        counts.pending_at_most = base.pending;
        counts.dequeued_since = difference(last.dequeued, before.dequeued);
    }
    if (!base.is_exact || !last.is_exact)
        return counts;
    counts.opened_with = base.pending + base.dequeued - base.enqueued;
    if ((counts.consumed == NO && (side == SIDE_LOSER || readings->before)) ||
        (side == SIDE_LOSER && readings->is_final))
        counts.pending_at_least = base.pending;
    else if (known(counts.dequeued_since))
        /* A depth and its counters are not read at one instant. */
        counts.pending_at_least =
            base.pending - counts.dequeued_since - (counts.dequeued_since ? counts.in_flight : 0);
    return counts;
}

/* The messages that it had at the end, and that its browse may have missed. */
static Number count_unsaved(const Readings *readings, Side side, const Lane *lane, Figures before,
                            Figures last)
{
    if (!readings->is_final || !readings->memory || !known(before.pending) || !known(last.pending))
        return UNKNOWN;
    const SalvagedQueue *queue = salvage_queue(readings->memory, lane->name);
    Number since = last.enqueued - before.enqueued;
    if (queue ? queue->complete : !before.pending)
        return side == SIDE_SURVIVOR ? 0 : since;
    return MAX(before.pending + since - (queue ? queue->saved : 0), 0);
}

/* A queue may have left no other trace. */
static void add_queues(Docket *docket, const Counters *counters)
{
    FOR_EACH (const DestinationCounters, row, counters->destinations)
        if (row->kind == DESTINATION_QUEUE && row->depth)
            docket_lane(docket, DESTINATION_QUEUE, row->name);
}

static void note_side(Docket *docket, Side side, Readings readings)
{
    if (!readings.last)
        return;
    Arena *arena = arena_new();
    FOR_EACH (Lane *const, each, docket->lanes) {
        Lane *lane = *each;
        FOR_EACH (Durable *const, durable, lane->durables)
            (*durable)->counted[side] =
                counts_of(&readings, side, read_durable(arena, readings.before, *durable),
                          read_durable(arena, readings.last, *durable));
        if (lane->kind != DESTINATION_QUEUE)
            continue;
        Figures before = read_queue(&readings, readings.before, lane),
                last = read_queue(&readings, readings.last, lane);
        lane->counted[side] = counts_of(&readings, side, before, last);
        lane->counted[side].unsaved = count_unsaved(&readings, side, lane, before, last);
    }
    arena_free(arena);
}

/* Whether it is of the start of the broker that opened the store for the split-brain. */
static bool is_of_first_start(const Contender *contender, const Counters *counters)
{
    const Counters *first = contender->counters.count ? contender->counters.items : counters;
    return known(counters->read_at) && str_equal(counters->broker_id, first->broker_id) &&
           !(known(contender->opened_at) &&
             counters->opened_at > contender->opened_at + EVENT_SLACK);
}

static bool has_restarted(const Contender *contender)
{
    FOR_EACH (const Counters, counters, contender->counters)
        if (!is_of_first_start(contender, counters))
            return true;
    return false;
}

static Readings readings_of(const Contender *contender)
{
    Readings readings = {.memory = known(contender->memory.began_at) ? &contender->memory : NULL};
    if (known(contender->memory.counters.read_at))
        readings.before = readings.last = &contender->memory.counters;
    if (contender->counters.count)
        readings.last = &contender->counters.items[contender->counters.count - 1];
    return readings;
}

/* A broker that has restarted has lost its memory, and its counters tell only that it had a
 * consumer. */
static void forget_all_but_consumers(Docket *docket, Side side)
{
    FOR_EACH (Lane *const, lane, docket->lanes) {
        BrokerCounts *counts = &(*lane)->counted[side], kept = BROKER_NOT_COUNTED;
        kept.consumed = counts->consumed == YES ? YES : UNSEEN;
        if (side == SIDE_SURVIVOR) {
            kept.dequeued_since = counts->dequeued_since;
            kept.in_flight = counts->in_flight;
        }
        *counts = kept;
        FOR_EACH (Durable *const, durable, (*lane)->durables) {
            kept.consumed = (*durable)->counted[side].consumed == YES ? YES : UNSEEN;
            (*durable)->counted[side] = kept;
        }
    }
}

/* The fresh reading, unless the survivor has been restarted since the containment. */
static Readings choose_survivor(Docket *docket, const Containment *contained,
                                const Contender *fresh)
{
    Readings readings = fresh ? readings_of(fresh) : (Readings){0};
    const Contender *survivor = contained ? &contained->survivor : NULL;
    if (readings.before && (!survivor || is_of_first_start(survivor, readings.before))) {
        readings.is_final = readings.last != readings.before;
        docket->counted_at = readings.before->read_at;
        docket->counted_in = IN_CONTAINMENT;
        docket->restarted[SIDE_SURVIVOR] = docket->contested && !survivor;
        return readings;
    }
    docket->restarted[SIDE_SURVIVOR] =
        docket->contested && (readings.before || !survivor || has_restarted(survivor));
    if (readings.before || !survivor)
        return readings;
    readings = (Readings){.last = readings_of(survivor).last};
    readings.is_final = readings.last && known(contained->loser_stopped_at) &&
                        readings.last->read_at >= contained->loser_stopped_at;
    docket->counted_in = IN_FIRST_COPY | IN_EXPORT;
    return readings;
}

static Side find_second(const Containment *contained)
{
    WallTime survivor = contained->survivor.opened_at, loser = contained->loser.opened_at;
    if (!known(survivor) || !known(loser) || survivor == loser)
        return SIDES;
    return survivor > loser ? SIDE_SURVIVOR : SIDE_LOSER;
}

void docket_note_counters(Docket *docket, const Containment *contained, const Contender *fresh)
{
    Readings sides[SIDES] = {choose_survivor(docket, contained, fresh)};
    if (contained) {
        sides[SIDE_LOSER] = readings_of(&contained->loser);
        sides[SIDE_LOSER].is_final =
            sides[SIDE_LOSER].last && sides[SIDE_LOSER].last->connectors_stopped;
        docket->restarted[SIDE_LOSER] = has_restarted(&contained->loser);
        docket->opened_second = find_second(contained);
    }
    docket->durables_counted = true;
    for (Side side = 0; side < SIDES; side++)
        if (sides[side].last)
            add_queues(docket, sides[side].last);
    for (Side side = 0; side < SIDES; side++) {
        note_side(docket, side, sides[side]);
        if (docket->restarted[side])
            forget_all_but_consumers(docket, side);
        docket->durables_counted &=
            sides[side].is_final && sides[side].last->has_durables && !docket->restarted[side];
    }
}
