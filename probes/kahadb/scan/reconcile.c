#include "probes/kahadb/scan/reconcile.h"

typedef struct {
    JournalPos pos;
    uint64_t sequence;
} IndexedMessage;

typedef struct {
    const Reconciliation *work;
    Number horizon; /* the last damaged file, or the last deleted one above the oldest; or 0 */

    /* For the current destination. */
    DestinationState *destination;
    const IndexedDestination *indexed;
    bool counts_differ;
    ARRAY(IndexedMessage) messages; /* the index's, up to the horizon, if the counts differ */
} Reconciler;

static Number find_horizon(const Reconciliation *work)
{
    LoadedJournals loaded = work->journals->loaded;
    Flaws damage = work->scan->damage;
    Number horizon = damage.count ? damage.items[damage.count - 1].file : 0;
    for (size_t i = 1; i < loaded.count; i++) {
        Number below = loaded.items[i].file.id - 1;
        if (below > loaded.items[i - 1].file.id && below > horizon)
            horizon = below;
    }
    return horizon;
}

static const IndexedSubscription *find_indexed_subscription(const Reconciler *reconciler,
                                                            const SubscriptionState *subscription)
{
    return reconciler->indexed
               ? FIND(&subscription->key, reconciler->indexed->subscriptions, name_compare)
               : NULL;
}

static void add_missing(const Reconciler *reconciler, Number id, Number messages)
{
    MissingFiles *missing = reconciler->work->missing;
    if (!missing->count || missing->items[missing->count - 1].id != id)
        *ARRAY_PUSH(reconciler->work->journals->arena, *missing) =
            (MissingFile){id, .by_index = true};
    missing->items[missing->count - 1].messages += messages;
}

/* A file above all the listed ones may just be new, unless it existed at the checkpoint. */
static bool is_missing(const Reconciler *reconciler, Number id)
{
    const JournalSet *journals = reconciler->work->journals;
    return !journal_set_was_listed(journals, id) &&
           (id <= pos_file(reconciler->work->index->checkpoint) ||
            (journals->listed_ids.count &&
             id < journals->listed_ids.items[journals->listed_ids.count - 1]));
}

static void check_reference(const Reconciler *reconciler, JournalPos pos)
{
    if (pos && is_missing(reconciler, pos_file(pos)))
        add_missing(reconciler, pos_file(pos), 0);
}

/* A range of files is wanted if it may have stale messages, or if one of its files is absent. */
static bool wants_files(void *context, Number first, Number last)
{
    const Reconciler *reconciler = context;
    const JournalSet *journals = reconciler->work->journals;
    const LoadedJournal *from = journal_set_find(journals, first),
                        *to = journal_set_find(journals, last);
    return (reconciler->counts_differ && first <= reconciler->horizon) || !from || !to ||
           to - from != last - first;
}

static void visit_location(void *context, JournalPos pos, uint64_t sequence)
{
    Reconciler *reconciler = context;
    bool missing = is_missing(reconciler, pos_file(pos));
    if (missing)
        add_missing(reconciler, pos_file(pos), 1);
    if (missing || damage_covers(reconciler->work->scan, pos)) {
        reconciler->destination->vs_index.lost++;
        FOR_EACH (SubscriptionState *, subscription, reconciler->destination->subscriptions) {
            const IndexedSubscription *indexed =
                find_indexed_subscription(reconciler, *subscription);
            (*subscription)->vs_index.lost +=
                indexed && indexed_subscription_has(indexed, sequence);
        }
    } else if (reconciler->counts_differ && pos_file(pos) <= reconciler->horizon) {
        *HEAP_PUSH(reconciler->messages) = (IndexedMessage){pos, sequence};
    }
}

/* `subscription` is NULL for a queue. */
static void reconcile_backlog(const Reconciler *reconciler, PendingMessage *message,
                              SubscriptionState *subscription, bool indexed)
{
    PendingSet *set = &reconciler->work->replay->set;
    bool pending = backlog_has(subscription, message);
    if (indexed && !pending && message->outcome_unknown)
        pending_retain(set, message, subscription);
    else if (pending && !indexed && reconciler->work->trust_index)
        pending_release(set, message, subscription);
    else if (pending && !indexed)
        (subscription ? &subscription->vs_index : &reconciler->destination->vs_index)
            ->not_in_index++;
}

static void reconcile_message(const Reconciler *reconciler, PendingMessage *message)
{
    const IndexedMessage *entry = FIND(&message->pos, reconciler->messages, u64_compare);
    if (!reconciler->destination->is_topic)
        reconcile_backlog(reconciler, message, NULL, entry != NULL);
    FOR_EACH (SubscriptionState *, subscription, reconciler->destination->subscriptions) {
        const IndexedSubscription *indexed = find_indexed_subscription(reconciler, *subscription);
        if ((*subscription)->active)
            reconcile_backlog(reconciler, message, *subscription,
                              entry &&
                                  (!indexed || indexed_subscription_has(indexed, entry->sequence)));
    }
}

static void reconcile_messages(const Reconciler *reconciler)
{
    Replay *replay = reconciler->work->replay;
    FOR_EACH (const uint32_t, member, reconciler->destination->members) {
        PendingMessage *message = &replay->set.messages.items[*member];
        bool was_indexed =
            *member < replay->checkpointed && message->pos <= reconciler->work->index->checkpoint;
        if (pos_file(message->pos) <= reconciler->horizon &&
            (message->outcome_unknown || (message->references && was_indexed)))
            reconcile_message(reconciler, message);
    }
}

/* Removes the subscriptions that the index lacks. Returns whether the others' counts agree. */
static bool reconcile_subscriptions(const Reconciler *reconciler)
{
    bool agree = true;
    FOR_EACH (SubscriptionState *, each, reconciler->destination->subscriptions) {
        SubscriptionState *subscription = *each;
        const IndexedSubscription *indexed = find_indexed_subscription(reconciler, subscription);
        subscription->vs_index.indexed = indexed != NULL;
        subscription->vs_index.deleted =
            subscription->active && !indexed &&
            pos_file(subscription->record) <= reconciler->horizon &&
            subscription->record <= reconciler->work->index->checkpoint;
        if (subscription->vs_index.deleted && reconciler->work->trust_index)
            pending_unsubscribe(&reconciler->work->replay->set, subscription);
        agree = agree && (!indexed || indexed->pending == subscription->pending);
    }
    return agree;
}

static bool reconcile_indexed(Reconciler *reconciler, const IndexedDestination *indexed,
                              Error *error)
{
    const Reconciliation *work = reconciler->work;
    DestinationState *destination = reconciler->destination =
        pending_destination(&work->replay->set, indexed->name);
    reconciler->indexed = indexed;
    reconciler->messages.count = 0;
    destination->vs_index.indexed = true;
    destination->exists |= destination->last_record <= work->index->checkpoint;
    FOR_EACH (const IndexedSubscription, in_index, indexed->subscriptions)
        check_reference(reconciler, in_index->record);

    Number count = UNKNOWN;
    bool subscriptions_agree = reconcile_subscriptions(reconciler);
    if (!index_count(work->index, indexed, &count, error))
        return false;
    reconciler->counts_differ =
        reconciler->horizon && (!subscriptions_agree || count != destination->pending);
    if (!index_locations(work->index, indexed,
                         (LocationSearch){wants_files, visit_location, reconciler}, error))
        return false;
    if (reconciler->counts_differ)
        reconcile_messages(reconciler);
    return true;
}

static void reconcile_unindexed(Reconciler *reconciler, DestinationState *destination)
{
    reconciler->destination = destination;
    reconciler->indexed = NULL;
    reconciler->messages.count = 0;
    reconcile_subscriptions(reconciler);
    reconcile_messages(reconciler);
    destination->vs_index.deleted =
        destination->exists && destination->last_record <= reconciler->work->index->checkpoint &&
        destination->pending == destination->vs_index.not_in_index;
    if (destination->vs_index.deleted && reconciler->work->trust_index)
        destination->exists = false;
}

bool reconcile(const Reconciliation *work, Error *error)
{
    Reconciler reconciler = {work, .horizon = find_horizon(work)};
    check_reference(&reconciler, work->index->checkpoint);
    check_reference(&reconciler, work->index->ack_map);
    bool ok = true;
    FOR_EACH (const IndexedDestination, indexed, work->index->destinations)
        ok = ok && reconcile_indexed(&reconciler, indexed, error);
    FOR_EACH (DestinationState *, destination, work->replay->set.destinations)
        if (ok && !(*destination)->vs_index.indexed)
            reconcile_unindexed(&reconciler, *destination);
    free(reconciler.messages.items);
    return ok;
}
