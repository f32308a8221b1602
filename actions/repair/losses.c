/* What is lost, as far as it has left a trace. A producer's last messages leave no gap.
 * These are names and estimates; loss_bounds.c has what is certain. */
#include <sys/param.h>

#include "actions/repair/merge.h"

static void add_loss(RecordIndex *index, MergeResult *merge, Loss loss)
{
    Loss *last = merge->losses.count ? &merge->losses.items[merge->losses.count - 1] : NULL;
    if (last && last->named && loss.named && last->destination == loss.destination &&
        last->producer == loss.producer && known(last->last) && last->last == loss.first - 1) {
        last->last = loss.last;
        last->to = loss.to;
    } else {
        *ARRAY_PUSH(index->arena, merge->losses) = loss;
    }
}

/* The mention that says most of when and where it was sent. */
static const MessageRef *best_of(const MessageRefs *refs)
{
    const MessageRef *best = refs->items;
    FOR_EACH (const MessageRef, ref, *refs)
        if (ref->kind == REF_ADD || (!known(best->sent_at) && known(ref->sent_at)))
            best = ref;
    return best;
}

static bool is_only_torn(const MessageRefs *refs)
{
    FOR_EACH (const MessageRef, ref, *refs)
        if (ref->kind != REF_DAMAGED_ADD)
            return false;
    return true;
}

/* Most gaps are innocent: clean-up has deleted the file. `before` is NULL for a producer's start.
 */
static bool gap_is_suspect(const RecordIndex *index, const MessageRef *before,
                           const MessageRefs *next)
{
    const MessageRef *after = best_of(next);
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

/* The destination of all that is left of the producer's messages; NULL if they have several. */
static RepairDestination *only_destination(const RecordIndex *index, const MessageRef *first)
{
    const MessageRef *end = index->refs.items + index->refs.count;
    for (const MessageRef *next = first; next < end && next->producer == first->producer; next++)
        if (next->destination != first->destination)
            return NULL;
    return first->destination;
}

static void note_gap(RecordIndex *index, MergeResult *merge, RepairDestination *destination,
                     const MessageRef *before, const MessageRefs *next)
{
    const MessageRef *after = best_of(next);
    Number previous = before && known(before->sequence) ? before->sequence : 0;
    if (!known(after->sequence) || after->sequence - previous <= 1 ||
        !gap_is_suspect(index, before, next) ||
        (destination ? destination->counts.bounds : merge->lost).at_most == 0)
        return;
    Number *lost_estimated =
        destination ? &destination->counts.lost_estimated : &merge->lost_unattributed;
    *lost_estimated = number_add(*lost_estimated, after->sequence - previous - 1);
    add_loss(index, merge,
             (Loss){destination, after->producer, previous + 1, after->sequence - 1,
                    before ? before->sent_at : UNKNOWN, after->sent_at, false});
}

static void weigh_damage(const RecordIndex *index, MergeResult *merge)
{
    FOR_EACH (RepairStore *const, store, index->stores)
        FOR_EACH (const JournalGap, found, (*store)->gaps)
            if (found->kind == GAP_DAMAGE && found->found_in & IN_STORE && !(*store)->is_tx_store)
                merge->damaged_bytes += known(found->bytes) ? found->bytes : (*store)->file_length;
    Number adds = 0, bytes = 0;
    FOR_EACH (const MessageRef, ref, index->refs) {
        adds += ref->kind == REF_ADD;
        bytes += ref->kind == REF_ADD ? ref->size : 0;
    }
    Number average = adds ? bytes / adds : 0;
    merge->damaged_messages = average ? (merge->damaged_bytes + average - 1) / average : UNKNOWN;
}

/* All but what the survivor accepted for itself. */
static bool loser_may_have_had(const RecordIndex *index, const MessageRefs *refs)
{
    return refs->found_in & IN_CONTAINMENT &&
           !(refs->found_in & IN_SURVIVOR_EXPORT &&
             is_surely_since_split(index, best_of(refs)->sent_at));
}

/* The loser's own count also covers messages that have left no trace. */
static void weigh_counters(const RecordIndex *index)
{
    FOR_EACH (RepairDestination *const, each, index->destinations) {
        MergeCounts *counts = &(*each)->counts;
        Number unseen =
            MAX((*each)->loser_depth - (*each)->loser_may_have_had, counts->bounds.at_least);
        counts->lost_estimated = MAX(counts->lost_estimated, unseen - counts->lost);
        if (known(counts->bounds.at_most))
            counts->lost_estimated =
                MIN(counts->lost_estimated, MAX(counts->bounds.at_most - counts->lost, 0));
    }
}

void estimate_losses(RecordIndex *index, MergeResult *merge)
{
    const MessageRef *before = NULL;
    RepairDestination *destination = NULL;
    for (MessageRefs refs = {0}; message_refs_next(index, &refs);) {
        const MessageRef *ref = best_of(&refs);
        if (before && before->producer != ref->producer)
            before = NULL;
        if (!before)
            destination = only_destination(index, refs.items);
        note_gap(index, merge, destination, before, &refs);
        if (is_only_torn(&refs) && ref->destination->counts.bounds.at_most != 0) {
            ref->destination->counts.lost++;
            add_loss(index, merge,
                     (Loss){ref->destination, ref->producer, ref->sequence, ref->sequence,
                            before ? before->sent_at : UNKNOWN, UNKNOWN, true});
        }
        ref->destination->loser_may_have_had += loser_may_have_had(index, &refs);
        before = ref;
    }
    weigh_counters(index);
    weigh_damage(index, merge);
}
