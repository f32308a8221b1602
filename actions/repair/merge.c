/* How a repair merges its sources
 *
 * When two brokers write to one journal, each overwrites records of the other. No single source
 * then has all the messages, but there are several: the store as it is now, the copies that
 * `contain` and `repair` made of it, the exports of both brokers' memory at the containment, and a
 * fresh browse of the survivor. A replay cannot combine them, because they conflict and have no
 * common order. So the merge sorts every record by message id (record_index.h), and decides each
 * message separately.
 *
 * A message that any source has intact is kept, unless a source shows that it is gone:
 *
 *   1. An ack of that very send has taken effect. An id can be sent again after its ack, so
 *      is_other_send() checks which send an ack belongs to.
 *   2. The survivor's export had the message, and a complete browse of the same run of that broker
 *      lacks it. It was consumed in between, even if the ack has been overwritten.
 *   3. Its transaction was rolled back, or has no commit and cannot have lost one (transactions.c).
 *   4. Its destination was deleted afterwards, by a broker that knew of the message.
 *   5. The store is intact, and its db.data does not have the message (scans.c).
 *   6. The store is not contested, and the broker's clean-up has deleted the message's file. Such a
 *      message is still in the copy of a repair that was rolled back, long after its ack has gone.
 *
 * A topic's message is kept for each subscription that existed when it was sent and has not
 * acknowledged it. Where the evidence is incomplete, the message is kept and reported as a possible
 * duplicate, since a duplicate does less harm than a loss.
 *
 * For example, the producer p sent to a queue before a split-brain, and q sent to the loser during
 * it:
 *
 *                          survivor's  loser's  fresh
 *   id   store      copy   export      export   browse   result
 *   ---  ---------  -----  ----------  -------  ------   ---------------------------------
 *   p:1  add, ack   add                yes               dropped by rule 1
 *   p:2  add        add    yes         yes               dropped by rule 2
 *   p:3  add        add    yes         yes      yes      kept; intact
 *   q:1             add                                  kept; re-sent from the copy
 *   q:2  damaged                                         lost; the damaged record names it
 *   q:3                                yes               kept; re-sent from memory
 *
 * The loser still had p:1 and p:2, because it never saw the survivor's consumers take them. That
 * does not keep them: one proof that a message is gone outweighs any number of sightings.
 *
 * The kept messages are then put in order (ordering.c) and checked for possible duplicates
 * (duplicates.c), and the losses are bounded and estimated (losses.c). The result depends only on
 * the sources, so a resumed repair computes the same result again. */
#include "actions/repair/merge.h"

#include <sys/param.h>

#include "actions/repair/duplicates.h"
#include "actions/repair/losses.h"
#include "actions/repair/ordering.h"
#include "actions/repair/transactions.h"

/* Subscriptions: which are kept, and where each begins, even if its records were destroyed. */

/* The acks of a subscription that is long gone can outlast its records. So acks prove that a
 * subscription exists only if they follow damage that may have taken its record. */
static bool acks_prove_it_exists(const RepairDurable *durable, JournalPos ended)
{
    return durable->first_ack > ended && !durable->info.data &&
           store_damaged_between(durable->destination->store, ended, durable->first_ack);
}

/* Whether the clean-up had deleted a file after `pos` when the survivor was browsed. The broker may
 * have run again since then, so the copy that was made with the browse sets the limit. */
static bool deleted_before_browse(const RecordIndex *index, const RepairStore *store,
                                  JournalPos pos)
{
    const JournalGap *deleted = store_next_gap(store, pos, 1U << GAP_DELETED_FILES);
    Number last_copied = 0;
    bool has_copy = false;
    FOR_EACH (RepairSource *const, source, index->sources)
        if ((*source)->found_in & IN_LAST_COPY) {
            has_copy = true;
            last_copied = MAX(last_copied, (*source)->store == store ? (*source)->file.id : 0);
        }
    return deleted && (!has_copy || deleted->pos < journal_pos(last_copied, 0));
}

/* The clean-up deletes the record that ends a subscription, even while it keeps the first one. */
static bool was_removed_without_record(const RecordIndex *index, const RepairDurable *durable)
{
    const RepairStore *store = durable->destination->store;
    if (!index->durables_listed || durable->listed_in & IN_BROWSE)
        return false;
    return durable->listed_in & IN_SURVIVOR_EXPORT ||
           (!durable->listed_in && durable->begins &&
            !store_damaged_between(store, 0, durable->begins) &&
            deleted_before_browse(index, store, durable->begins));
}

static void resolve_durable(const RecordIndex *index, RepairDurable *durable)
{
    JournalPos ended = MAX(durable->unsubscribed, durable->destination->removed);
    FOR_EACH (const JournalPos, pos, durable->subscribed)
        if (*pos > ended && (!durable->begins || *pos < durable->begins))
            durable->begins = *pos;

    bool listed_now = durable->listed_in & IN_BROWSE;
    bool lost_its_record =
        listed_now || (durable->listed_in && !ended) || acks_prove_it_exists(durable, ended);
    durable->is_kept = !durable->deleted && !was_removed_without_record(index, durable) &&
                       (durable->begins || lost_its_record);
    durable->recreated = durable->is_kept && !durable->begins;
    durable->ended = ended;
    /* In a split-brain each broker writes a record for the subscription, and writes it again once
     * it knows of no backlog. So the first record that is left may not be the first. */
    durable->may_be_older =
        durable->recreated ||
        (index->contested &&
         (durable->exports_listing > 1 ||
          (durable->first_ack > ended && durable->first_ack < durable->begins)));
    if (durable->begins && durable->retroactive)
        durable->begins = ended + 1;
}

static void resolve_durables(RecordIndex *index)
{
    FOR_EACH (const MessageRef, ref, index->refs) {
        RepairDurable *durable = ref->durable;
        if (durable && (!durable->first_ack || ref_pos(ref) < durable->first_ack))
            durable->first_ack = ref_pos(ref);
    }
    FOR_EACH (RepairDestination *, destination, index->destinations)
        FOR_EACH (RepairDurable *, durable, (*destination)->durables)
            resolve_durable(index, *durable);
}

/* One message */

static bool took_effect(const MessageRef *ref)
{
    return !ref->tx || ref->tx->outcome == TX_COMMITTED;
}

static bool is_prepared(const MessageRef *ref)
{
    return ref->tx && ref->tx->outcome == TX_PREPARED;
}

/* Rule 3. */
static bool can_be_delivered(const MessageRef *ref)
{
    if (ref->kind == REF_ACK || ref->kind == REF_DAMAGED_ADD)
        return false;
    return took_effect(ref) || ref->tx->may_have_committed;
}

/* A record in a transaction takes effect at the commit. */
static JournalPos effective_pos_of(const MessageRef *ref)
{
    const RepairTransaction *tx = ref->tx;
    bool at_commit = tx && tx->outcome == TX_COMMITTED && tx->ended_in == ref->source->store;
    return at_commit ? tx->ended_at : ref_pos(ref);
}

static bool took_effect_after(const MessageRef *later, const MessageRef *earlier)
{
    return effective_pos_of(later) != effective_pos_of(earlier)
               ? effective_pos_of(later) > effective_pos_of(earlier)
               : ref_pos(later) > ref_pos(earlier);
}

/* Whether `ref` belongs to another send than the one that `ack` acknowledged. A message comes back
 * under its old id when it is redelivered through the scheduler, or is moved or sent to the queue
 * again. Each broker writes forwards, so an ack never comes before its own add. With two writers,
 * an ack can come after the add of a later send, and then only the broker's sequence number tells
 * the sends apart. */
static bool is_other_send(const RecordIndex *index, const MessageRef *ref, const MessageRef *ack)
{
    if (!index->contested && ref->kind != REF_IN_MEMORY)
        return took_effect_after(ref, ack);
    return (ref->kind == REF_ADD && took_effect_after(ref, ack)) ||
           (ref->broker_sequence && ack->broker_sequence &&
            ref->broker_sequence != ack->broker_sequence);
}

/* An ack that compaction copied has lost its exact place among the records of its original file. So
 * the copy is ignored while that file still has the ack. */
static bool is_redundant_copy(const MessageRefs *refs, const MessageRef *ack)
{
    for (size_t i = 0; ack->copied && i < refs->count; i++) {
        const MessageRef *other = &refs->items[i];
        if (other->kind == REF_ACK && !other->copied && other->durable == ack->durable &&
            other->tx == ack->tx && other->broker_sequence == ack->broker_sequence &&
            other->source->file.id == ack->source->rewrites)
            return true;
    }
    return false;
}

/* Rule 1, for the subscription `durable`, or for the queue if `durable` is NULL. */
static bool is_acknowledged(const RecordIndex *index, const MessageRefs *refs,
                            const MessageRef *ref, const RepairDurable *durable)
{
    FOR_EACH (const MessageRef, ack, *refs)
        if (ack->kind == REF_ACK && ack->durable == durable && took_effect(ack) &&
            !is_other_send(index, ref, ack) && !is_redundant_copy(refs, ack))
            return true;
    return false;
}

/* Rule 4. A broker that deletes a queue does not know what the other broker has put in it, or still
 * has in memory. The record does not say which broker wrote it. An add whose commit comes after the
 * deletion creates the queue again. */
static bool survives_deletion(const RecordIndex *index, const MessageRefs *refs,
                              const MessageRef *ref)
{
    JournalPos removed = ref->destination->removed;
    return !removed || effective_pos_of(ref) > removed ||
           refs->found_in & (IN_BROWSE | IN_SURVIVOR_EXPORT) ||
           (refs->found_in & IN_EXPORT && !has_complete_browse(index, ref->destination)) ||
           (refs->found_in & IN_CONTAINMENT && is_surely_since_split(index, ref->sent_at));
}

/* Rule 2. */
static bool was_consumed_since(const RecordIndex *index, const MessageRefs *refs,
                               const MessageRef *ref)
{
    bool was_exported = false;
    FOR_EACH (const MessageRef, other, *refs) {
        /* A browse also leaves out a message that an uncommitted transaction has acknowledged. */
        if (other->kind == REF_ACK && !took_effect(other) && other->source->found_in & IN_STORE)
            return false;
        was_exported |=
            other->source->found_in & IN_SURVIVOR_EXPORT && other->sent_at >= ref->sent_at;
    }
    return was_exported && !(refs->found_in & IN_BROWSE) &&
           has_complete_browse(index, ref->destination);
}

/* A broker that rebuilds db.data leaves out a message whose commit or subscription is destroyed. */
static bool damage_may_hide(const MessageRef *ref)
{
    return (ref->tx && (ref->tx->may_have_committed || ref->tx->damaged_before_commit)) ||
           (ref->destination->kind == DESTINATION_TOPIC &&
            store_damaged_between(ref->source->store, 0, ref_pos(ref)));
}

/* Rule 6. The clean-up shows only that db.data did not have the message. */
static bool was_cleaned_up(const MessageRefs *refs, const MessageRef *ref)
{
    bool cleaned_up = false;
    FOR_EACH (const MessageRef, other, *refs) {
        if (other->kind == REF_ACK || other->sent_at != ref->sent_at)
            continue;
        if (other->source->found_in & (IN_STORE | IN_BROWSE))
            return false;
        cleaned_up |= other->source->cleaned_up && !damage_may_hide(other);
    }
    return cleaned_up;
}

static bool is_pending(const RecordIndex *index, const MessageRefs *refs, const MessageRef *ref)
{
    if (!can_be_delivered(ref) || !survives_deletion(index, refs, ref) || was_cleaned_up(refs, ref))
        return false;
    return ref->destination->kind == DESTINATION_TOPIC ||
           (!is_acknowledged(index, refs, ref, NULL) && !was_consumed_since(index, refs, ref));
}

/* Whether `next`, another send of the same id, takes the place of `first`. If neither was
 * acknowledged, a queue keeps the first. But if an ack between the two may have been destroyed, the
 * later send has the current headers. */
static bool replaces(const RecordIndex *index, const MessageRef *next, const MessageRef *first)
{
    if (index->contested || !first->source->store)
        return next->sent_at > first->sent_at;
    return next->destination->kind == DESTINATION_TOPIC ||
           store_damaged_between(first->source->store, ref_pos(first), ref_pos(next));
}

/* Chooses the best ref that is still pending. The result's `ref` is NULL if there is none. The refs
 * are sorted by position, with those from memory first, so the last ref of a send is its newest
 * record on disk. */
static KeptMessage find_pending(const RecordIndex *index, const MessageRefs *refs)
{
    KeptMessage message = {0};
    FOR_EACH (const MessageRef, ref, *refs) {
        if (!is_pending(index, refs, ref))
            continue;
        if (message.ref && ref->sent_at != message.ref->sent_at) {
            if (!replaces(index, ref, message.ref))
                continue;
            message = (KeptMessage){0};
        }
        message.ref = ref;
        message.found_in |= ref->source->found_in;
        message.has_add |= ref->kind == REF_ADD && ref->source->found_in & IN_STORE;
        if (!message.effective_pos)
            message.effective_pos = effective_pos_of(ref);
    }
    return message;
}

static bool is_in_scan(const ScannedIds *scanned_ids, const MessageRef *ref)
{
    Arena *arena = arena_new();
    const char *id = ref_id(arena, ref);
    bool found = FIND(&id, scanned_ids->ids, name_compare);
    arena_free(arena);
    return found;
}

/* Whether the subscription existed when the message arrived. A subscription whose record was
 * destroyed cannot be older than the split-brain, or than the first damage. */
static bool is_for_durable(const RecordIndex *index, const RepairDurable *durable,
                           const KeptMessage *message)
{
    if (!durable->is_kept || message->effective_pos < durable->ended)
        return false;
    if (durable->scanned_ids.known)
        return is_in_scan(&durable->scanned_ids, message->ref);
    if (durable->begins && message->effective_pos > durable->begins)
        return true;
    if (durable->may_be_older &&
        store_damaged_between(durable->destination->store, durable->ended, message->effective_pos))
        return true;
    return durable->recreated &&
           (is_surely_since_split(index, message->ref->sent_at) ||
            (durable->first_ack && message->effective_pos > durable->first_ack));
}

static KeptMessage topic_message(RecordIndex *index, const MessageRefs *refs)
{
    KeptMessage message = find_pending(index, refs);
    if (!message.ref)
        return message;
    FOR_EACH (RepairDurable *, durable, message.ref->destination->durables) {
        if (is_for_durable(index, *durable, &message) &&
            !is_acknowledged(index, refs, message.ref, *durable)) {
            *ARRAY_PUSH(index->arena, message.pending_for) = *durable;
            (*durable)->counts.pending++;
        }
    }
    return message.pending_for.count ? message : (KeptMessage){0};
}

static KeptMessage queue_message(const RecordIndex *index, const MessageRefs *refs)
{
    KeptMessage message = find_pending(index, refs);
    const ScannedIds *scanned_ids = &refs->items->destination->scanned_ids;
    return message.effective_pos && scanned_ids->known && !is_in_scan(scanned_ids, message.ref)
               ? (KeptMessage){0}
               : message;
}

/* Adds what the other refs say about a message that is kept. */
static void annotate_message(const MessageRefs *refs, KeptMessage *message)
{
    FOR_EACH (const MessageRef, ref, *refs) {
        message->in_open_transaction |= ref->tx && ref->tx->may_have_committed;
        message->has_earlier_ack |= ref->kind == REF_ACK && !ref->durable && took_effect(ref);
        if (ref->sent_in && ref->sent_at == message->ref->sent_at)
            message->sent_in = ref->sent_in;
    }
}

/* Whether the ack took effect after the last copy of the store was made. */
static bool is_late_ack(const MessageRefs *refs, const MessageRef *ack)
{
    if (ack->tx)
        return ack->tx->last_outcome_source && ack->tx->last_outcome_source->found_in == IN_STORE &&
               ack->source->found_in & IN_STORE;
    FOR_EACH (const MessageRef, other, *refs)
        if (other->kind == REF_ACK && ref_pos(other) == ref_pos(ack) &&
            other->source->found_in != IN_STORE)
            return false;
    return true;
}

/* Collects the counts that are compared with the brokers' counters and with the fresh browse. */
static void count_acks(const MessageRefs *refs, bool delivered)
{
    MergeCounts *counts = &refs->items->destination->counts;
    const MessageRef *browsed = NULL;
    WallTime sent_at = UNKNOWN;
    bool has_ack = false, browsed_has_ack = false;
    /* The refs from memory come first. */
    FOR_EACH (const MessageRef, ref, *refs) {
        browsed = ref->source->found_in & IN_BROWSE ? ref : browsed;
        sent_at = known(sent_at) ? sent_at : ref->sent_at;
        if (ref->kind != REF_ACK || !took_effect(ref))
            continue;
        has_ack = true;
        browsed_has_ack |= browsed && (!browsed->broker_sequence || !ref->broker_sequence ||
                                       browsed->broker_sequence == ref->broker_sequence);
        *(ref->durable ? &ref->durable->counts.late_acks : &counts->late_acks) +=
            is_late_ack(refs, ref);
    }
    counts->acked_without_add += has_ack && !refs->found_in;
    counts->browsed_left_out += browsed && !delivered;
    counts->browsed_with_ack += browsed_has_ack && !delivered;
    if (has_ack && sent_at > counts->newest_acknowledged)
        counts->newest_acknowledged = sent_at;
}

static void count_delivered(const KeptMessage *message)
{
    MergeCounts *counts = &message->ref->destination->counts;
    if (!message_is_resent(message))
        counts->intact++;
    else if (message->effective_pos)
        counts->from_copy++;
    else
        counts->from_memory++;
    if (message->ref->tx)
        message->ref->tx->delivered++;
}

static void count_left_out(const MessageRefs *refs)
{
    bool accepted = false, prepared = false, written = false;
    FOR_EACH (const MessageRef, ref, *refs) {
        accepted |= can_be_delivered(ref) || ref->kind == REF_ACK;
        prepared |= is_prepared(ref);
        written |= ref->kind == REF_ADD;
    }
    MergeCounts *counts = &refs->items->destination->counts;
    if (accepted)
        counts->acknowledged++;
    else if (prepared)
        counts->prepared++;
    else if (written)
        counts->uncommitted++;
}

/* Keeps the adds and acks of prepared transactions, less the adjacent repeats from each copy. */
static void keep_prepared(RecordIndex *index, const MessageRefs *refs, MergeResult *merge)
{
    JournalPos last = 0;
    FOR_EACH (const MessageRef, ref, *refs) {
        if (!is_prepared(ref) || ref_pos(ref) == last)
            continue;
        last = ref_pos(ref);
        *ARRAY_PUSH(index->arena, merge->prepared) =
            (KeptMessage){.ref = ref, .effective_pos = last};
    }
}

/* All messages */

/* The kept messages are still in the order of the refs, so this walks both arrays backwards. */
static void flag_overtaken(const RecordIndex *index, MergeResult *merge)
{
    size_t at = index->refs.count;
    for (size_t left = merge->messages.count; left > 0; left--) {
        KeptMessage *message = &merge->messages.items[left - 1];
        const MessageRef *ref = message->ref, *later;
        while ((later = &index->refs.items[--at]) != ref)
            if (later->kind == REF_ACK && took_effect(later))
                later->destination->acked_later = later;
        const MessageRef *ack = ref->destination->acked_later;
        message->overtaken = ack && ack->producer == ref->producer && ack->sequence > ref->sequence;
    }
}

static void clear_counts(RecordIndex *index)
{
    FOR_EACH (RepairDestination *const, destination, index->destinations) {
        (*destination)->counts = (MergeCounts){0};
        (*destination)->acked_later = NULL;
        (*destination)->loser_may_have_had = 0;
        FOR_EACH (RepairDurable *const, durable, (*destination)->durables)
            (*durable)->counts = (DurableCounts){0};
    }
    FOR_EACH (RepairTransaction *const, tx, index->transactions)
        (*tx)->delivered = 0;
}

MergeResult merge_sources(RecordIndex *index)
{
    record_index_sort(index);
    clear_counts(index);
    resolve_transactions(index);
    resolve_durables(index);

    MergeResult merge = {0};
    for (MessageRefs refs = {0}; message_refs_next(index, &refs);) {
        bool on_topic = refs.items->destination->kind == DESTINATION_TOPIC;
        KeptMessage message = on_topic ? topic_message(index, &refs) : queue_message(index, &refs);
        count_acks(&refs, message.ref != NULL);
        keep_prepared(index, &refs, &merge);
        if (!message.ref) {
            count_left_out(&refs);
            continue;
        }
        annotate_message(&refs, &message);
        count_delivered(&message);
        merge.bytes += message.ref->size;
        *ARRAY_PUSH(index->arena, merge.messages) = message;
    }
    flag_overtaken(index, &merge);
    order_messages(&merge);
    flag_duplicates(index, &merge);
    bound_losses(index, &merge);
    estimate_losses(index, &merge);
    find_partial_transactions(index, &merge);
    allow_for_scheduled_messages(index, &merge);
    return merge;
}
