/* How a journal is replayed
 *
 * The journal is a log of commands, and the index is the result of applying them in order. A replay
 * computes that result again, by the rules of MessageDatabase.process() and updateIndex():
 *
 *   - An add appends a message to a queue, or to each subscription that its topic has at that
 *     moment. An add of an id that is already pending there is ignored.
 *   - An ack (KAHA_REMOVE) takes the message from the queue, or from one subscription. An ack for
 *     a message that is not pending is ignored.
 *   - An update points a pending message at a new record, and keeps its place in the queue. If the
 *     message is not pending, the update adds it.
 *   - An add or an ack in a transaction does nothing until the commit, which applies them all in
 *     order. A rollback drops them. A broker that starts drops every transaction that is not
 *     prepared.
 *   - Deleting a destination or a subscription drops its messages.
 *
 * For example, with a queue q, and a topic t that has the subscription S:
 *
 *   record                q      S    transaction T
 *   -------------------   ----   --   -------------
 *   subscribe S to t
 *   add a to q            a
 *   add b to q, in T      a           add b
 *   add x to t            a      x    add b
 *   ack a, in T           a      x    add b, ack a
 *   add c to q            a c    x    add b, ack a
 *   commit T              c b    x
 *   ack x for S           c b
 *
 * b was written before c but is delivered after it, because b took effect only at the commit.
 *
 * Ack compaction makes the order of the files differ from the order of events. It copies the acks
 * and commits of one file into a new file at the end, so that the old file can be deleted. Here
 * db-2 had the commit of T, and was compacted into db-4:
 *
 *   db-1   add a to q, in T; add b to q, in T
 *   db-3   ack a
 *   db-4   KAHA_REWRITTEN from db-2; commit T
 *
 * The broker applied the commit before the ack, so its index has only b. REPLAY_HISTORY gets the
 * same result, by cutting the files into segments and playing each copy in the place of its source:
 * db-1, the copies in db-4, db-3, the rest of db-4. A broker that rebuilds its index plays db-1,
 * db-3, db-4. It ignores the ack, since a is not yet pending, and so delivers a again.
 * REPLAY_REBUILD imitates that, and the difference between the two modes is what rebuild-index has
 * to correct.
 *
 * The clean-up can also delete a commit or a rollback outright. The adds of such a transaction are
 * kept with `outcome_unknown`, and reconcile.c asks the index about them.
 *
 * Along the way, the replay notes which file each ack and commit refers to, as the broker does in
 * its ack map. gc_model.c needs these links. */
#include "probes/kahadb/scan/replay.h"

#include <string.h>

#include "probes/base/str.h"

typedef struct {
    Replay *replay;
    ReplayMode mode;
    NameTree open; /* of ReplayTransactions */
    JournalPos checkpoint;
    JournalPos ack_map; /* the last ack map, which has all the links up to its own position */

    /* For the segment that is being played. */
    const char **names;
    void **resolved; /* for each name: its DestinationState or SubscriptionState, once looked up */
    bool copied;
    bool linking; /* the ack map does not cover the current record */
} Replayer;

static void add_link(Replayer *replayer, JournalPos from, JournalPos to)
{
    Replay *replay = replayer->replay;
    AckLink link = {(uint32_t)pos_file(from), (uint32_t)pos_file(to)};
    size_t count = replay->links.count;
    if (replayer->linking &&
        !(count && memcmp(&replay->links.items[count - 1], &link, sizeof link) == 0))
        *HEAP_PUSH(replay->links) = link;
}

static void apply(Replayer *replayer, const ReplayOperation *operation)
{
    PendingSet *set = &replayer->replay->set;
    const RecordSummary *record = &operation->record;
    PendingMessage *message =
        record->command == KAHA_ADD ? NULL : pending_find(set, operation->destination, record->id);
    operation->destination->exists = true;
    if (record->command != KAHA_REMOVE && !message) {
        pending_add(set, operation->destination, record, operation->pos);
    } else if (record->command == KAHA_UPDATE) {
        message->pos = operation->pos;
        message->size = record->size;
    } else if (message) {
        add_link(replayer, operation->pos, message->pos);
        pending_release(set, message, operation->subscription);
    }
}

/* Transactions */

static ReplayTransaction *begin_transaction(Replayer *replayer, const char *name, JournalPos pos)
{
    size_t size = strlen(name) + 1;
    ReplayTransaction *transaction = xcalloc(1, sizeof *transaction + size);
    *transaction = (ReplayTransaction){memcpy(transaction + 1, name, size),
                                       .copied = replayer->copied, .first = pos, .last = pos};
    name_tree_add(&replayer->open, transaction);
    return transaction;
}

static void free_transaction(ReplayTransaction *transaction)
{
    free(transaction->operations.items);
    free(transaction);
}

static void commit(Replayer *replayer, const ReplayTransaction *transaction)
{
    FOR_EACH (const ReplayOperation, operation, transaction->operations)
        apply(replayer, operation);
}

static void play_outcome(Replayer *replayer, const RecordSummary *record, JournalPos pos)
{
    const char *name = replayer->names[record->transaction];
    ReplayTransaction *transaction = name_tree_find(&replayer->open, name);
    if (!transaction && record->command == KAHA_PREPARE && replayer->mode == REPLAY_TX_STORE)
        transaction = begin_transaction(replayer, name, pos);
    if (!transaction)
        return;
    if (record->command != KAHA_ROLLBACK || record->flags & RECORD_IS_XA)
        FOR_EACH (const ReplayOperation, operation, transaction->operations)
            add_link(replayer, pos, operation->pos);
    if (record->command == KAHA_PREPARE) {
        transaction->prepared = true;
        return;
    }
    if (record->command == KAHA_COMMIT)
        commit(replayer, transaction);
    name_tree_remove(&replayer->open, transaction);
    free_transaction(transaction);
}

static void add_to_transaction(Replayer *replayer, const ReplayOperation *operation)
{
    const char *name = replayer->names[operation->record.transaction];
    ReplayTransaction *transaction = name_tree_find(&replayer->open, name);
    if (!transaction)
        transaction = begin_transaction(replayer, name, operation->pos);
    *HEAP_PUSH(transaction->operations) = *operation;
    transaction->last = operation->pos;
    operation->destination->exists |= operation->record.command == KAHA_ADD;
}

/* Drops a transaction that has ended, but whose commit or rollback is gone. The index may yet show
 * that it was committed. */
static void abandon(Replay *replay, ReplayTransaction *transaction)
{
    FOR_EACH (const ReplayOperation, operation, transaction->operations)
        if (operation->record.command == KAHA_ADD)
            pending_add_unknown(&replay->set, operation->destination, &operation->record,
                                operation->pos);
    free_transaction(transaction);
}

static int compare_transactions(const void *a, const void *b)
{
    return ORDER((*(ReplayTransaction *const *)a)->first, (*(ReplayTransaction *const *)b)->first);
}

static void collect_open(Replayer *replayer)
{
    Replay *replay = replayer->replay;
    for (ReplayTransaction *transaction; (transaction = name_tree_any(&replayer->open));) {
        name_tree_remove(&replayer->open, transaction);
        *HEAP_PUSH(replay->open_transactions) = transaction;
    }
    SORT(replay->open_transactions, compare_transactions);
}

/* A broker that starts keeps only the prepared transactions. */
static void play_startup(Replayer *replayer)
{
    Replay *replay = replayer->replay;
    collect_open(replayer);
    FOR_EACH (ReplayTransaction *, transaction, replay->open_transactions)
        if ((*transaction)->prepared)
            name_tree_add(&replayer->open, *transaction);
        else
            abandon(replay, *transaction);
    replay->open_transactions.count = 0;
}

/* Whether a transaction with no commit or rollback must have had one that is now deleted. */
static bool had_ended(const ReplayTransaction *transaction, const KahaIndex *index)
{
    return transaction->copied ||
           (index && transaction->first <= index->checkpoint &&
            (!index->first_open_transaction || transaction->first < index->first_open_transaction));
}

static void finish(Replayer *replayer, const KahaIndex *index)
{
    Replay *replay = replayer->replay;
    collect_open(replayer);
    size_t kept = 0;
    FOR_EACH (ReplayTransaction *, transaction, replay->open_transactions)
        if (had_ended(*transaction, index))
            abandon(replay, *transaction);
        else
            replay->open_transactions.items[kept++] = *transaction;
    replay->open_transactions.count = kept;
}

/* Records */

static ReplayOperation operation_of(Replayer *replayer, const RecordSummary *record, JournalPos pos)
{
    PendingSet *set = &replayer->replay->set;
    void **destination = &replayer->resolved[record->destination],
         **subscription = &replayer->resolved[record->subscription];
    const char *name = replayer->names[record->destination];
    if (!*destination)
        *destination = pending_destination(set, name);
    if (record->subscription && !*subscription)
        *subscription = pending_subscription(
            set, *destination, replayer->names[record->subscription] + strlen(name) + 1);
    return (ReplayOperation){*record, pos, *destination, *subscription};
}

/* The clean-up copies a subscription's record forward. Only a rebuild takes the copy for a new
 * subscription, which matters if the subscription is retroactive. */
static void subscribe(Replayer *replayer, const ReplayOperation *operation)
{
    PendingSet *set = &replayer->replay->set;
    SubscriptionState *subscription = operation->subscription;
    uint8_t flags = operation->record.flags;
    operation->destination->exists = true;
    subscription->old_layout = flags & RECORD_HAS_OLD_LAYOUT;
    if (flags & RECORD_SUBSCRIBES)
        pending_subscribe(set, subscription, operation->pos,
                          flags & RECORD_IS_RETROACTIVE &&
                              (!subscription->active || replayer->mode == REPLAY_REBUILD));
    else
        pending_unsubscribe(set, subscription);
}

static void play_operation(Replayer *replayer, const ReplayOperation *operation)
{
    const RecordSummary *record = &operation->record;
    if (!replayer->copied)
        operation->destination->last_record = operation->pos;
    if (record->command == KAHA_REMOVE_DESTINATION)
        pending_remove_destination(&replayer->replay->set, operation->destination);
    else if (record->command == KAHA_SUBSCRIPTION)
        subscribe(replayer, operation);
    else if (record->transaction && record->command != KAHA_UPDATE)
        add_to_transaction(replayer, operation);
    else
        apply(replayer, operation);
}

static void play_record(Replayer *replayer, const RecordSummary *record, JournalPos pos)
{
    replayer->linking = !replayer->ack_map || (!replayer->copied && pos > replayer->ack_map);
    if (record->command == KAHA_TRACE) {
        /* A rebuild leaves transactions open across a broker start, so a commit that ack compaction
         * has moved to a later file still counts. */
        if (replayer->mode != REPLAY_REBUILD)
            play_startup(replayer);
    } else if (record->destination) {
        ReplayOperation operation = operation_of(replayer, record, pos);
        play_operation(replayer, &operation);
    } else {
        play_outcome(replayer, record, pos);
    }
}

static void play_segment(Replayer *replayer, const ReplaySegment *segment,
                         const FileSummary *summary)
{
    Replay *replay = replayer->replay;
    replayer->names = file_summary_names(summary);
    replayer->resolved = xcalloc(summary->facts.names + 1, sizeof *replayer->resolved);
    replayer->copied = segment->copied;
    const RecordSummary *records = SUMMARY_ITEMS(summary, SUMMARY_RECORDS, RecordSummary);
    size_t count = SUMMARY_COUNT(summary, SUMMARY_RECORDS, RecordSummary);
    for (size_t i = segment->from; i < segment->to && i < count; i++) {
        play_record(replayer, &records[i],
                    journal_pos(segment->journal->file.id, records[i].offset));
        if (journal_pos(pos_file(segment->order), records[i].offset) <= replayer->checkpoint)
            replay->checkpointed = replay->set.messages.count;
    }
    free(replayer->resolved);
    free(replayer->names);
}

/* Copies are redundant while the file that they were compacted from exists. A rebuild then skips
 * the whole compaction file, including what a broker has appended to it. */
ReplaySegments replay_segments(const JournalSet *journals, ReplayMode mode)
{
    ReplaySegments segments = {0};
    FOR_EACH (const LoadedJournal, journal, journals->loaded) {
        Number id = journal->file.id, source = journal->facts.compacted_from;
        bool redundant = source && journal_set_find(journals, source);
        size_t copies = mode == REPLAY_REBUILD ? 0 : journal->facts.compacted_records;
        if (copies && !redundant)
            *HEAP_PUSH(segments) =
                (ReplaySegment){journal_pos(source, id), journal, 0, copies, true};
        if (!redundant || mode != REPLAY_REBUILD)
            *HEAP_PUSH(segments) =
                (ReplaySegment){journal_pos(id, id), journal, copies, SIZE_MAX, false};
    }
    SORT(segments, u64_compare);
    return segments;
}

/* A subscription whose record is in no journal file still has its messages, so it is taken from the
 * index. */
static void subscribe_from_index(PendingSet *set, const JournalSet *journals,
                                 const KahaIndex *index)
{
    FOR_EACH (const IndexedDestination, topic, index->destinations)
        FOR_EACH (const IndexedSubscription, subscription, topic->subscriptions)
            if (!journal_set_was_listed(journals, pos_file(subscription->record)))
                pending_subscribe(set,
                                  pending_subscription(set, pending_destination(set, topic->name),
                                                       subscription->key),
                                  subscription->record, false);
}

bool replay_modes_agree(const JournalSet *journals, const KahaIndex *index)
{
    FOR_EACH (const LoadedJournal, journal, journals->loaded)
        if (journal->facts.compacted_from || journal->facts.retroactive_subscriptions)
            return false;
    for (size_t i = 0; index && i < index->destinations.count; i++)
        FOR_EACH (const IndexedSubscription, subscription,
                  index->destinations.items[i].subscriptions)
            if (!journal_set_was_listed(journals, pos_file(subscription->record)))
                return false;
    return true;
}

bool replay_run(Replay *replay, const JournalSet *journals, const KahaIndex *index, ReplayMode mode,
                Error *error)
{
    *replay = (Replay){0};
    size_t adds = 0;
    FOR_EACH (const LoadedJournal, journal, journals->loaded)
        adds += journal->facts.adds;
    pending_init(&replay->set, adds);
    Replayer replayer = {replay, mode, .checkpoint = index ? index->checkpoint : 0};
    const LoadedJournal *map = journal_set_last_ack_map(journals);
    if (map && map->facts.ack_map_is_valid)
        replayer.ack_map = journal_pos(map->file.id, map->facts.last_ack_map);
    if (index)
        subscribe_from_index(&replay->set, journals, index);

    ReplaySegments segments = replay_segments(journals, mode);
    FileSummary spare = {0};
    const FileSummary *summary = &spare;
    for (size_t i = 0; i < segments.count && summary; i++)
        if ((summary = journal_set_summary(journals, segments.items[i].journal, &spare, error)))
            play_segment(&replayer, &segments.items[i], summary);
    finish(&replayer, index);
    file_summary_free(&spare);
    free(segments.items);
    return summary != NULL;
}

void replay_free(Replay *replay)
{
    FOR_EACH (ReplayTransaction *, transaction, replay->open_transactions)
        free_transaction(*transaction);
    free(replay->open_transactions.items);
    free(replay->links.items);
    pending_free(&replay->set);
    *replay = (Replay){0};
}

/* mKahaDB */

/* mKahaDB prepares a local transaction in each store that it wrote to; txStore decides it. */
static bool spans_stores(const ReplayTransaction *transaction)
{
    return transaction->prepared && str_starts(transaction->name, "TX:");
}

bool replay_needs_tx_store(const Replay *replay)
{
    FOR_EACH (ReplayTransaction *const, transaction, replay->open_transactions)
        if (spans_stores(*transaction))
            return true;
    return false;
}

/* A txStore records no rollbacks, so every transaction that it names is to be committed. */
static void commit_named(Replay *replay, const FileSummary *summary)
{
    const char **names = file_summary_names(summary);
    qsort(names + 1, summary->facts.names, sizeof *names, name_compare);
    size_t kept = 0;
    FOR_EACH (ReplayTransaction *, transaction, replay->open_transactions) {
        if (spans_stores(*transaction) &&
            bsearch(*transaction, names + 1, summary->facts.names, sizeof *names, name_compare)) {
            commit(&(Replayer){.replay = replay, .linking = true}, *transaction);
            free_transaction(*transaction);
        } else {
            replay->open_transactions.items[kept++] = *transaction;
        }
    }
    replay->open_transactions.count = kept;
    free(names);
}

bool replay_apply_tx_store(Replay *replay, const JournalSet *tx_store, Error *error)
{
    FileSummary spare = {0};
    const FileSummary *summary = &spare;
    for (size_t i = 0; i < tx_store->loaded.count && summary; i++)
        if ((summary = journal_set_summary(tx_store, &tx_store->loaded.items[i], &spare, error)))
            commit_named(replay, summary);
    file_summary_free(&spare);
    return summary != NULL;
}
