/* A kept message may be a duplicate if a broker dispatched it, and the ack was then destroyed. With
 * one writer, that is any message that has damage after it and that the browse did not show.
 *
 * After a split-brain, each broker is considered separately. A broker cannot have dispatched a
 * message if its counters show no consumer, if it never had the message, if it still had the
 * message when it stopped, or if the message was deeper in the queue than all that it dispatched.
 * Any other message may be a duplicate.
 *
 * A broker that died before its counters were read may have had consumers and left no sign of them,
 * since every ack can be overwritten. The messages that such a broker could have dispatched are
 * listed separately, as `consumers_unknown`. Otherwise the whole backlog of an idle queue would
 * bury the messages against which there is evidence. */
#include "actions/repair/duplicates.h"

#include "probes/model/event.h"

/* What is known about one destination's messages, while they are visited in order. */
typedef struct {
    const RecordIndex *index;
    const RepairDestination *destination;
    bool has_later_copy;
    bool assumes_consumers; /* on a broker whose counters are unknown */
    WallTime shared_until;  /* a newer message went to only one broker; or UNKNOWN */
    /* Counts of the messages before the current one. */
    Number shared;                /* how many both brokers started with */
    Number browsed[SIDES];        /* how many each broker showed in its last browse */
    WallTime head_sent_at[SIDES]; /* when the newest that each may since have dispatched was sent */
} QueueFacts;

/* If a broker's counters are unknown, it counts as having a consumer only if there is some sign of
 * one. */
static bool may_have_consumed(const QueueFacts *facts, const BrokerCounts counts[SIDES],
                              SplitSide side, bool has_acks)
{
    if (counts[side].consumed != TRI_UNKNOWN)
        return counts[side].consumed == YES;
    return facts->assumes_consumers || has_acks || counts[other_side(side)].consumed != NO;
}

/* This relies on each broker having read the other's records only when it opened the store. */
static bool only_peer_had(const QueueFacts *facts, const KeptMessage *message, SplitSide side)
{
    unsigned other = side == SIDE_LOSER ? IN_SURVIVOR_EXPORT | IN_BROWSE : IN_LOSER_EXPORT;
    unsigned own = side == SIDE_LOSER ? IN_LOSER_EXPORT : IN_SURVIVOR_EXPORT | IN_BROWSE;
    return facts->index->exported && !facts->index->restarted[SIDE_SURVIVOR] &&
           !facts->index->restarted[SIDE_LOSER] && message->found_in & other &&
           !(message->found_in & own) && known(facts->shared_until) &&
           message->ref->sent_at > facts->shared_until;
}

static bool loser_still_had(const QueueFacts *facts, const KeptMessage *message)
{
    return message->found_in & IN_LOSER_EXPORT &&
           facts->destination->counted[SIDE_LOSER].dequeued_since == 0;
}

/* Only the survivor has written since the browse, so an ack would be in the store. */
static bool survivor_still_had(const QueueFacts *facts, const KeptMessage *message)
{
    return !facts->index->restarted[SIDE_SURVIVOR] && message->found_in & IN_BROWSE &&
           message->found_in & IN_STORE;
}

/* How many of the messages in its browse a broker may have dispatched; or UNKNOWN. */
static Number head_length(const QueueFacts *facts, SplitSide side)
{
    const BrokerCounts *counts = &facts->destination->counted[side];
    return facts->index->restarted[side] ? UNKNOWN
                                         : number_add(counts->dequeued_since, counts->in_flight);
}

/* A queue dispatches its oldest message first. An ack of a newer message shows that this queue did
 * not, as happens with selectors or message groups. */
static bool was_too_deep(const QueueFacts *facts, const KeptMessage *message, SplitSide side)
{
    const RepairDestination *destination = facts->destination;
    const BrokerCounts *counts = &destination->counted[side];
    WallTime sent_at = message->ref->sent_at;
    if (destination->prioritized || message->overtaken ||
        sent_at <= destination->counts.newest_acknowledged)
        return false;
    Number head = head_length(facts, side);
    return (known(head) && facts->browsed[side] > head && sent_at > facts->head_sent_at[side]) ||
           (known(counts->pending_at_most) && facts->shared > counts->dequeued + counts->in_flight);
}

static void count_browsed(QueueFacts *facts, const KeptMessage *message, SplitSide side)
{
    if (message->found_in & (side == SIDE_LOSER ? IN_LOSER_EXPORT : IN_BROWSE) &&
        facts->browsed[side]++ <= head_length(facts, side) &&
        message->ref->sent_at > facts->head_sent_at[side])
        facts->head_sent_at[side] = message->ref->sent_at;
}

static bool may_have_dispatched(const QueueFacts *facts, const KeptMessage *message, SplitSide side)
{
    if (facts->destination->kind == DESTINATION_TOPIC) {
        FOR_EACH (RepairDurable *const, durable, message->pending_for)
            if (may_have_consumed(facts, (*durable)->counted, side, (*durable)->first_ack))
                return true;
        return false;
    }
    return may_have_consumed(facts, facts->destination->counted, side,
                             facts->destination->has_acks) &&
           !only_peer_had(facts, message, side) && !was_too_deep(facts, message, side) &&
           !(side == SIDE_LOSER ? loser_still_had(facts, message)
                                : survivor_still_had(facts, message));
}

static bool is_before_split(const RecordIndex *index, const KeptMessage *message)
{
    return known(index->split_at) && known(message->ref->sent_at) &&
           message->ref->sent_at < index->split_at - EVENT_TIME_TOLERANCE;
}

static bool may_be_duplicate(const QueueFacts *facts, const KeptMessage *message)
{
    const RecordIndex *index = facts->index;
    const RepairDestination *destination = facts->destination;
    bool browsed = message->found_in & IN_BROWSE;
    if (message->in_open_transaction || destination->maybe_deleted ||
        (message->effective_pos < destination->removed && !browsed))
        return true;
    /* A repair saved it, and the clean-up may have deleted its ack since. */
    if (!index->contested && !(message->found_in & IN_STORE) &&
        (!browsed || message->found_in & IN_LAST_COPY))
        return true;
    if (!index->contested && !message->effective_pos)
        return destination->counted[SIDE_SURVIVOR].consumed == YES;
    if (!index->contested)
        return !browsed && store_damaged_between(message->ref->source->store,
                                                 message->effective_pos, UINT64_MAX);
    /* The message was written after the loser had stopped. */
    if (facts->has_later_copy && message->found_in & IN_STORE &&
        !(message->found_in & IN_CONTAINMENT))
        return false;
    /* The producer may have sent the message to both brokers, or both may have redelivered it. */
    if (message->has_earlier_ack && !is_before_split(index, message))
        return true;
    return may_have_dispatched(facts, message, SIDE_SURVIVOR) ||
           may_have_dispatched(facts, message, SIDE_LOSER);
}

/* The broker that opens the store second also loads what the first one writes during that start-up,
 * so the shared messages can be newer than the split. */
static WallTime find_shared_until(const RecordIndex *index, KeptMessages messages)
{
    WallTime until = index->split_at;
    FOR_EACH (const KeptMessage, message, messages)
        if (message->found_in & IN_LOSER_EXPORT &&
            message->found_in & (IN_SURVIVOR_EXPORT | IN_BROWSE) && known(until) &&
            message->ref->sent_at > until)
            until = message->ref->sent_at;
    return number_add(until, EVENT_TIME_TOLERANCE);
}

void flag_duplicates(const RecordIndex *index, MergeResult *merge)
{
    QueueFacts facts = {index, .shared_until = find_shared_until(index, merge->messages)};
    FOR_EACH (RepairSource *const, source, index->sources)
        facts.has_later_copy |= index->exported && (*source)->found_in & IN_LATER_COPY;
    FOR_EACH (KeptMessage, message, merge->messages) {
        if (message == merge->messages.items || facts.destination != message->ref->destination)
            facts = (QueueFacts){index, message->ref->destination, facts.has_later_copy,
                                 .shared_until = facts.shared_until};
        QueueFacts at_worst = facts;
        at_worst.assumes_consumers = true;
        message->maybe_duplicate = may_be_duplicate(&facts, message);
        message->consumers_unknown =
            !message->maybe_duplicate && may_be_duplicate(&at_worst, message);
        message->ref->destination->counts.maybe_duplicate += message->maybe_duplicate;
        message->ref->destination->counts.consumers_unknown += message->consumers_unknown;
        facts.shared += is_before_split(index, message);
        for (SplitSide side = 0; side < SIDES; side++)
            count_browsed(&facts, message, side);
    }
}
