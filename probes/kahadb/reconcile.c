#include "probes/kahadb/reconcile.h"

typedef struct {
    Spot spot;
    uint64_t sequence;
} IndexedMessage;

typedef struct {
    const Reconciliation *work;
    Number horizon; /* the last file that is deleted or damaged, within the store; or 0 */

    /* Of one destination. */
    Home *home;
    const IndexedDestination *indexed;
    bool in_doubt;
    ARRAY(IndexedMessage) messages; /* up to the horizon, if it is in doubt */
} Checker;

static Number find_horizon(const Reconciliation *work)
{
    Volumes volumes = work->shelf->volumes;
    Flaws damage = work->scan->damage;
    Number horizon = damage.count ? damage.items[damage.count - 1].file : 0;
    for (size_t i = 1; i < volumes.count; i++) {
        Number below = volumes.items[i].file.id - 1;
        if (below > volumes.items[i - 1].file.id && below > horizon)
            horizon = below;
    }
    return horizon;
}

static const IndexedSubscription *indexed_seat(const Checker *checker, const Seat *seat)
{
    return checker->indexed ? FIND(&seat->key, checker->indexed->subscriptions, name_compare)
                            : NULL;
}

static void note_missing(const Checker *checker, Number id, Number messages)
{
    MissingFiles *missing = checker->work->missing;
    if (!missing->count || missing->items[missing->count - 1].id != id)
        *ARRAY_PUSH(checker->work->shelf->arena, *missing) = (MissingFile){id, .by_index = true};
    missing->items[missing->count - 1].messages += messages;
}

/* A file above all those listed is either new, or was there at the checkpoint. */
static bool is_missing(const Checker *checker, Number id)
{
    const Shelf *shelf = checker->work->shelf;
    return !shelf_saw(shelf, id) &&
           (id <= spot_file(checker->work->index->checkpoint) ||
            (shelf->seen.count && id < shelf->seen.items[shelf->seen.count - 1]));
}

static void note_reference(const Checker *checker, Spot spot)
{
    if (spot && is_missing(checker, spot_file(spot)))
        note_missing(checker, spot_file(spot), 0);
}

static bool wants(void *context, Number first, Number last)
{
    const Checker *checker = context;
    const Shelf *shelf = checker->work->shelf;
    const Volume *from = shelf_volume(shelf, first), *to = shelf_volume(shelf, last);
    return (checker->in_doubt && first <= checker->horizon) || !from || !to ||
           to - from != last - first;
}

static void found(void *context, Spot spot, uint64_t sequence)
{
    Checker *checker = context;
    bool missing = is_missing(checker, spot_file(spot));
    if (missing)
        note_missing(checker, spot_file(spot), 1);
    if (missing || soundness_is_damaged(checker->work->scan, spot)) {
        checker->home->against_index.lost++;
        FOR_EACH (Seat *, seat, checker->home->seats) {
            const IndexedSubscription *indexed = indexed_seat(checker, *seat);
            (*seat)->against_index.lost += indexed && indexed_subscription_has(indexed, sequence);
        }
    } else if (checker->in_doubt && spot_file(spot) <= checker->horizon) {
        *HEAP_PUSH(checker->messages) = (IndexedMessage){spot, sequence};
    }
}

/* `seat` is NULL for a queue. */
static void settle(const Checker *checker, Posting *posting, Seat *seat, bool indexed)
{
    Books *books = &checker->work->replay->books;
    bool pending = seat ? seat_awaits(seat, posting) : posting->takers != 0;
    if (indexed && !pending && posting->unsure)
        books_give(books, posting, seat);
    else if (pending && !indexed && checker->work->believed)
        books_take(books, posting, seat);
    else if (pending && !indexed)
        (seat ? &seat->against_index : &checker->home->against_index)->doubtful++;
}

static void settle_posting(const Checker *checker, Posting *posting)
{
    const IndexedMessage *message = FIND(&posting->spot, checker->messages, spot_compare);
    if (!checker->home->is_topic)
        settle(checker, posting, NULL, message != NULL);
    FOR_EACH (Seat *, seat, checker->home->seats) {
        const IndexedSubscription *indexed = indexed_seat(checker, *seat);
        if ((*seat)->active)
            settle(checker, posting, *seat,
                   message && (!indexed || indexed_subscription_has(indexed, message->sequence)));
    }
}

static void settle_postings(const Checker *checker)
{
    Replay *replay = checker->work->replay;
    FOR_EACH (const uint32_t, member, checker->home->members) {
        Posting *posting = &replay->books.postings.items[*member];
        bool was_indexed =
            *member < replay->checkpointed && posting->spot <= checker->work->index->checkpoint;
        if (spot_file(posting->spot) <= checker->horizon &&
            (posting->unsure || (posting->takers && was_indexed)))
            settle_posting(checker, posting);
    }
}

/* Gives whether the counts of those that remain agree with the index. */
static bool settle_seats(const Checker *checker)
{
    bool agree = true;
    FOR_EACH (Seat *, each, checker->home->seats) {
        Seat *seat = *each;
        const IndexedSubscription *indexed = indexed_seat(checker, seat);
        seat->against_index.indexed = indexed != NULL;
        seat->against_index.ghost = seat->active && !indexed &&
                                    spot_file(seat->record) <= checker->horizon &&
                                    seat->record <= checker->work->index->checkpoint;
        if (seat->against_index.ghost && checker->work->believed)
            books_unsubscribe(&checker->work->replay->books, seat);
        agree = agree && (!indexed || indexed->pending == seat->pending);
    }
    return agree;
}

static bool check_indexed(Checker *checker, const IndexedDestination *indexed, Error *error)
{
    const Reconciliation *work = checker->work;
    Home *home = checker->home = books_home(&work->replay->books, indexed->name);
    checker->indexed = indexed;
    checker->messages.count = 0;
    home->against_index.indexed = true;
    home->exists |= home->touched <= work->index->checkpoint;
    FOR_EACH (const IndexedSubscription, subscription, indexed->subscriptions)
        note_reference(checker, subscription->record);

    Number count = UNKNOWN;
    bool seats_agree = settle_seats(checker);
    if (!index_count(work->index, indexed, &count, error))
        return false;
    checker->in_doubt = checker->horizon && (!seats_agree || count != home->pending);
    if (!index_locations(work->index, indexed, (LocationSearch){wants, found, checker}, error))
        return false;
    if (checker->in_doubt)
        settle_postings(checker);
    return true;
}

static void check_unindexed(Checker *checker, Home *home)
{
    checker->home = home;
    checker->indexed = NULL;
    checker->messages.count = 0;
    settle_seats(checker);
    settle_postings(checker);
    home->against_index.ghost = home->exists && home->touched <= checker->work->index->checkpoint &&
                                home->pending == home->against_index.doubtful;
    if (home->against_index.ghost && checker->work->believed)
        home->exists = false;
}

bool reconcile(const Reconciliation *work, Error *error)
{
    Checker checker = {work, .horizon = find_horizon(work)};
    note_reference(&checker, work->index->checkpoint);
    note_reference(&checker, work->index->ack_map);
    bool sound = true;
    FOR_EACH (const IndexedDestination, indexed, work->index->destinations)
        sound = sound && check_indexed(&checker, indexed, error);
    FOR_EACH (Home *, home, work->replay->books.homes)
        if (sound && !(*home)->against_index.indexed)
            check_unindexed(&checker, *home);
    free(checker.messages.items);
    return sound;
}
