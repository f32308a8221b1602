/* Bounds on the number of lost messages: those that a broker accepted, that nobody consumed, and
 * that the new store lacks. Gaps in a producer's sequence bound nothing, since a message that was
 * never stored leaves one too. The brokers' counters do, and so does the size of any damage.
 *
 * In a split-brain both brokers begin with the same N messages, which the second one opened with.
 * If they end with depths S and L, then the messages still owed to consumers are those that each
 * accepted for itself and has left, and those of the N that neither has consumed. That is at least
 * S + L - N. It is more by those of the N that both consumed, which are no more than either broker
 * dequeued. What the new store holds is taken from that: all that may have been counted for the
 * lower bound, and for the upper one only the messages that are sure to be among those owed. */
#include <sys/param.h>

#include "actions/repair/repair_ruling.h"
#include "probes/base/str.h"

enum { SMALLEST_ADD = 100 }; /* bytes; its headers and its id, twice, take more than that */

/* A queue or a subscription. */
typedef struct {
    const BrokerCounts *counted; /* by side */
    bool has_acks;
    bool was_deleted; /* at some time, so that its counters may have begun again */
    Number delivered; /* by the new store, but for those that came after the reading */
    Number sure;      /* of those, the ones that were pending when the counters were read */
    Number late_acks; /* written after the survivor's counters were read */
} Backlog;

static Number subtract(Number a, Number b)
{
    return number_add(a, number_multiply(b, -1));
}

static Number lesser_known(Number a, Number b)
{
    return known(a) && known(b) ? MIN(a, b) : MAX(a, b); /* UNKNOWN is below every number */
}

/* What the two began with. Without knowing which came second, it is one of the two figures. */
static Number shared_at_most(const Docket *docket, const BrokerCounts *counted)
{
    if (docket->opened_second != SIDES)
        return counted[docket->opened_second].opened_with;
    Number a = counted[SIDE_SURVIVOR].opened_with, b = counted[SIDE_LOSER].opened_with;
    return known(a) && known(b) ? MAX(a, b) : UNKNOWN;
}

static Number shared_at_least(const Docket *docket, const BrokerCounts *counted)
{
    Number shared = docket->opened_second != SIDES
                        ? counted[docket->opened_second].opened_with
                        : MIN(counted[SIDE_SURVIVOR].opened_with, counted[SIDE_LOSER].opened_with);
    return MAX(shared, 0);
}

static Number pending_at_least(const Backlog *backlog, Side side)
{
    return subtract(backlog->counted[side].pending_at_least,
                    side == SIDE_SURVIVOR ? backlog->late_acks : 0);
}

/* By one broker's counters alone. The other may have consumed what both began with. */
static Number owed_by(const Docket *docket, const Backlog *backlog, Side side)
{
    Tristate other = backlog->counted[pair_peer(side)].consumed;
    Number pending = pending_at_least(backlog, side);
    if (!docket->contested || other == NO ||
        (other == TRI_UNKNOWN && !backlog->has_acks && backlog->counted[side].consumed == NO))
        return pending;
    return docket->opened_second == side && !docket->restarted[pair_peer(side)]
               ? subtract(pending, backlog->counted[side].opened_with)
               : UNKNOWN;
}

static Number lost_at_least(const Docket *docket, const Backlog *backlog)
{
    if (backlog->was_deleted && docket->contested)
        return 0;
    Number both =
        number_add(pending_at_least(backlog, SIDE_SURVIVOR), pending_at_least(backlog, SIDE_LOSER));
    Number owed = subtract(both, shared_at_most(docket, backlog->counted));
    for (Side side = 0; side < SIDES; side++)
        owed = MAX(owed, owed_by(docket, backlog, side));
    return MAX(subtract(owed, backlog->delivered), 0);
}

static Number lost_at_most(const Docket *docket, const Backlog *backlog)
{
    const BrokerCounts *survivor = &backlog->counted[SIDE_SURVIVOR],
                       *loser = &backlog->counted[SIDE_LOSER];
    Number both = number_add(survivor->pending_at_most, loser->pending_at_most);
    if (!known(both))
        return UNKNOWN;
    Number shared = backlog->was_deleted ? 0 : shared_at_least(docket, backlog->counted);
    Number counted_twice = MAX(shared - MIN(survivor->dequeued, loser->dequeued), 0);
    Number by_counters = both - counted_twice - backlog->sure;
    /* They have then missed some, as of an offline subscription without keepDurableSubsActive. */
    if (by_counters < 0)
        by_counters = UNKNOWN;
    /* Nor can a message be lost that a browse saved. */
    return lesser_known(by_counters, number_add(survivor->unsaved, loser->unsaved));
}

/* With one writer, only a damaged range can have taken a message. */
static Number room_in_damage(const Docket *docket, const Volume *volume)
{
    Number room = 0;
    FOR_EACH (const Break, found, volume->breaks)
        if (found->kind == BREAK_DAMAGE && found->found_in & IN_STORE)
            room = found->open_ended ? UNKNOWN : number_add(room, found->bytes / SMALLEST_ADD + 1);
    Number takers = 1;
    FOR_EACH (Lane *const, lane, docket->lanes) {
        if (!room || (*lane)->volume != volume || (*lane)->kind != DESTINATION_TOPIC)
            continue;
        /* It may also have taken a subscription's record, and so all of its messages. */
        if (!docket->durables_listed)
            return UNKNOWN;
        takers = MAX(takers, (Number)(*lane)->durables.count);
    }
    return volume->holds_outcomes ? 0 : number_multiply(room, takers);
}

/* A broker counts a transaction's messages at its commit. */
static bool was_counted(const Docket *docket, const Parcel *parcel)
{
    const Deal *deal = parcel->copy->deal;
    return !parcel->doubtful && parcel->found_in & docket->counted_in &&
           (!deal || parcel->found_in & docket->counted_in & IN_MEMORY ||
            (deal->last_ended_by && deal->last_ended_by->found_in & docket->counted_in));
}

/* The copy of the store that was kept just after the survivor's counters were read, or 0. */
static unsigned copy_after_counters(const Docket *docket)
{
    unsigned wanted = docket->counted_in & IN_LAST_COPY ? IN_LAST_COPY : IN_LATER_COPY;
    FOR_EACH (Witness *const, witness, docket->witnesses)
        if ((*witness)->found_in & wanted)
            return wanted;
    return 0;
}

static void count_by_age(const Docket *docket, const Ruling *ruling)
{
    unsigned copy = copy_after_counters(docket);
    FOR_EACH (const Parcel, parcel, ruling->parcels) {
        bool sure = was_counted(docket, parcel);
        bool newer = copy && parcel->has_add && !(parcel->found_in & (docket->counted_in | copy));
        parcel->copy->lane->counts.sure += sure;
        parcel->copy->lane->counts.newer += newer;
        FOR_EACH (Durable *const, durable, parcel->owed_to) {
            (*durable)->counts.sure += sure;
            (*durable)->counts.newer += newer;
        }
    }
}

static void bound_queue(const Docket *docket, Lane *lane)
{
    Backlog backlog = {lane->counted,       lane->has_acks,    lane->removed != 0,
                       lane_delivers(lane), lane->counts.sure, lane->counts.late_acks};
    backlog.delivered += lane->counts.prepared - lane->counts.newer;
    Number by_index =
        subtract(lane->index_pending, backlog.delivered + lane->counts.acknowledged_unseen);
    lane->counts.bounds = (LossBounds){MAX(lost_at_least(docket, &backlog), by_index),
                                       lost_at_most(docket, &backlog)};
}

/* A selector's misses, and the other broker's messages if that lacked the subscription, are put in
 * the new store though they were not owed. */
static bool gets_only_its_own(const Durable *durable)
{
    return !durable->listed.selector && !durable->recreated &&
           durable->counted[SIDE_SURVIVOR].pending_at_most > 0 &&
           durable->counted[SIDE_LOSER].pending_at_most > 0;
}

static void bound_topic(const Docket *docket, Lane *lane)
{
    LossBounds *bounds = &lane->counts.bounds;
    *bounds = (LossBounds){0, docket->durables_counted ? 0 : UNKNOWN};
    FOR_EACH (Durable *const, each, lane->durables) {
        const Durable *durable = *each;
        if (!durable->lives)
            continue;
        DurableCounts all = durable_counts_everywhere(docket, durable->key, NULL);
        Backlog backlog = {durable->counted,
                           durable->first_ack != 0,
                           durable->ended != 0,
                           all.pending - all.newer,
                           all.sure,
                           all.late_acks};
        if (!gets_only_its_own(durable) && known(lost_at_most(docket, &backlog)))
            backlog.sure = 0;
        /* A wildcard's counters are of all its topics, so they prove no loss on any one. */
        if (!durable->listed.topic || str_equal(durable->listed.topic, lane->name))
            bounds->at_least = MAX(bounds->at_least, lost_at_least(docket, &backlog));
        bounds->at_most = number_add(bounds->at_most, lost_at_most(docket, &backlog));
    }
}

void ruling_bound_losses(Docket *docket, Ruling *ruling)
{
    count_by_age(docket, ruling);
    Number in_damage = 0, by_counters = docket->durables_counted ? 0 : UNKNOWN;
    FOR_EACH (Volume *const, volume, docket->volumes) {
        (*volume)->room_in_damage = room_in_damage(docket, *volume);
        in_damage = number_add(in_damage, (*volume)->room_in_damage);
    }
    FOR_EACH (Lane *const, each, docket->lanes) {
        Lane *lane = *each;
        LossBounds *bounds = &lane->counts.bounds;
        (lane->kind == DESTINATION_TOPIC ? bound_topic : bound_queue)(docket, lane);
        if (!docket->contested)
            bounds->at_most = lane->volume ? lane->volume->room_in_damage : 0;
        /* The counters then show a loss for which there is no cause. */
        if (known(bounds->at_most) && bounds->at_least > bounds->at_most) {
            lane->counts.unexplained = docket->contested ? 0 : bounds->at_least - bounds->at_most;
            bounds->at_most = in_damage = UNKNOWN;
        }
        ruling->lost.at_least += bounds->at_least;
        by_counters = number_add(by_counters, bounds->at_most);
    }
    ruling->lost.at_most = docket->contested ? by_counters : in_damage;
}

/* No queue counts a delayed message until it is due. Two brokers overwrite each other's in a shared
 * scheduler's store, and otherwise the loser's stay on its host. This comes last, since the other
 * judgements are of the journals' messages, for which the upper bounds do hold. */
void ruling_allow_for_scheduled_messages(Docket *docket, Ruling *ruling)
{
    if (!docket->contested || !docket->has_scheduler)
        return;
    ruling->lost.at_most = UNKNOWN;
    FOR_EACH (Lane *const, lane, docket->lanes)
        (*lane)->counts.bounds.at_most = UNKNOWN;
}
