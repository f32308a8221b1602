/* Bounds on the losses
 *
 * A message is lost if a broker accepted it, nobody consumed it, and the new store lacks it. Gaps
 * in a producer's sequence bound nothing, since a message that was never stored leaves a gap too.
 * The brokers' counters do give bounds, and with one writer so does the size of the damage.
 *
 * In a split-brain both brokers start with the same N messages: the depth with which the second one
 * opened the store. Suppose that they end with the depths S and L. The messages still due to
 * consumers are those that each broker accepted alone and still has, and those of the N that
 * neither has consumed. That is at least S + L - N. It is higher by the number that both brokers
 * consumed, which is at most the smaller of their dequeue counts. What the new store delivers is
 * then subtracted. The lower bound subtracts every message that the counters may include. The upper
 * bound subtracts only those that are sure to be among the messages due.
 *
 * For example, both brokers start with 100 messages. The survivor accepts 30 and dequeues 20, so S
 * is 110. The loser accepts 50 and dequeues 5, so L is 145. Then 155 to 160 messages are due. If
 * the new store delivers 150, of which 10 may be duplicates, then at least 155 - 150 = 5 messages
 * are lost, and at most 160 - 140 = 20. */
#include "actions/repair/losses.h"

#include <sys/param.h>

#include "probes/base/str.h"

enum { MIN_ADD_BYTES = 100 }; /* an add's headers, and its id twice, take more than this */

/* A queue or a subscription. */
typedef struct {
    const BrokerCounts *counted; /* by SplitSide */
    bool has_acks;
    bool was_deleted;      /* at some time, so its counters may have started again */
    Number delivered;      /* by the new store, less the messages that arrived after the reading */
    Number surely_counted; /* of those, how many were pending when the counters were read */
    Number late_acks;      /* written after the survivor's counters were read */
} Backlog;

static Number lesser_known(Number a, Number b)
{
    return known(a) && known(b) ? MIN(a, b) : MAX(a, b); /* UNKNOWN is below every number */
}

/* The N that both brokers started with. If it is not known which broker was second, N is one of
 * their two figures. */
static Number shared_at_most(const RecordIndex *index, const BrokerCounts *counted)
{
    if (index->opened_second != SIDES)
        return counted[index->opened_second].opened_with;
    Number a = counted[SIDE_SURVIVOR].opened_with, b = counted[SIDE_LOSER].opened_with;
    return known(a) && known(b) ? MAX(a, b) : UNKNOWN;
}

static Number shared_at_least(const RecordIndex *index, const BrokerCounts *counted)
{
    Number shared = index->opened_second != SIDES
                        ? counted[index->opened_second].opened_with
                        : MIN(counted[SIDE_SURVIVOR].opened_with, counted[SIDE_LOSER].opened_with);
    return MAX(shared, 0);
}

static Number pending_at_least(const Backlog *backlog, SplitSide side)
{
    return number_subtract(backlog->counted[side].pending_at_least,
                           side == SIDE_SURVIVOR ? backlog->late_acks : 0);
}

/* The fewest messages that are due, by the counters of one broker alone. The other broker may have
 * consumed the messages that both started with. */
static Number expected_by_one_broker(const RecordIndex *index, const Backlog *backlog,
                                     SplitSide side)
{
    Tristate other = backlog->counted[other_side(side)].consumed;
    Number pending = pending_at_least(backlog, side);
    if (!index->contested || other == NO ||
        (other == TRI_UNKNOWN && !backlog->has_acks && backlog->counted[side].consumed == NO))
        return pending;
    return index->opened_second == side && !index->restarted[other_side(side)]
               ? number_subtract(pending, backlog->counted[side].opened_with)
               : UNKNOWN;
}

static Number lost_at_least(const RecordIndex *index, const Backlog *backlog)
{
    if (backlog->was_deleted && index->contested)
        return 0;
    Number both =
        number_add(pending_at_least(backlog, SIDE_SURVIVOR), pending_at_least(backlog, SIDE_LOSER));
    Number expected = number_subtract(both, shared_at_most(index, backlog->counted));
    for (SplitSide side = 0; side < SIDES; side++)
        expected = MAX(expected, expected_by_one_broker(index, backlog, side));
    return MAX(number_subtract(expected, backlog->delivered), 0);
}

static Number lost_at_most(const RecordIndex *index, const Backlog *backlog)
{
    const BrokerCounts *survivor = &backlog->counted[SIDE_SURVIVOR],
                       *loser = &backlog->counted[SIDE_LOSER];
    Number both = number_add(survivor->pending_at_most, loser->pending_at_most);
    if (!known(both))
        return UNKNOWN;
    Number shared = backlog->was_deleted ? 0 : shared_at_least(index, backlog->counted);
    Number counted_twice = MAX(shared - MIN(survivor->dequeued, loser->dequeued), 0);
    Number by_counters = both - counted_twice - backlog->surely_counted;
    /* The counters have then missed messages, as they do for an offline subscription without
     * keepDurableSubsActive. */
    if (by_counters < 0)
        by_counters = UNKNOWN;
    /* A message that a browse saved cannot be lost either. */
    return lesser_known(by_counters, number_add(survivor->unsaved, loser->unsaved));
}

/* With one writer, only a damaged range can have destroyed a message. */
static Number max_lost_in_damage(const RecordIndex *index, const RepairStore *store)
{
    Number adds = 0;
    FOR_EACH (const JournalGap, gap, store->gaps)
        if (gap_is_dropped(gap))
            adds = gap->open_ended ? UNKNOWN : number_add(adds, gap->bytes / MIN_ADD_BYTES + 1);
    Number subscriptions = 1;
    FOR_EACH (RepairDestination *const, destination, index->destinations) {
        if (!adds || (*destination)->store != store || (*destination)->kind != DESTINATION_TOPIC)
            continue;
        /* The damage may have destroyed a subscription's record, and so all of its messages. */
        if (!index->durables_listed)
            return UNKNOWN;
        subscriptions = MAX(subscriptions, (Number)(*destination)->durables.count);
    }
    return store->is_tx_store ? 0 : number_multiply(adds, subscriptions);
}

/* A broker counts a transaction's messages at its commit. */
static bool was_counted(const RecordIndex *index, const KeptMessage *message)
{
    const RepairTransaction *tx = message->ref->tx;
    return !message->maybe_duplicate && message->found_in & index->counted_in &&
           (!tx || message->found_in & index->counted_in & IN_MEMORY ||
            (tx->last_outcome_source && tx->last_outcome_source->found_in & index->counted_in));
}

/* The copy of the store that was made just after the survivor's counters were read, or 0. */
static unsigned copy_after_counters(const RecordIndex *index)
{
    unsigned wanted = index->counted_in & IN_LAST_COPY ? IN_LAST_COPY : IN_LATER_COPY;
    FOR_EACH (RepairSource *const, source, index->sources)
        if ((*source)->found_in & wanted)
            return wanted;
    return 0;
}

static void count_by_age(const RecordIndex *index, const MergeResult *merge)
{
    unsigned copy = copy_after_counters(index);
    FOR_EACH (const KeptMessage, message, merge->messages) {
        bool surely_counted = was_counted(index, message);
        bool newer = copy && message->has_add && !(message->found_in & (index->counted_in | copy));
        message->ref->destination->counts.surely_counted += surely_counted;
        message->ref->destination->counts.newer += newer;
        FOR_EACH (RepairDurable *const, durable, message->pending_for) {
            (*durable)->counts.surely_counted += surely_counted;
            (*durable)->counts.newer += newer;
        }
    }
}

static void bound_queue(const RecordIndex *index, RepairDestination *destination)
{
    MergeCounts *counts = &destination->counts;
    Number delivered = messages_to_deliver(destination) + counts->prepared - counts->newer;
    Backlog backlog = {destination->counted,      destination->has_acks,
                       destination->removed != 0, delivered,
                       counts->surely_counted,    counts->late_acks};
    Number by_index =
        number_subtract(destination->db_data_pending, delivered + counts->acked_without_add);
    counts->bounds =
        (LossBounds){MAX(lost_at_least(index, &backlog), by_index), lost_at_most(index, &backlog)};
}

/* The new store gives a subscription some messages that were never due to it: those that its
 * selector misses, and the other broker's messages if that broker lacked the subscription. */
static bool gets_only_counted_messages(const RepairDurable *durable)
{
    return !durable->listed.selector && !durable->recreated &&
           durable->counted[SIDE_SURVIVOR].pending_at_most > 0 &&
           durable->counted[SIDE_LOSER].pending_at_most > 0;
}

static void bound_topic(const RecordIndex *index, RepairDestination *destination)
{
    LossBounds *bounds = &destination->counts.bounds;
    *bounds = (LossBounds){0, index->durables_counted ? 0 : UNKNOWN};
    FOR_EACH (RepairDurable *const, each, destination->durables) {
        const RepairDurable *durable = *each;
        if (!durable->is_kept)
            continue;
        DurableCounts all = durable_counts_everywhere(index, durable->key, NULL);
        Backlog backlog = {durable->counted,        durable->first_ack != 0, durable->ended != 0,
                           all.pending - all.newer, all.surely_counted,      all.late_acks};
        if (!gets_only_counted_messages(durable) && known(lost_at_most(index, &backlog)))
            backlog.surely_counted = 0;
        /* A wildcard's counters cover all its topics, so they prove no loss on any one topic. */
        if (!durable->listed.topic || str_equal(durable->listed.topic, destination->name))
            bounds->at_least = MAX(bounds->at_least, lost_at_least(index, &backlog));
        bounds->at_most = number_add(bounds->at_most, lost_at_most(index, &backlog));
    }
}

void bound_losses(RecordIndex *index, MergeResult *merge)
{
    count_by_age(index, merge);
    Number in_damage = 0, by_counters = index->durables_counted ? 0 : UNKNOWN;
    FOR_EACH (RepairStore *const, store, index->stores) {
        (*store)->max_lost_in_damage = max_lost_in_damage(index, *store);
        in_damage = number_add(in_damage, (*store)->max_lost_in_damage);
    }
    FOR_EACH (RepairDestination *const, each, index->destinations) {
        RepairDestination *destination = *each;
        LossBounds *bounds = &destination->counts.bounds;
        (destination->kind == DESTINATION_TOPIC ? bound_topic : bound_queue)(index, destination);
        if (!index->contested)
            bounds->at_most = destination->store ? destination->store->max_lost_in_damage : 0;
        /* The counters show a loss that has no known cause. */
        if (known(bounds->at_most) && bounds->at_least > bounds->at_most) {
            destination->counts.unexplained =
                index->contested ? 0 : bounds->at_least - bounds->at_most;
            bounds->at_most = in_damage = UNKNOWN;
        }
        merge->lost.at_least += bounds->at_least;
        by_counters = number_add(by_counters, bounds->at_most);
    }
    merge->lost.at_most = index->contested ? by_counters : in_damage;
}

/* No queue counts a delayed message until it is due. Two brokers overwrite each other's delayed
 * messages in a shared scheduler store, and otherwise the loser's stay on its host. */
void allow_for_scheduled_messages(RecordIndex *index, MergeResult *merge)
{
    if (!index->contested || !index->has_scheduler)
        return;
    merge->lost.at_most = UNKNOWN;
    FOR_EACH (RepairDestination *const, destination, index->destinations)
        (*destination)->counts.bounds.at_most = UNKNOWN;
}

/* Estimates of the losses
 *
 * These name and count the losses that have left a trace: a damaged record that still has its id,
 * or a gap in a producer's sequence. A producer's last messages leave no gap. */

static void add_loss(RecordIndex *index, MergeResult *merge, Loss loss)
{
    Loss *last = merge->losses.count ? &merge->losses.items[merge->losses.count - 1] : NULL;
    if (last && last->is_known && loss.is_known && last->destination == loss.destination &&
        last->producer == loss.producer && known(last->last) && last->last == loss.first - 1) {
        last->last = loss.last;
        last->to = loss.to;
    } else {
        *ARRAY_PUSH(index->arena, merge->losses) = loss;
    }
}

/* The ref that says most about when and where the message was sent. */
static const MessageRef *best_ref(const MessageRefs *refs)
{
    const MessageRef *best = refs->items;
    FOR_EACH (const MessageRef, ref, *refs)
        if (ref->kind == REF_ADD || (!known(best->sent_at) && known(ref->sent_at)))
            best = ref;
    return best;
}

static bool is_only_damaged(const MessageRefs *refs)
{
    FOR_EACH (const MessageRef, ref, *refs)
        if (ref->kind != REF_DAMAGED_ADD)
            return false;
    return true;
}

/* Most gaps in a sequence are harmless: the messages were consumed, and the clean-up has deleted
 * their file. `before` is NULL at the start of a producer's sequence. */
static bool sequence_gap_is_suspect(const RecordIndex *index, const MessageRef *before,
                                    const MessageRefs *next)
{
    const MessageRef *after = best_ref(next);
    if (next->found_in & IN_CONTAINMENT && may_be_since_split(index, after->sent_at) &&
        (!before || may_be_since_split(index, before->sent_at)))
        return true;
    if (after->kind == REF_DAMAGED_ADD || (before && before->kind == REF_DAMAGED_ADD))
        return before != NULL;
    const RepairStore *store = after->source->store;
    if (!before || !store || before->source->store != store)
        return false;
    const JournalGap *first =
        store_next_gap(store, ref_pos(before), 1U << GAP_DAMAGE | 1U << GAP_DELETED_FILES);
    return first && first->kind == GAP_DAMAGE && first->pos < ref_pos(after);
}

/* The destination of all the producer's remaining messages; NULL if they have several. */
static RepairDestination *only_destination(const RecordIndex *index, const MessageRef *first)
{
    const MessageRef *end = index->refs.items + index->refs.count;
    for (const MessageRef *next = first; next < end && next->producer == first->producer; next++)
        if (next->destination != first->destination)
            return NULL;
    return first->destination;
}

static void add_sequence_gap(RecordIndex *index, MergeResult *merge, RepairDestination *destination,
                             const MessageRef *before, const MessageRefs *next)
{
    const MessageRef *after = best_ref(next);
    Number previous = before && known(before->sequence) ? before->sequence : 0;
    if (!known(after->sequence) || after->sequence - previous <= 1 ||
        !sequence_gap_is_suspect(index, before, next) ||
        (destination ? destination->counts.bounds : merge->lost).at_most == 0)
        return;
    Number *lost_estimated =
        destination ? &destination->counts.lost_estimated : &merge->lost_unattributed;
    *lost_estimated = number_add(*lost_estimated, after->sequence - previous - 1);
    add_loss(index, merge,
             (Loss){destination, after->producer, previous + 1, after->sequence - 1,
                    before ? before->sent_at : UNKNOWN, after->sent_at, false});
}

static void measure_damage(const RecordIndex *index, MergeResult *merge)
{
    FOR_EACH (RepairStore *const, store, index->stores)
        FOR_EACH (const JournalGap, gap, (*store)->gaps)
            if (gap_is_dropped(gap) && !(*store)->is_tx_store)
                merge->damaged_bytes += known(gap->bytes) ? gap->bytes : (*store)->file_length;
    Number adds = 0, bytes = 0;
    FOR_EACH (const MessageRef, ref, index->refs) {
        adds += ref->kind == REF_ADD;
        bytes += ref->kind == REF_ADD ? ref->size : 0;
    }
    Number average = adds ? bytes / adds : 0;
    merge->damaged_messages = average ? (merge->damaged_bytes + average - 1) / average : UNKNOWN;
}

/* True for what the containment saved, except the messages that only the survivor accepted. */
static bool loser_may_have_had(const RecordIndex *index, const MessageRefs *refs)
{
    return refs->found_in & IN_CONTAINMENT &&
           !(refs->found_in & IN_SURVIVOR_EXPORT &&
             is_surely_since_split(index, best_ref(refs)->sent_at));
}

/* The loser's depth also covers messages that have left no trace. */
static void adjust_by_counters(const RecordIndex *index)
{
    FOR_EACH (RepairDestination *const, each, index->destinations) {
        MergeCounts *counts = &(*each)->counts;
        Number by_counters =
            MAX((*each)->loser_depth - (*each)->loser_may_have_had, counts->bounds.at_least);
        counts->lost_estimated = MAX(counts->lost_estimated, by_counters - counts->lost_known);
        if (known(counts->bounds.at_most))
            counts->lost_estimated =
                MIN(counts->lost_estimated, MAX(counts->bounds.at_most - counts->lost_known, 0));
    }
}

void estimate_losses(RecordIndex *index, MergeResult *merge)
{
    const MessageRef *before = NULL;
    RepairDestination *destination = NULL;
    for (MessageRefs refs = {0}; message_refs_next(index, &refs);) {
        const MessageRef *ref = best_ref(&refs);
        if (before && before->producer != ref->producer)
            before = NULL;
        if (!before)
            destination = only_destination(index, refs.items);
        add_sequence_gap(index, merge, destination, before, &refs);
        if (is_only_damaged(&refs) && ref->destination->counts.bounds.at_most != 0) {
            ref->destination->counts.lost_known++;
            add_loss(index, merge,
                     (Loss){ref->destination, ref->producer, ref->sequence, ref->sequence,
                            before ? before->sent_at : UNKNOWN, UNKNOWN, true});
        }
        ref->destination->loser_may_have_had += loser_may_have_had(index, &refs);
        before = ref;
    }
    adjust_by_counters(index);
    measure_damage(index, merge);
}
