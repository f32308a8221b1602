/* The rules are those of MessageDatabase.process() and updateIndex(). */
#include "probes/kahadb/replay.h"

#include <string.h>

#include "probes/base/str.h"

/* Some deeds of one volume, and when they happened. */
typedef struct {
    Spot order; /* the id of the file that had them first, then of this one */
    const Volume *volume;
    size_t from, to;
    bool copied;
} Passage;

typedef ARRAY(Passage) Passages;

typedef struct {
    Replay *replay;
    ReplayMode mode;
    NameTree open; /* of Unfinished */
    Spot checkpoint;
    Spot ack_map; /* which has all the links up to itself */

    /* Of the passage being played. */
    const char **names;
    void **named; /* the Home or Seat of each name, once it has been looked up */
    bool copied;
    bool linking; /* the deed being played is later than the ack map */
} Player;

static void add_link(Player *player, Spot from, Spot to)
{
    Replay *replay = player->replay;
    AckLink link = {(uint32_t)spot_file(from), (uint32_t)spot_file(to)};
    size_t count = replay->links.count;
    if (player->linking &&
        !(count && memcmp(&replay->links.items[count - 1], &link, sizeof link) == 0))
        *HEAP_PUSH(replay->links) = link;
}

static void apply(Player *player, const Operation *operation)
{
    Books *books = &player->replay->books;
    const Deed *deed = &operation->deed;
    Posting *posting =
        deed->command == KAHA_ADD ? NULL : books_find(books, operation->home, deed->id);
    operation->home->exists = true;
    if (deed->command != KAHA_REMOVE && !posting) {
        books_add(books, operation->home, deed, operation->spot);
    } else if (deed->command == KAHA_UPDATE) {
        posting->spot = operation->spot;
        posting->size = deed->size;
    } else if (posting) {
        add_link(player, operation->spot, posting->spot);
        books_take(books, posting, operation->seat);
    }
}

/* Transactions */

static Unfinished *begin(Player *player, const char *name, Spot spot)
{
    size_t size = strlen(name) + 1;
    Unfinished *transaction = xcalloc(1, sizeof *transaction + size);
    *transaction = (Unfinished){memcpy(transaction + 1, name, size), .copied = player->copied,
                                .first = spot, .last = spot};
    name_tree_add(&player->open, transaction);
    return transaction;
}

static void release(Unfinished *transaction)
{
    free(transaction->operations.items);
    free(transaction);
}

static void commit(Player *player, const Unfinished *transaction)
{
    FOR_EACH (const Operation, operation, transaction->operations)
        apply(player, operation);
}

static void conclude(Player *player, const Deed *deed, Spot spot)
{
    const char *name = player->names[deed->transaction];
    Unfinished *transaction = name_tree_find(&player->open, name);
    if (!transaction && deed->command == KAHA_PREPARE && player->mode == REPLAY_TX_STORE)
        transaction = begin(player, name, spot);
    if (!transaction)
        return;
    if (deed->command != KAHA_ROLLBACK || deed->marks & DEED_XA)
        FOR_EACH (const Operation, operation, transaction->operations)
            add_link(player, spot, operation->spot);
    if (deed->command == KAHA_PREPARE) {
        transaction->prepared = true;
        return;
    }
    if (deed->command == KAHA_COMMIT)
        commit(player, transaction);
    name_tree_remove(&player->open, transaction);
    release(transaction);
}

static void enlist(Player *player, const Operation *operation)
{
    const char *name = player->names[operation->deed.transaction];
    Unfinished *transaction = name_tree_find(&player->open, name);
    if (!transaction)
        transaction = begin(player, name, operation->spot);
    *HEAP_PUSH(transaction->operations) = *operation;
    transaction->last = operation->spot;
    operation->home->exists |= operation->deed.command == KAHA_ADD;
}

/* It has ended, and the record of how is gone. The index may yet show that it was committed. */
static void abandon(Replay *replay, Unfinished *transaction)
{
    FOR_EACH (const Operation, operation, transaction->operations)
        if (operation->deed.command == KAHA_ADD)
            books_add_unsure(&replay->books, operation->home, &operation->deed, operation->spot);
    release(transaction);
}

static int compare_transactions(const void *a, const void *b)
{
    return ORDER((*(Unfinished *const *)a)->first, (*(Unfinished *const *)b)->first);
}

static void gather_open(Player *player)
{
    Replay *replay = player->replay;
    for (Unfinished *transaction; (transaction = name_tree_any(&player->open));) {
        name_tree_remove(&player->open, transaction);
        *HEAP_PUSH(replay->unfinished) = transaction;
    }
    SORT(replay->unfinished, compare_transactions);
}

/* A broker that starts keeps only the prepared ones. */
static void restart(Player *player)
{
    Replay *replay = player->replay;
    gather_open(player);
    FOR_EACH (Unfinished *, transaction, replay->unfinished)
        if ((*transaction)->prepared)
            name_tree_add(&player->open, *transaction);
        else
            abandon(replay, *transaction);
    replay->unfinished.count = 0;
}

static bool had_ended(const Unfinished *transaction, const KahaIndex *index)
{
    return transaction->copied ||
           (index && transaction->first <= index->checkpoint &&
            (!index->first_open_transaction || transaction->first < index->first_open_transaction));
}

static void finish(Player *player, const KahaIndex *index)
{
    Replay *replay = player->replay;
    gather_open(player);
    size_t kept = 0;
    FOR_EACH (Unfinished *, transaction, replay->unfinished)
        if (had_ended(*transaction, index))
            abandon(replay, *transaction);
        else
            replay->unfinished.items[kept++] = *transaction;
    replay->unfinished.count = kept;
}

/* Records */

static Operation operation_of(Player *player, const Deed *deed, Spot spot)
{
    Books *books = &player->replay->books;
    void **home = &player->named[deed->destination], **seat = &player->named[deed->subscription];
    if (!*home)
        *home = books_home(books, player->names[deed->destination]);
    if (deed->subscription && !*seat)
        *seat = books_seat(books, *home,
                           player->names[deed->subscription] +
                               strlen(player->names[deed->destination]) + 1);
    return (Operation){*deed, spot, *home, *seat};
}

/* The clean-up copies a subscription's record forward. Only a rebuild takes that for a new one. */
static void subscribe(Player *player, const Operation *operation)
{
    Books *books = &player->replay->books;
    Seat *seat = operation->seat;
    uint8_t marks = operation->deed.marks;
    operation->home->exists = true;
    seat->old_layout = marks & DEED_OLD_LAYOUT;
    if (marks & DEED_SUBSCRIBES)
        books_subscribe(books, seat, operation->spot,
                        marks & DEED_RETROACTIVE &&
                            (!seat->active || player->mode == REPLAY_REBUILD));
    else
        books_unsubscribe(books, seat);
}

static void play_operation(Player *player, const Operation *operation)
{
    const Deed *deed = &operation->deed;
    if (!player->copied)
        operation->home->touched = operation->spot;
    if (deed->command == KAHA_REMOVE_DESTINATION)
        books_remove(&player->replay->books, operation->home);
    else if (deed->command == KAHA_SUBSCRIPTION)
        subscribe(player, operation);
    else if (deed->transaction && deed->command != KAHA_UPDATE)
        enlist(player, operation);
    else
        apply(player, operation);
}

static void play_deed(Player *player, const Deed *deed, Spot spot)
{
    player->linking = !player->ack_map || (!player->copied && spot > player->ack_map);
    if (deed->command == KAHA_TRACE) {
        /* A replay leaves them open, and a commit that compaction has moved here still counts. */
        if (player->mode != REPLAY_REBUILD)
            restart(player);
    } else if (deed->destination) {
        Operation operation = operation_of(player, deed, spot);
        play_operation(player, &operation);
    } else {
        conclude(player, deed, spot);
    }
}

static void play_passage(Player *player, const Passage *passage, const Digest *digest)
{
    Replay *replay = player->replay;
    player->names = digest_names(digest);
    player->named = xcalloc(digest->facts.names + 1, sizeof *player->named);
    player->copied = passage->copied;
    const Deed *deeds = DIGEST_ITEMS(digest, DIGEST_DEEDS, Deed);
    size_t count = DIGEST_COUNT(digest, DIGEST_DEEDS, Deed);
    for (size_t i = passage->from; i < passage->to && i < count; i++) {
        play_deed(player, &deeds[i], spot_at(passage->volume->file.id, deeds[i].offset));
        if (spot_at(spot_file(passage->order), deeds[i].offset) <= player->checkpoint)
            replay->checkpointed = replay->books.postings.count;
    }
    free(player->named);
    free(player->names);
}

/* While the source of a compaction is there, a rebuild skips the whole of the copy's file. */
static Passages plan_passages(const Shelf *shelf, ReplayMode mode)
{
    Passages passages = {0};
    FOR_EACH (const Volume, volume, shelf->volumes) {
        Number id = volume->file.id, source = volume->facts.compacted_from;
        bool redundant = source && shelf_volume(shelf, source);
        size_t copies = mode == REPLAY_REBUILD ? 0 : volume->facts.compacted_deeds;
        if (copies && !redundant)
            *HEAP_PUSH(passages) = (Passage){spot_at(source, id), volume, 0, copies, true};
        if (!redundant || mode != REPLAY_REBUILD)
            *HEAP_PUSH(passages) = (Passage){spot_at(id, id), volume, copies, SIZE_MAX, false};
    }
    SORT(passages, spot_compare);
    return passages;
}

/* Those whose record is in no file still have their messages. */
static void seat_unrecorded(Books *books, const Shelf *shelf, const KahaIndex *index)
{
    FOR_EACH (const IndexedDestination, topic, index->destinations)
        FOR_EACH (const IndexedSubscription, subscription, topic->subscriptions)
            if (!shelf_saw(shelf, spot_file(subscription->record)))
                books_subscribe(
                    books, books_seat(books, books_home(books, topic->name), subscription->key),
                    subscription->record, false);
}

static size_t count_adds(const Shelf *shelf)
{
    size_t adds = 0;
    FOR_EACH (const Volume, volume, shelf->volumes)
        adds += volume->facts.adds;
    return adds;
}

bool replay_modes_agree(const Shelf *shelf, const KahaIndex *index)
{
    FOR_EACH (const Volume, volume, shelf->volumes)
        if (volume->facts.compacted_from || volume->facts.retroactive_subscriptions)
            return false;
    for (size_t i = 0; index && i < index->destinations.count; i++)
        FOR_EACH (const IndexedSubscription, subscription,
                  index->destinations.items[i].subscriptions)
            if (!shelf_saw(shelf, spot_file(subscription->record)))
                return false;
    return true;
}

bool replay_run(Replay *replay, const Shelf *shelf, const KahaIndex *index, ReplayMode mode,
                Error *error)
{
    *replay = (Replay){0};
    books_open(&replay->books, count_adds(shelf));
    Player player = {replay, mode, .checkpoint = index ? index->checkpoint : 0};
    const Volume *map = shelf_ack_map(shelf);
    if (map && map->facts.ack_map_read)
        player.ack_map = spot_at(map->file.id, map->facts.last_ack_map);
    if (index)
        seat_unrecorded(&replay->books, shelf, index);

    Passages passages = plan_passages(shelf, mode);
    Digest spare = {0};
    const Digest *digest = &spare;
    for (size_t i = 0; i < passages.count && digest; i++)
        if ((digest = shelf_digest(shelf, passages.items[i].volume, &spare, error)))
            play_passage(&player, &passages.items[i], digest);
    finish(&player, index);
    digest_free(&spare);
    free(passages.items);
    return digest != NULL;
}

void replay_free(Replay *replay)
{
    FOR_EACH (Unfinished *, transaction, replay->unfinished)
        release(*transaction);
    free(replay->unfinished.items);
    free(replay->links.items);
    books_close(&replay->books);
    *replay = (Replay){0};
}

/* mKahaDB */

static bool spans_stores(const Unfinished *transaction)
{
    return transaction->prepared && str_starts(transaction->name, "TX:");
}

bool replay_awaits_decision(const Replay *replay)
{
    FOR_EACH (Unfinished *const, transaction, replay->unfinished)
        if (spans_stores(*transaction))
            return true;
    return false;
}

/* Every transaction that a txStore names was decided: it records no rollback. */
static void commit_named(Replay *replay, const Digest *digest)
{
    const char **names = digest_names(digest);
    qsort(names + 1, digest->facts.names, sizeof *names, name_compare);
    size_t kept = 0;
    FOR_EACH (Unfinished *, transaction, replay->unfinished) {
        if (spans_stores(*transaction) &&
            bsearch(*transaction, names + 1, digest->facts.names, sizeof *names, name_compare)) {
            commit(&(Player){.replay = replay, .linking = true}, *transaction);
            release(*transaction);
        } else {
            replay->unfinished.items[kept++] = *transaction;
        }
    }
    replay->unfinished.count = kept;
    free(names);
}

bool replay_decide(Replay *replay, const Shelf *tx_store, Error *error)
{
    Digest spare = {0};
    const Digest *digest = &spare;
    for (size_t i = 0; i < tx_store->volumes.count && digest; i++)
        if ((digest = shelf_digest(tx_store, &tx_store->volumes.items[i], &spare, error)))
            commit_named(replay, digest);
    digest_free(&spare);
    return digest != NULL;
}
