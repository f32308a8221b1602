/* How each transaction ended, and which subscriptions live, when the records that say so may have
 * been overwritten. */
#include "actions/repair/merge.h"

/* Transactions */

/* A broker shows and dispatches a message only once it is committed. That proves a commit, unless
 * the message may have come by another add. */
static void prove_commit(const MessageRefs *refs)
{
    RepairTransaction *tx = NULL;
    bool was_out = false;
    FOR_EACH (const MessageRef, ref, *refs) {
        was_out |= ref->kind == REF_IN_MEMORY || ref->kind == REF_ACK;
        if (ref->kind != REF_ADD)
            continue;
        if (!ref->tx || (tx && tx != ref->tx))
            return;
        tx = ref->tx;
    }
    if (tx && was_out && tx->outcome != TX_ROLLED_BACK)
        transaction_set_outcome(tx, TX_COMMITTED, NULL, 0);
}

/* Clean-up keeps a commit for as long as its messages, but not a rollback. So in a journal with
 * one writer, only damage can hide a commit. Two writers can also overwrite or delete it without
 * a trace, anywhere but in the undamaged end of the last file. */
static bool commit_may_be_lost(const RecordIndex *index, const MessageRef *record)
{
    const RepairStore *store = record->source->store;
    unsigned kinds = 1U << GAP_DAMAGE | 1U << GAP_DELETED_FILES;
    const JournalGap *next = store_next_gap(
        store, ref_pos(record), index->contested ? kinds : kinds | 1U << GAP_BROKER_START);
    if (next && next->kind == GAP_DAMAGE)
        return true;
    return may_be_since_split(index, record->sent_at) &&
           record->source->file.id != store->files.items[store->files.count - 1];
}

/* It was written before both brokers gave all of its queue, and neither had it. */
static bool was_withheld(const RecordIndex *index, const MessageRef *record)
{
    return index->exported && record->source->found_in & IN_FIRST_COPY && record->kind == REF_ADD &&
           record->destination->kind == DESTINATION_QUEUE &&
           !(record->destination->partial_in & IN_EXPORT);
}

static void weigh_record(const RecordIndex *index, const MessageRef *record)
{
    RepairTransaction *tx = record->tx;
    const RepairStore *store = record->source->store;
    if (tx->outcome == TX_COMMITTED) {
        tx->damaged_before_commit |=
            tx->ended_in == store && store_damaged_between(store, ref_pos(record), tx->ended_at);
    } else if (tx->outcome == TX_OUTCOME_UNKNOWN) {
        tx->may_have_committed |= commit_may_be_lost(index, record);
        tx->disproved |= was_withheld(index, record);
    }
}

void resolve_transactions(RecordIndex *index)
{
    for (MessageRefs refs = {0}; message_refs_next(index, &refs);)
        prove_commit(&refs);
    /* mKahaDB prepares in each store by itself, and then decides in txStore. */
    FOR_EACH (RepairTransaction *, tx, index->transactions)
        if ((*tx)->outcome == TX_PREPARED && !(*tx)->prepare.data)
            (*tx)->outcome = TX_OUTCOME_UNKNOWN;
    FOR_EACH (const MessageRef, ref, index->refs)
        if (ref->tx)
            weigh_record(index, ref);
    FOR_EACH (RepairTransaction *, tx, index->transactions)
        (*tx)->may_have_committed &= !(*tx)->disproved;
}

/* Subscriptions */

/* Acks outlast the records of a subscription that is long gone, so they count only after damage. */
static bool acks_show_it(const RepairDurable *durable, JournalPos ended)
{
    return durable->first_ack > ended && !durable->info.data &&
           store_damaged_between(durable->destination->store, ended, durable->first_ack);
}

/* Clean-up deletes the record that ends a subscription, even while it keeps the one that began it.
 */
static bool was_removed_unseen(const RecordIndex *index, const RepairDurable *durable)
{
    const RepairStore *store = durable->destination->store;
    if (!index->durables_listed || durable->listed_in & IN_BROWSE)
        return false;
    return durable->listed_in & IN_SURVIVOR_EXPORT ||
           (!durable->listed_in && durable->begins &&
            !store_damaged_between(store, 0, durable->begins) &&
            store_next_gap(store, durable->begins, 1U << GAP_DELETED_FILES));
}

static void settle_durable(const RecordIndex *index, RepairDurable *durable)
{
    const RepairDestination *destination = durable->destination;
    JournalPos ended =
        durable->unsubscribed > destination->removed ? durable->unsubscribed : destination->removed;
    FOR_EACH (const JournalPos, pos, durable->subscribed)
        if (*pos > ended && (!durable->begins || *pos < durable->begins))
            durable->begins = *pos;

    bool listed_now = durable->listed_in & IN_BROWSE;

    bool lost_its_record =
        listed_now || (durable->listed_in && !ended) || acks_show_it(durable, ended);
    durable->is_kept = !durable->deleted && !was_removed_unseen(index, durable) &&
                       (durable->begins || lost_its_record);
    durable->recreated = durable->is_kept && !durable->begins;
    durable->ended = ended;
    /* Each broker writes a record for it, and rewrites that once it knows of no backlog. */
    durable->may_be_older =
        durable->recreated ||
        (index->contested &&
         (durable->exports_listing > 1 ||
          (durable->first_ack > ended && durable->first_ack < durable->begins)));
    if (durable->begins && durable->retroactive)
        durable->begins = ended + 1;
}

void resolve_durables(RecordIndex *index)
{
    FOR_EACH (const MessageRef, ref, index->refs) {
        RepairDurable *durable = ref->durable;
        if (durable && (!durable->first_ack || ref_pos(ref) < durable->first_ack))
            durable->first_ack = ref_pos(ref);
    }
    FOR_EACH (RepairDestination *, destination, index->destinations)
        FOR_EACH (RepairDurable *, durable, (*destination)->durables)
            settle_durable(index, *durable);
}
