#include "actions/repair/repair_ruling.h"

bool dossier_next(const Docket *docket, Dossier *dossier)
{
    size_t at =
        dossier->items ? (size_t)(dossier->items - docket->mentions.items) + dossier->count : 0;
    if (at == docket->mentions.count)
        return false;
    const Mention *first = &docket->mentions.items[at];
    *dossier = (Dossier){.items = first};
    for (const Mention *next = first; at < docket->mentions.count; next++, at++) {
        if (next->producer != first->producer || next->sequence != first->sequence ||
            next->lane != first->lane)
            break;
        dossier->count++;
        if (next->kind != MENTION_ACK && next->kind != MENTION_TORN)
            dossier->found_in |= next->witness->found_in;
    }
    return true;
}

bool ruling_is_since_split(const Docket *docket, WallTime sent_at)
{
    return docket->contested && known(docket->split_at) && known(sent_at) &&
           sent_at >= docket->split_at - CLOCK_SLACK;
}

bool ruling_is_surely_since_split(const Docket *docket, WallTime sent_at)
{
    return ruling_is_since_split(docket, sent_at) && sent_at >= docket->split_at;
}

bool parcel_is_resent(const Parcel *parcel)
{
    return !(parcel->found_in & IN_STORE);
}

Number lane_delivers(const Lane *lane)
{
    return lane->counts.intact + lane->counts.from_copy + lane->counts.from_memory;
}

bool lane_lives(const Docket *docket, const Lane *lane)
{
    if (lane_delivers(lane))
        return true;
    if (lane->kind == DESTINATION_TOPIC)
        return false; /* its subscriptions bring it back */
    if (lane->listed_in & IN_FRESH || (docket->browsed && !(lane->partial_in & IN_FRESH)))
        return lane->listed_in & IN_FRESH;
    if (lane->maybe_deleted)
        return false;
    return lane->removed ? lane->last_used > lane->removed : lane->last_used || lane->listed_in;
}

/* One message */

static bool took_effect(const Mention *record)
{
    return !record->deal || record->deal->ending == ENDING_COMMITTED;
}

static bool is_prepared(const Mention *record)
{
    return record->deal && record->deal->ending == ENDING_PREPARED;
}

static bool can_be_delivered(const Mention *mention)
{
    if (mention->kind == MENTION_ACK || mention->kind == MENTION_TORN)
        return false;
    return took_effect(mention) || mention->deal->may_have_committed;
}

static JournalPos rank_of(const Mention *mention)
{
    const Deal *deal = mention->deal;
    bool at_commit =
        deal && deal->ending == ENDING_COMMITTED && deal->ended_in == mention->witness->volume;
    return at_commit ? deal->ended_at : mention_pos(mention);
}

static bool took_effect_after(const Mention *later, const Mention *earlier)
{
    return rank_of(later) != rank_of(earlier) ? rank_of(later) > rank_of(earlier)
                                              : mention_pos(later) > mention_pos(earlier);
}

/* Whether `mention` is of another send than the one that `ack` acknowledged. A message comes back
 * under its old id when it is redelivered through the scheduler, or moved or sent to the queue
 * again. Each broker writes forwards, so an ack never comes before its own add. With two writers it
 * can come after the add of a later send, and then only the broker's number tells them apart. */
static bool outlives_ack(const Docket *docket, const Mention *mention, const Mention *ack)
{
    if (!docket->contested && mention->kind != MENTION_HELD)
        return took_effect_after(mention, ack);
    return (mention->kind == MENTION_ADD && took_effect_after(mention, ack)) ||
           (mention->broker_sequence && ack->broker_sequence &&
            mention->broker_sequence != ack->broker_sequence);
}

/* A compaction's copy has lost its place among the records of its first file, and so is of no use
 * while that file still has the ack. */
static bool repeats_another(const Dossier *dossier, const Mention *ack)
{
    for (size_t i = 0; ack->copied && i < dossier->count; i++) {
        const Mention *other = &dossier->items[i];
        if (other->kind == MENTION_ACK && !other->copied && other->durable == ack->durable &&
            other->deal == ack->deal && other->broker_sequence == ack->broker_sequence &&
            other->witness->file.id == ack->witness->rewrites)
            return true;
    }
    return false;
}

/* By `durable`, or on a queue if that is NULL. */
static bool is_acknowledged(const Docket *docket, const Dossier *dossier, const Mention *mention,
                            const Durable *durable)
{
    FOR_EACH (const Mention, ack, *dossier)
        if (ack->kind == MENTION_ACK && ack->durable == durable && took_effect(ack) &&
            !outlives_ack(docket, mention, ack) && !repeats_another(dossier, ack))
            return true;
    return false;
}

static bool is_browsed_whole(const Docket *docket, const Lane *lane)
{
    return docket->browsed && !(lane->partial_in & IN_FRESH);
}

/* A broker that deletes a queue does not know what the other has put in it, or still holds. The
 * record does not say which of them wrote it. */
static bool outlives_removal(const Docket *docket, const Dossier *dossier, const Mention *mention)
{
    JournalPos removed = mention->lane->removed;
    return !removed || mention_pos(mention) > removed ||
           dossier->found_in & (IN_FRESH | IN_SURVIVOR) ||
           (dossier->found_in & IN_EXPORT && !is_browsed_whole(docket, mention->lane)) ||
           (dossier->found_in & IN_CONTAINMENT &&
            ruling_is_surely_since_split(docket, mention->sent_at));
}

/* Whether the survivor had it at the containment, and no longer does. */
static bool was_consumed_since(const Docket *docket, const Dossier *dossier, const Mention *mention)
{
    bool was_held = false;
    FOR_EACH (const Mention, other, *dossier) {
        /* A browse also leaves out what a transaction has acknowledged and not yet committed. */
        if (other->kind == MENTION_ACK && !took_effect(other) &&
            other->witness->found_in & IN_STORE)
            return false;
        was_held |= other->witness->found_in & IN_SURVIVOR && other->sent_at >= mention->sent_at;
    }
    return was_held && !(dossier->found_in & IN_FRESH) && is_browsed_whole(docket, mention->lane);
}

static bool is_pending(const Docket *docket, const Dossier *dossier, const Mention *mention)
{
    if (!can_be_delivered(mention) || !outlives_removal(docket, dossier, mention))
        return false;
    return mention->lane->kind == DESTINATION_TOPIC ||
           (!is_acknowledged(docket, dossier, mention, NULL) &&
            !was_consumed_since(docket, dossier, mention));
}

/* Of two sends of one id, neither of them acknowledged, a queue keeps the first. But if an ack
 * between them may have been destroyed, the later one has the present headers. */
static bool replaces(const Docket *docket, const Mention *next, const Mention *first)
{
    if (docket->contested || !first->witness->volume)
        return next->sent_at > first->sent_at;
    return next->lane->kind == DESTINATION_TOPIC ||
           volume_damaged_between(first->witness->volume, mention_pos(first), mention_pos(next));
}

/* Its `copy` is NULL if nothing is left of the message. Mentions come in the order of their places,
 * memory first, so of one send the last is the newest on disk. */
static Parcel what_is_pending(const Docket *docket, const Dossier *dossier)
{
    Parcel parcel = {0};
    FOR_EACH (const Mention, mention, *dossier) {
        if (!is_pending(docket, dossier, mention))
            continue;
        if (parcel.copy && mention->sent_at != parcel.copy->sent_at) {
            if (!replaces(docket, mention, parcel.copy))
                continue;
            parcel = (Parcel){0};
        }
        parcel.copy = mention;
        parcel.found_in |= mention->witness->found_in;
        parcel.has_add |= mention->kind == MENTION_ADD && mention->witness->found_in & IN_STORE;
        if (!parcel.rank)
            parcel.rank = rank_of(mention);
    }
    return parcel;
}

static bool is_indexed(const IndexedIds *indexed, const Mention *mention)
{
    Arena *arena = arena_new();
    const char *id = mention_id(arena, mention);
    bool found = FIND(&id, indexed->ids, name_compare);
    arena_free(arena);
    return found;
}

/* One whose record was destroyed cannot be older than the split, or than the first damage. */
static bool is_for(const Docket *docket, const Durable *durable, const Parcel *parcel)
{
    if (!durable->lives || parcel->rank < durable->ended)
        return false;
    if (durable->indexed.known)
        return is_indexed(&durable->indexed, parcel->copy);
    if (durable->begins && parcel->rank > durable->begins)
        return true;
    if (durable->may_be_older &&
        volume_damaged_between(durable->lane->volume, durable->ended, parcel->rank))
        return true;
    return durable->recreated && (ruling_is_surely_since_split(docket, parcel->copy->sent_at) ||
                                  (durable->first_ack && parcel->rank > durable->first_ack));
}

static Parcel topic_parcel(Docket *docket, const Dossier *dossier)
{
    Parcel parcel = what_is_pending(docket, dossier);
    if (!parcel.copy)
        return parcel;
    FOR_EACH (Durable *, durable, parcel.copy->lane->durables) {
        if (is_for(docket, *durable, &parcel) &&
            !is_acknowledged(docket, dossier, parcel.copy, *durable)) {
            *ARRAY_PUSH(docket->arena, parcel.owed_to) = *durable;
            (*durable)->counts.pending++;
        }
    }
    return parcel.owed_to.count ? parcel : (Parcel){0};
}

static Parcel queue_parcel(const Docket *docket, const Dossier *dossier)
{
    Parcel parcel = what_is_pending(docket, dossier);
    const IndexedIds *indexed = &dossier->items->lane->indexed;
    return parcel.rank && indexed->known && !is_indexed(indexed, parcel.copy) ? (Parcel){0}
                                                                              : parcel;
}

/* Notes what else the sources say of a message that is delivered. */
static void describe_parcel(const Dossier *dossier, Parcel *parcel)
{
    FOR_EACH (const Mention, mention, *dossier) {
        parcel->in_open_transaction |= mention->deal && mention->deal->may_have_committed;
        parcel->has_earlier_ack |=
            mention->kind == MENTION_ACK && !mention->durable && took_effect(mention);
        if (mention->sent_in && mention->sent_at == parcel->copy->sent_at)
            parcel->sent_in = mention->sent_in;
    }
}

/* Whether it took effect after the last copy of the store was kept. */
static bool is_late(const Dossier *dossier, const Mention *ack)
{
    if (ack->deal)
        return ack->deal->last_ended_by && ack->deal->last_ended_by->found_in == IN_STORE &&
               ack->witness->found_in & IN_STORE;
    FOR_EACH (const Mention, other, *dossier)
        if (other->kind == MENTION_ACK && mention_pos(other) == mention_pos(ack) &&
            other->witness->found_in != IN_STORE)
            return false;
    return true;
}

/* Counts what the brokers' counters and the fresh browse are compared with. */
static void count_acks(const Dossier *dossier, bool delivered)
{
    Lane *lane = dossier->items->lane;
    const Mention *browsed = NULL;
    WallTime sent_at = UNKNOWN;
    bool has_ack = false, browsed_has_ack = false;
    /* Those from memory come first. */
    FOR_EACH (const Mention, mention, *dossier) {
        browsed = mention->witness->found_in & IN_FRESH ? mention : browsed;
        sent_at = known(sent_at) ? sent_at : mention->sent_at;
        if (mention->kind != MENTION_ACK || !took_effect(mention))
            continue;
        has_ack = true;
        browsed_has_ack |= browsed && (!browsed->broker_sequence || !mention->broker_sequence ||
                                       browsed->broker_sequence == mention->broker_sequence);
        *(mention->durable ? &mention->durable->counts.late_acks : &lane->counts.late_acks) +=
            is_late(dossier, mention);
    }
    lane->counts.acknowledged_unseen += has_ack && !dossier->found_in;
    lane->counts.browsed_left_out += browsed && !delivered;
    lane->counts.browsed_with_ack += browsed_has_ack && !delivered;
    if (has_ack && sent_at > lane->counts.newest_acknowledged)
        lane->counts.newest_acknowledged = sent_at;
}

static void count_delivered(const Parcel *parcel)
{
    LaneCounts *counts = &parcel->copy->lane->counts;
    if (!parcel_is_resent(parcel))
        counts->intact++;
    else if (parcel->rank)
        counts->from_copy++;
    else
        counts->from_memory++;
    if (parcel->copy->deal)
        parcel->copy->deal->delivered++;
}

static void count_left_out(const Dossier *dossier)
{
    bool accepted = false, prepared = false, written = false;
    FOR_EACH (const Mention, mention, *dossier) {
        accepted |= can_be_delivered(mention) || mention->kind == MENTION_ACK;
        prepared |= is_prepared(mention);
        written |= mention->kind == MENTION_ADD;
    }
    LaneCounts *counts = &dossier->items->lane->counts;
    if (accepted)
        counts->acknowledged++;
    else if (prepared)
        counts->prepared++;
    else if (written)
        counts->uncommitted++;
}

/* Copies of the store repeat each record, next to each other. */
static void keep_prepared(Docket *docket, const Dossier *dossier, Ruling *ruling)
{
    JournalPos last = 0;
    FOR_EACH (const Mention, mention, *dossier) {
        if (!is_prepared(mention) || mention_pos(mention) == last)
            continue;
        last = mention_pos(mention);
        *ARRAY_PUSH(docket->arena, ruling->prepared) = (Parcel){.copy = mention, .rank = last};
    }
}

/* All of them */

/* The parcels are still in the order of the mentions, so this walks both backwards. */
static void mark_overtaken(const Docket *docket, Ruling *ruling)
{
    size_t at = docket->mentions.count;
    for (size_t left = ruling->parcels.count; left > 0; left--) {
        Parcel *parcel = &ruling->parcels.items[left - 1];
        const Mention *copy = parcel->copy, *later;
        while ((later = &docket->mentions.items[--at]) != copy)
            if (later->kind == MENTION_ACK && took_effect(later))
                later->lane->acked_later = later;
        const Mention *ack = copy->lane->acked_later;
        parcel->overtaken =
            ack && ack->producer == copy->producer && ack->sequence > copy->sequence;
    }
}

static void clear_counts(Docket *docket)
{
    FOR_EACH (Lane *const, lane, docket->lanes) {
        (*lane)->counts = (LaneCounts){0};
        (*lane)->acked_later = NULL;
        (*lane)->loser_may_have_had = 0;
        FOR_EACH (Durable *const, durable, (*lane)->durables)
            (*durable)->counts = (DurableCounts){0};
    }
    FOR_EACH (Deal *const, deal, docket->deals)
        (*deal)->delivered = 0;
}

Ruling ruling_make(Docket *docket)
{
    docket_close(docket);
    clear_counts(docket);
    ruling_settle_deals(docket);
    ruling_settle_durables(docket);

    Ruling ruling = {0};
    for (Dossier dossier = {0}; dossier_next(docket, &dossier);) {
        bool on_topic = dossier.items->lane->kind == DESTINATION_TOPIC;
        Parcel parcel = on_topic ? topic_parcel(docket, &dossier) : queue_parcel(docket, &dossier);
        count_acks(&dossier, parcel.copy != NULL);
        keep_prepared(docket, &dossier, &ruling);
        if (!parcel.copy) {
            count_left_out(&dossier);
            continue;
        }
        describe_parcel(&dossier, &parcel);
        count_delivered(&parcel);
        ruling.bytes += parcel.copy->size;
        *ARRAY_PUSH(docket->arena, ruling.parcels) = parcel;
    }
    mark_overtaken(docket, &ruling);
    ruling_order(&ruling);
    ruling_flag_duplicates(docket, &ruling);
    ruling_bound_losses(docket, &ruling);
    ruling_count_losses(docket, &ruling);
    ruling_find_partial_transactions(docket, &ruling);
    ruling_allow_for_scheduled_messages(docket, &ruling);
    return ruling;
}
