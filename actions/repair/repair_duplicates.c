/* Which of the messages to deliver may have been consumed already, by an ack that is destroyed.
 *
 * After a split-brain each broker is weighed by itself. It cannot have given a message out if its
 * counters show no consumer, if it never had the message, if it still had it when it stopped, or if
 * the message lay deeper in the queue than all that it gave out. Whatever is left is in doubt.
 *
 * A broker that died before its counters were read may have had consumers and left no sign of them,
 * since every ack can be overwritten. Without any sign, the messages that it could have given out
 * are listed apart, so that an idle queue does not hide those against which there is evidence. */
#include "actions/repair/repair_ruling.h"
#include "probes/model/event.h"

/* What is known of one destination's messages as a whole. */
typedef struct {
    const Docket *docket;
    const Lane *lane;
    bool has_later_copy;
    bool assumes_consumers; /* on a broker whose counters were not seen */
    WallTime shared_until;  /* a message that is younger went to one broker alone; or UNKNOWN */
    /* Of the messages before the one in hand. */
    Number shared;                /* how many both brokers began with */
    Number held[SIDES];           /* how many each broker showed in its last browse */
    WallTime head_sent_at[SIDES]; /* the newest of those that it may have given out since */
} QueueFacts;

/* Where a broker's counters were not seen, it takes a sign that there is a consumer at all. */
static bool may_have_consumed(const QueueFacts *facts, const BrokerCounts counts[SIDES], Side side,
                              bool has_acks)
{
    if (counts[side].consumed != TRI_UNKNOWN)
        return counts[side].consumed == YES;
    return facts->assumes_consumers || has_acks || counts[pair_peer(side)].consumed != NO;
}

/* It counts on the other broker having read the journal only once, when it opened the store. */
static bool only_the_other_had(const QueueFacts *facts, const Parcel *parcel, Side side)
{
    unsigned other = side == SIDE_LOSER ? IN_SURVIVOR | IN_FRESH : IN_LOSER;
    unsigned own = side == SIDE_LOSER ? IN_LOSER : IN_SURVIVOR | IN_FRESH;
    return facts->docket->exported && !facts->docket->restarted[SIDE_SURVIVOR] &&
           !facts->docket->restarted[SIDE_LOSER] && parcel->found_in & other &&
           !(parcel->found_in & own) && known(facts->shared_until) &&
           parcel->copy->sent_at > facts->shared_until;
}

static bool loser_kept(const QueueFacts *facts, const Parcel *parcel)
{
    return parcel->found_in & IN_LOSER && facts->lane->counted[SIDE_LOSER].dequeued_since == 0;
}

/* Since the browse only the survivor has written, so an ack would be in the store. */
static bool survivor_kept(const QueueFacts *facts, const Parcel *parcel)
{
    return !facts->docket->restarted[SIDE_SURVIVOR] && parcel->found_in & IN_FRESH &&
           parcel->found_in & IN_STORE;
}

/* How many of those in its browse a broker may have given to consumers; or UNKNOWN. */
static Number head_length(const QueueFacts *facts, Side side)
{
    const BrokerCounts *counts = &facts->lane->counted[side];
    return facts->docket->restarted[side] ? UNKNOWN
                                          : number_add(counts->dequeued_since, counts->in_flight);
}

/* A queue gives out its oldest first. An ack of a newer message shows that this one did not, as
 * with selectors or message groups. */
static bool lay_too_deep(const QueueFacts *facts, const Parcel *parcel, Side side)
{
    const Lane *lane = facts->lane;
    const BrokerCounts *counts = &lane->counted[side];
    WallTime sent_at = parcel->copy->sent_at;
    if (lane->prioritized || parcel->overtaken || sent_at <= lane->counts.newest_acknowledged)
        return false;
    Number head = head_length(facts, side);
    return (known(head) && facts->held[side] > head && sent_at > facts->head_sent_at[side]) ||
           (known(counts->pending_at_most) && facts->shared > counts->dequeued + counts->in_flight);
}

static void count_held(QueueFacts *facts, const Parcel *parcel, Side side)
{
    if (parcel->found_in & (side == SIDE_LOSER ? IN_LOSER : IN_FRESH) &&
        facts->held[side]++ <= head_length(facts, side) &&
        parcel->copy->sent_at > facts->head_sent_at[side])
        facts->head_sent_at[side] = parcel->copy->sent_at;
}

static bool side_may_have_given(const QueueFacts *facts, const Parcel *parcel, Side side)
{
    if (facts->lane->kind == DESTINATION_TOPIC) {
        FOR_EACH (Durable *const, durable, parcel->owed_to)
            if (may_have_consumed(facts, (*durable)->counted, side, (*durable)->first_ack))
                return true;
        return false;
    }
    return may_have_consumed(facts, facts->lane->counted, side, facts->lane->has_acks) &&
           !only_the_other_had(facts, parcel, side) && !lay_too_deep(facts, parcel, side) &&
           !(side == SIDE_LOSER ? loser_kept(facts, parcel) : survivor_kept(facts, parcel));
}

static bool is_before_split(const Docket *docket, const Parcel *parcel)
{
    return known(docket->split_at) && known(parcel->copy->sent_at) &&
           parcel->copy->sent_at < docket->split_at - EVENT_SLACK;
}

static bool may_be_repeated(const QueueFacts *facts, const Parcel *parcel)
{
    const Docket *docket = facts->docket;
    const Lane *lane = facts->lane;
    bool browsed = parcel->found_in & IN_FRESH;
    if (parcel->in_open_transaction || lane->maybe_deleted ||
        (parcel->rank < lane->removed && !browsed))
        return true;
    if (!docket->contested && !parcel->rank)
        return lane->counted[SIDE_SURVIVOR].consumed == YES;
    if (!docket->contested)
        return !browsed &&
               volume_damaged_between(parcel->copy->witness->volume, parcel->rank, UINT64_MAX);
    /* It was written when the loser had stopped. */
    if (facts->has_later_copy && parcel->found_in & IN_STORE &&
        !(parcel->found_in & IN_CONTAINMENT))
        return false;
    /* Its producer may have sent it to both brokers, or both may have redelivered it. */
    if (parcel->has_earlier_ack && !is_before_split(docket, parcel))
        return true;
    return side_may_have_given(facts, parcel, SIDE_SURVIVOR) ||
           side_may_have_given(facts, parcel, SIDE_LOSER);
}

/* The second broker also takes up what the first writes while it replays the journal. */
static WallTime find_shared_until(const Docket *docket, Parcels parcels)
{
    WallTime until = docket->split_at;
    FOR_EACH (const Parcel, parcel, parcels)
        if (parcel->found_in & IN_LOSER && parcel->found_in & (IN_SURVIVOR | IN_FRESH) &&
            known(until) && parcel->copy->sent_at > until)
            until = parcel->copy->sent_at;
    return number_add(until, EVENT_SLACK);
}

void ruling_flag_duplicates(const Docket *docket, Ruling *ruling)
{
    QueueFacts facts = {docket, .shared_until = find_shared_until(docket, ruling->parcels)};
    FOR_EACH (Witness *const, witness, docket->witnesses)
        facts.has_later_copy |= docket->exported && (*witness)->found_in & IN_LATER_COPY;
    FOR_EACH (Parcel, parcel, ruling->parcels) {
        if (parcel == ruling->parcels.items || facts.lane != parcel->copy->lane)
            facts = (QueueFacts){docket, parcel->copy->lane, facts.has_later_copy,
                                 .shared_until = facts.shared_until};
        QueueFacts at_worst = facts;
        at_worst.assumes_consumers = true;
        parcel->doubtful = may_be_repeated(&facts, parcel);
        parcel->consumers_unknown = !parcel->doubtful && may_be_repeated(&at_worst, parcel);
        parcel->copy->lane->counts.doubtful += parcel->doubtful;
        parcel->copy->lane->counts.consumers_unknown += parcel->consumers_unknown;
        facts.shared += is_before_split(docket, parcel);
        for (Side side = 0; side < SIDES; side++)
            count_held(&facts, parcel, side);
    }
}
