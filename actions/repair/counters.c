#include "actions/repair/counters.h"

#include <string.h>
#include <sys/param.h>

#include "probes/base/str.h"
#include "probes/model/event.h"
#include "probes/model/names.h"

/* Two readings of the counters from one start of a broker. */
typedef struct {
    const MemoryExport *memory;   /* the broker's browse, or NULL */
    const BrokerCounters *before; /* read before that browse; NULL if there is no such reading */
    const BrokerCounters *last;   /* NULL if no reading covers the whole split-brain */
    bool is_final; /* nothing that the broker did afterwards can have been overwritten */
} Readings;

/* One reading for a queue or a subscription. All are UNKNOWN if the broker did not give them. */
typedef struct {
    Number pending, enqueued, dequeued, in_flight;
    Number opened_with; /* may be UNKNOWN even if the others are known */
    bool in_use;        /* by a consumer, now or since the broker started */
    bool is_exact;      /* `pending` counts only messages that the store has for this backlog */
} Figures;

static const Figures NOT_READ = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, false, false};

static const DestinationCounters *find_destination(const BrokerCounters *counters,
                                                   const RepairDestination *destination)
{
    FOR_EACH (const DestinationCounters, row, counters->destinations)
        if (row->kind == destination->kind && str_equal(row->name, destination->name))
            return row;
    return NULL;
}

static Figures read_queue(const Readings *readings, const BrokerCounters *counters,
                          const RepairDestination *destination)
{
    if (!counters)
        return NOT_READ;
    const DestinationCounters *row = find_destination(counters, destination);
    const ExportedQueue *listed =
        readings->memory ? memory_export_find_queue(readings->memory, destination->name) : NULL;
    /* If only an advisory names the queue, another queue has taken its MBean's name. */
    if (!row)
        return listed ? NOT_READ : (Figures){.is_exact = true};
    if (!known(number_add(number_add(row->depth, row->enqueued), row->dequeued)))
        return NOT_READ;
    bool in_use = row->dequeued || row->in_flight > 0 || (listed && listed->consumers > 0);
    Number opened_with = row->depth + row->dequeued - row->enqueued;
    Number in_flight = MAX(row->in_flight, 0);
    return (Figures){row->depth,  row->enqueued, row->dequeued, in_flight,
                     opened_with, in_use,        true};
}

/* The broker's count of a backlog is inexact once messages expire or a subscriber connects. */
static Figures read_durable(Arena *arena, const BrokerCounters *counters,
                            const RepairDurable *durable)
{
    if (!counters || !counters->has_durables)
        return NOT_READ;
    const DestinationCounters *topic = find_destination(counters, durable->destination);
    FOR_EACH (const DurableCounters, row, counters->durables) {
        if (!str_equal(subscription_key(arena, row->client_id, row->name), durable->key))
            continue;
        if (!known(number_add(number_add(row->pending, row->enqueued), row->dequeued)))
            return NOT_READ;
        Number in_flight = MAX(row->in_flight, 0);
        bool in_use = row->online != NO || row->dispatched > 0 || row->dequeued;
        /* A subscription's count of enqueues starts at its backlog, so only the topic's count can
         * tell what that backlog was. */
        bool gets_all = topic && known(topic->enqueued) && !durable->listed.selector &&
                        str_equal(row->topic, durable->destination->name);
        Number opened_with = gets_all ? MAX(row->pending - topic->enqueued, 0) : UNKNOWN;
        Number pending = row->pending + in_flight;
        bool is_exact = !in_use && !(topic && topic->expired);
        return (Figures){pending,     row->enqueued, row->dequeued, in_flight,
                         opened_with, in_use,        is_exact};
    }
    return (Figures){.is_exact = true};
}

/* The survivor stays active after its last reading, but everything that it then does is in the
 * store. So its bounds start from the reading before its browse. The lower bound subtracts what it
 * may have dispatched since, and the upper bound adds what it has accepted since. */
static BrokerCounts counts_of(const Readings *readings, SplitSide side, Figures before,
                              Figures last)
{
    BrokerCounts counts = BROKER_NOT_COUNTED;
    if (!known(last.pending))
        return counts;
    Figures base = side == SIDE_SURVIVOR && known(before.pending) ? before : last;
    counts.consumed = tristate(last.in_use);
    counts.dequeued = last.dequeued;
    counts.in_flight = MAX(before.in_flight, last.in_flight);
    if (readings->is_final) {
        counts.pending_at_most = base.pending + last.enqueued - base.enqueued;
        counts.dequeued_since = number_subtract(last.dequeued, before.dequeued);
    }
    if (!base.is_exact || !last.is_exact)
        return counts;
    counts.opened_with = base.opened_with;
    if (counts.consumed == NO || (side == SIDE_LOSER && readings->is_final))
        counts.pending_at_least = base.pending;
    else if (known(counts.dequeued_since))
        /* A depth and its counters are not read at the same instant. */
        counts.pending_at_least =
            base.pending - counts.dequeued_since - (counts.dequeued_since ? counts.in_flight : 0);
    return counts;
}

/* The most messages that the broker had at the end and that its browse can have missed. */
static Number count_unsaved(const Readings *readings, SplitSide side,
                            const RepairDestination *destination, Figures before, Figures last)
{
    if (!readings->is_final || !readings->memory || !known(before.pending) || !known(last.pending))
        return UNKNOWN;
    const ExportedQueue *queue = memory_export_find_queue(readings->memory, destination->name);
    Number since = last.enqueued - before.enqueued;
    if (queue ? queue->complete : !before.pending)
        return side == SIDE_SURVIVOR ? 0 : since;
    return MAX(before.pending + since - (queue ? queue->saved : 0), 0);
}

/* A queue may have left no trace but its counters. */
static void add_queues(RecordIndex *index, const BrokerCounters *counters)
{
    FOR_EACH (const DestinationCounters, row, counters->destinations)
        if (row->kind == DESTINATION_QUEUE && row->depth)
            record_index_destination(index, DESTINATION_QUEUE, row->name);
}

/* Updates the record index's counts for one queue or subscription. */
static void update(BrokerCounts *stored, BrokerCounts counts, const RepairDestination *destination,
                   SplitSide side, bool is_first_start)
{
    if (is_first_start) {
        *stored = counts;
        /* Without a fresh reading, nothing says how much the survivor has dispatched since. */
        if (side == SIDE_SURVIVOR && !known(counts.dequeued_since) && destination->has_acks)
            stored->pending_at_least = UNKNOWN;
        return;
    }
    /* A broker that restarts on a contested store takes its depths from a corrupt index. Its
     * counters show only that there are consumers, and what they consumed during its browse. */
    if (counts.consumed == YES) {
        stored->consumed = YES;
        stored->pending_at_least = UNKNOWN;
    }
    if (side == SIDE_SURVIVOR) {
        stored->dequeued_since = counts.dequeued_since;
        stored->in_flight = MAX(stored->in_flight, counts.in_flight);
    }
}

static void apply_readings(RecordIndex *index, SplitSide side, Readings readings,
                           bool is_first_start)
{
    if (!readings.last)
        return;
    Arena *arena = arena_new();
    FOR_EACH (RepairDestination *const, each, index->destinations) {
        RepairDestination *destination = *each;
        FOR_EACH (RepairDurable *const, durable, destination->durables)
            update(&(*durable)->counted[side],
                   counts_of(&readings, side, read_durable(arena, readings.before, *durable),
                             read_durable(arena, readings.last, *durable)),
                   destination, side, is_first_start);
        if (destination->kind != DESTINATION_QUEUE)
            continue;
        Figures before = read_queue(&readings, readings.before, destination),
                last = read_queue(&readings, readings.last, destination);
        BrokerCounts counts = counts_of(&readings, side, before, last);
        counts.unsaved = count_unsaved(&readings, side, destination, before, last);
        update(&destination->counted[side], counts, destination, side, is_first_start);
    }
    arena_free(arena);
}

/* A broker can fail and restart itself within a second, which is too quick to detect from the
 * times. But its id ends in the number of the start within its JVM. */
static bool may_have_restarted(const ContainRecord *contained, const BrokerCounters *counters)
{
    const char *colon = counters->broker_id ? strrchr(counters->broker_id, ':') : NULL;
    return colon && number_parse(colon + 1, 10) > 1 &&
           !(known(counters->opened_at) &&
             counters->opened_at + EVENT_TIME_TOLERANCE < contained->overlap_began_at);
}

/* Whether the counters are from the broker's start that opened the store for the split-brain. */
static bool is_of_first_start(const ContainRecord *contained, const ContainedProcess *process,
                              const BrokerCounters *counters)
{
    const char *first =
        process->counters.count ? process->counters.items->broker_id : process->memory.broker_id;
    return known(counters->read_at) && str_equal(counters->broker_id, first) &&
           !may_have_restarted(contained, counters) &&
           !(known(process->opened_at) &&
             counters->opened_at > process->opened_at + EVENT_TIME_TOLERANCE);
}

static Readings first_start_of(const ContainRecord *contained, const ContainedProcess *process)
{
    Readings readings = {0};
    if (is_of_first_start(contained, process, &process->memory.counters)) {
        readings.memory = &process->memory;
        readings.before = readings.last = &process->memory.counters;
    }
    if (process->counters.count && is_of_first_start(contained, process, process->counters.items))
        readings.last = process->counters.items;
    return readings;
}

static void apply_later_starts(RecordIndex *index, SplitSide side, const ContainRecord *contained)
{
    const ContainedProcess *process = side == SIDE_LOSER ? &contained->loser : &contained->survivor;
    FOR_EACH (const BrokerCounters, counters, process->counters) {
        if (is_of_first_start(contained, process, counters))
            continue;
        index->restarted[side] = true;
        apply_readings(index, side, (Readings){.last = counters}, false);
    }
}

static Readings fresh_readings(const ContainedProcess *fresh)
{
    if (!fresh || !known(fresh->memory.counters.read_at))
        return (Readings){0};
    bool read_again = fresh->counters.count > 0;
    return (Readings){&fresh->memory, &fresh->memory.counters,
                      read_again ? fresh->counters.items : &fresh->memory.counters, read_again};
}

/* The readings for a survivor that has stopped since the containment. What it wrote after the loser
 * had stopped is intact. */
static Readings contained_survivor(const ContainRecord *contained)
{
    Readings readings = {.last = first_start_of(contained, &contained->survivor).last};
    readings.is_final = readings.last && known(contained->loser_stopped_at) &&
                        readings.last->read_at >= contained->loser_stopped_at;
    return readings;
}

static SplitSide find_second(const ContainRecord *contained)
{
    WallTime survivor = contained->survivor.opened_at, loser = contained->loser.opened_at;
    if (!known(survivor) || !known(loser) || survivor == loser)
        return SIDES;
    return survivor > loser ? SIDE_SURVIVOR : SIDE_LOSER;
}

void repair_apply_counters(RecordIndex *index, const ContainRecord *contained,
                           const ContainedProcess *fresh)
{
    Readings now = fresh_readings(fresh), first[SIDES] = {0};
    bool still_runs =
        now.before && (contained ? is_of_first_start(contained, &contained->survivor, now.before)
                                 : !index->contested);
    if (still_runs) {
        first[SIDE_SURVIVOR] = now;
        index->counted_in = IN_CONTAINMENT | IN_BROWSE | IN_LAST_COPY;
    } else if (contained) {
        first[SIDE_SURVIVOR] = contained_survivor(contained);
        index->counted_in = IN_FIRST_COPY | IN_EXPORT;
    }
    if (contained) {
        Readings *loser = &first[SIDE_LOSER];
        *loser = first_start_of(contained, &contained->loser);
        loser->is_final =
            loser->last && loser->last->connectors_stopped && contained->loser.counters.count == 1;
        index->opened_second = find_second(contained);
    }
    for (SplitSide side = 0; side < SIDES; side++)
        if (first[side].last)
            add_queues(index, first[side].last);

    index->durables_counted = true;
    for (SplitSide side = 0; side < SIDES; side++) {
        apply_readings(index, side, first[side], true);
        if (contained)
            apply_later_starts(index, side, contained);
        index->durables_counted &= first[side].is_final && first[side].last->has_durables;
    }
    if (now.before && !still_runs) {
        index->restarted[SIDE_SURVIVOR] = true;
        apply_readings(index, SIDE_SURVIVOR, now, false);
    }
}
