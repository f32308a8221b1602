#include "actions/repair/durables.h"

/* The acks of a subscription that is long gone can outlast its records. So acks prove that a
 * subscription exists only if they follow damage that may have taken its record. */
static bool acks_prove_it_exists(const RepairDurable *durable, JournalPos ended)
{
    return durable->first_ack > ended && !durable->info.data &&
           store_damaged_between(durable->destination->store, ended, durable->first_ack);
}

/* The clean-up deletes the record that ends a subscription, even while it keeps the record that
 * began it. */
static bool was_removed_without_record(const RecordIndex *index, const RepairDurable *durable)
{
    const RepairStore *store = durable->destination->store;
    if (!index->durables_listed || durable->listed_in & IN_BROWSE)
        return false;
    return durable->listed_in & IN_SURVIVOR_EXPORT ||
           (!durable->listed_in && durable->begins &&
            !store_damaged_between(store, 0, durable->begins) &&
            store_next_gap(store, durable->begins, 1U << GAP_DELETED_FILES));
}

static void resolve_durable(const RecordIndex *index, RepairDurable *durable)
{
    const RepairDestination *destination = durable->destination;
    JournalPos ended =
        durable->unsubscribed > destination->removed ? durable->unsubscribed : destination->removed;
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

void resolve_durables(RecordIndex *index)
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
