#include "actions/repair/transactions.h"

#include <string.h>
#include <sys/param.h>

/* A broker shows and dispatches a message only after it is committed. So a message that was browsed
 * or acknowledged proves the commit, unless it may have come from another add. */
static void prove_commit(const MessageRefs *refs)
{
    RepairTransaction *tx = NULL;
    bool was_visible = false;
    FOR_EACH (const MessageRef, ref, *refs) {
        was_visible |= ref->kind == REF_IN_MEMORY || ref->kind == REF_ACK;
        if (ref->kind != REF_ADD)
            continue;
        if (!ref->tx || (tx && tx != ref->tx))
            return;
        tx = ref->tx;
    }
    if (tx && was_visible && tx->outcome != TX_ROLLED_BACK)
        transaction_set_outcome(tx, TX_COMMITTED, NULL, 0);
}

/* The clean-up keeps a commit for as long as the transaction's messages, but does not keep a
 * rollback. So with one writer, only damage can hide a commit. Two writers can also overwrite or
 * delete a commit without a trace, anywhere but in the undamaged end of the last file. */
static bool commit_may_be_lost(const RecordIndex *index, const MessageRef *ref)
{
    const RepairStore *store = ref->source->store;
    unsigned kinds = 1U << GAP_DAMAGE | 1U << GAP_DELETED_FILES;
    const JournalGap *next = store_next_gap(
        store, ref_pos(ref), index->contested ? kinds : kinds | 1U << GAP_BROKER_START);
    if (next && next->kind == GAP_DAMAGE)
        return true;
    return may_be_since_split(index, ref->sent_at) &&
           ref->source->file.id != store->files.items[store->files.count - 1];
}

/* Whether the add was written before both brokers exported all of its queue. If the transaction had
 * committed, one of the exports would have proved it. */
static bool is_missing_from_exports(const RecordIndex *index, const MessageRef *ref)
{
    return index->exported && ref->source->found_in & IN_FIRST_COPY && ref->kind == REF_ADD &&
           ref->destination->kind == DESTINATION_QUEUE &&
           !(ref->destination->partial_in & IN_EXPORT);
}

static void assess_ref(const RecordIndex *index, const MessageRef *ref)
{
    RepairTransaction *tx = ref->tx;
    const RepairStore *store = ref->source->store;
    if (tx->outcome == TX_COMMITTED) {
        tx->damaged_before_commit |=
            tx->ended_in == store && store_damaged_between(store, ref_pos(ref), tx->ended_at);
    } else if (tx->outcome == TX_OUTCOME_UNKNOWN) {
        tx->may_have_committed |= commit_may_be_lost(index, ref);
        tx->disproved |= is_missing_from_exports(index, ref);
    }
}

void resolve_transactions(RecordIndex *index)
{
    for (MessageRefs refs = {0}; message_refs_next(index, &refs);)
        prove_commit(&refs);
    /* mKahaDB prepares a local transaction in each store, and then decides it in txStore. */
    FOR_EACH (RepairTransaction *, tx, index->transactions)
        if ((*tx)->outcome == TX_PREPARED && !(*tx)->prepare.data)
            (*tx)->outcome = TX_OUTCOME_UNKNOWN;
    /* The clean-up keeps the files of a transaction for as long as it is prepared. */
    FOR_EACH (const MessageRef, ref, index->refs)
        if (ref->tx && ref->tx->outcome == TX_PREPARED && ref->source->cleaned_up)
            ref->tx->outcome = TX_OUTCOME_UNKNOWN;
    FOR_EACH (const MessageRef, ref, index->refs)
        if (ref->tx)
            assess_ref(index, ref);
    FOR_EACH (RepairTransaction *, tx, index->transactions)
        (*tx)->may_have_committed &= !(*tx)->disproved;
}

/* Partial transactions
 *
 * No record says how many messages a transaction had. But the transactions of one connection follow
 * one another. So a transaction is complete if no producer of its connection has lost a message
 * that was sent while the transaction was open. */

/* The messages of one connection. */
typedef struct {
    const MessageRef *first, *end;
    ARRAY(TimeSpan) gaps; /* in each, a producer sent a message that no source has */
    /* After this time, a producer may have sent messages that left no gap. */
    WallTime earliest_last_send;
} Connection;

/* A producer's id is CONNECTION:SESSION:PRODUCER, where the last two are numbers. */
static size_t connection_length(const char *producer)
{
    size_t length = strlen(producer);
    for (int colons = 0; length && colons < 2;)
        colons += producer[--length] == ':';
    return length;
}

static bool shares_connection(const char *producer, const char *other)
{
    size_t length = connection_length(producer);
    return producer == other ||
           (length == connection_length(other) && !strncmp(producer, other, length));
}

/* `before` is NULL at the start of a producer's sequence. */
static bool may_hide_a_loss(const RecordIndex *index, const MessageRef *before,
                            const MessageRef *after)
{
    Number previous = before && known(before->sequence) ? before->sequence : 0;
    if (!known(after->sequence) || after->sequence - previous <= 1)
        return false;
    if (index->contested)
        return !known(index->split_at) || may_be_since_split(index, after->sent_at);
    const RepairStore *store = after->source->store;
    JournalPos from = before && before->source->store == store ? ref_pos(before) : 0;
    return store && store_damaged_between(store, from, ref_pos(after));
}

static void find_sequence_gaps(RecordIndex *index, Connection *connection)
{
    const MessageRef *before = NULL;
    for (const MessageRef *ref = connection->first; ref < connection->end; ref++) {
        if (!known(ref->sent_at))
            continue;
        if (before && before->producer != ref->producer) {
            connection->earliest_last_send = MIN(connection->earliest_last_send, before->sent_at);
            before = NULL;
        }
        if (may_hide_a_loss(index, before, ref))
            *ARRAY_PUSH(index->arena, connection->gaps) =
                (TimeSpan){before ? before->sent_at : 0, ref->sent_at};
        before = ref;
    }
    if (before)
        connection->earliest_last_send = MIN(connection->earliest_last_send, before->sent_at);
}

static bool may_be_partial(const RecordIndex *index, const Connection *connection,
                           const RepairTransaction *tx)
{
    FOR_EACH (const TimeSpan, gap, connection->gaps)
        if (gap->from <= tx->sent.to && tx->sent.from <= gap->to)
            return true;
    /* A producer's last messages leave no gap. But if the journal is intact up to the commit, none
     * of them is lost. */
    bool end_may_be_lost =
        tx->damaged_before_commit ||
        (!tx->ended_in &&
         (index->contested ? !known(index->split_at) || may_be_since_split(index, tx->sent.to)
                           : tx->outcome == TX_COMMITTED));
    return end_may_be_lost && tx->sent.to >= connection->earliest_last_send;
}

static void find_send_times(RecordIndex *index)
{
    FOR_EACH (const MessageRef, ref, index->refs) {
        TimeSpan *sent = ref->sent_in ? &ref->sent_in->sent : NULL;
        if (!sent || !known(ref->sent_at))
            continue;
        if (!sent->from || ref->sent_at < sent->from)
            sent->from = ref->sent_at;
        sent->to = MAX(sent->to, ref->sent_at);
    }
}

static bool was_accepted(const MessageRef *ref)
{
    const RepairTransaction *tx = ref->sent_in;
    return tx &&
           (ref->kind == REF_IN_MEMORY || tx->outcome == TX_COMMITTED || tx->may_have_committed);
}

void find_partial_transactions(RecordIndex *index, const MergeResult *merge)
{
    if (merge->lost.at_most == 0 || !index->refs.count)
        return;
    find_send_times(index);
    const MessageRef *end = index->refs.items + index->refs.count;
    for (const MessageRef *first = index->refs.items; first < end;) {
        Connection connection = {first, first, .earliest_last_send = INT64_MAX};
        while (connection.end < end && shares_connection(first->producer, connection.end->producer))
            connection.end++;
        find_sequence_gaps(index, &connection);
        for (; first < connection.end; first++)
            if (was_accepted(first) && !first->sent_in->may_be_partial)
                first->sent_in->may_be_partial = may_be_partial(index, &connection, first->sent_in);
    }
}
