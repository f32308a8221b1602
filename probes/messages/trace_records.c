#include "probes/messages/trace_records.h"

#include <sys/param.h>

#include "probes/base/str.h"
#include "probes/messages/describe.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/properties.h"

enum {
    BLOCK_BYTES = 256 * 1024,
    LARGEST_NEIGHBOUR = 1024 * 1024, /* a larger record is not read just for its time */
    BODY_KEPT = 256,
};

typedef struct {
    Fingerprint fingerprint;
    const TracedId *traced;
} WantedId;

typedef struct {
    const char *destination, *key;
} ActiveSubscription;

typedef struct {
    Arena *arena;
    const StoreScanner *scanner;
    Error *error;
    RecordedCopies copies;
    ARRAY(WantedId) wanted; /* sorted */
    ARRAY(ActiveSubscription) subscriptions;
    NameTree open; /* the TracedTransactions that have had no outcome yet */
    BlockCache blocks;

    /* For the segment that is being read. */
    const ReplaySegment *segment;
    const RecordSummary *records;
    size_t count;
    const char **names;
} Collector;

/* Reading records */

/* A record that is no longer there, or that could not be read, has no payload. */
static ByteSpan read_payload(Collector *collector, const RecordSummary *summary)
{
    ByteSpan bytes = {0};
    KahaRecord record;
    Error error = {0};
    if (!block_cache_read(&collector->blocks, collector->segment->journal->file.path,
                          summary->offset, summary->size, &bytes, &error) &&
        error.kind != ERROR_NOT_FOUND)
        *collector->error = error;
    bool same = bytes.length && kaha_next_record(&bytes, &record) &&
                fingerprints_equal(fingerprint_of(record.message_id), summary->id);
    return same ? record.payload : (ByteSpan){0};
}

/* When the nearest message before or after the record arrived, within its file; or UNKNOWN. */
static WallTime neighbour_time(Collector *collector, const RecordSummary *record, int step)
{
    for (ptrdiff_t at = record - collector->records + step;
         at >= 0 && (size_t)at < collector->count; at += step) {
        const RecordSummary *other = &collector->records[at];
        if (other->command != KAHA_ADD || other->size > LARGEST_NEIGHBOUR)
            continue;
        Arena *scratch = arena_new();
        JmsMessage message;
        bool read = codec_read_message(scratch, read_payload(collector, other), &message);
        arena_free(scratch);
        return read && message.broker_in > 0 ? message.broker_in : UNKNOWN;
    }
    return UNKNOWN;
}

static const char *destination_of(const Collector *collector, const RecordSummary *record)
{
    return collector->names[record->destination];
}

static const char *subscription_of(const Collector *collector, const RecordSummary *record)
{
    const char *name = record->subscription ? collector->names[record->subscription] : NULL;
    return name ? name + strlen(destination_of(collector, record)) + 1 : NULL;
}

static const TracedTransaction *transaction_of(Collector *collector, const RecordSummary *record)
{
    if (!record->transaction)
        return NULL;
    const char *name = collector->names[record->transaction];
    TracedTransaction *transaction = name_tree_find(&collector->open, name);
    if (!transaction) {
        transaction = ARENA_NEW(collector->arena, TracedTransaction);
        transaction->name = arena_strdup(collector->arena, name);
        name_tree_add(&collector->open, transaction);
    }
    return transaction;
}

/* Copies. A pointer to one is valid until the next is added. */

static bool is_live(const RecordedCopy *copy)
{
    return copy->end == ENDED_NOT &&
           !(copy->sent_in && copy->sent_in->outcome == TRACED_ROLLED_BACK);
}

static RecordedCopy *latest_copy(const Collector *collector, const TracedId *traced,
                                 const char *destination, const char *subscription)
{
    RecordedCopy *latest = NULL;
    FOR_EACH (RecordedCopy, copy, collector->copies)
        if (copy->traced == traced && str_equal(copy->copy.destination, destination) &&
            str_equal(copy->copy.subscription, subscription))
            latest = copy;
    return latest;
}

/* A subscription's copy starts as its topic's, if the topic has one. */
static RecordedCopy *add_copy(Collector *collector, const TracedId *traced, const char *destination,
                              const char *subscription)
{
    Arena *arena = collector->arena;
    const RecordedCopy *published =
        subscription ? latest_copy(collector, traced, destination, NULL) : NULL;
    RecordedCopy added = {.copy = {traced->id, arena_strdup(arena, destination),
                                   .store = arena_strdup(arena, collector->scanner->scan->path),
                                   .arrived_at = UNKNOWN, .left_after = UNKNOWN,
                                   .left_before = UNKNOWN},
                          .traced = traced};
    added.addressed = added.copy.destination;
    if (published)
        added = *published;
    added.copy.subscription = arena_strdup(arena, subscription);
    RecordedCopy *copy = ARRAY_PUSH(arena, collector->copies);
    *copy = added;
    return copy;
}

static void describe_arrival(Collector *collector, RecordedCopy *copy, const RecordSummary *record)
{
    Arena *arena = collector->arena, *scratch = arena_new();
    JmsMessage message;
    if (codec_read_message(scratch, read_payload(collector, record), &message)) {
        Message *described = ARENA_NEW(arena, Message);
        *described = message_describe(arena, &message, UNKNOWN, BODY_KEPT);
        copy->message = described;
        copy->addressed = jms_destination_text(arena, message.destination);
        copy->expiration = message.expiration;
        copy->copy.id = described->id;
        copy->copy.origin = described->origin;
        copy->copy.cause = described->cause;
        copy->copy.previous_id = properties_text(arena, message.properties, ORIGINAL_ID_PROPERTY);
        copy->copy.arrived_at = message.broker_in > 0 ? message.broker_in : described->sent_at;
    }
    arena_free(scratch);
}

/* As in a replay, adding a message that is already there changes nothing. */
static void collect_add(Collector *collector, const RecordSummary *record, const TracedId *traced)
{
    const char *destination = destination_of(collector, record);
    const RecordedCopy *earlier = latest_copy(collector, traced, destination, NULL);
    bool is_queue = str_starts(destination, kaha_scheme(KAHA_QUEUE));
    if (earlier && is_live(earlier) && (is_queue || record->command == KAHA_UPDATE))
        return;
    RecordedCopy *copy = add_copy(collector, traced, destination, NULL);
    describe_arrival(collector, copy, record);
    copy->sent_in = record->command == KAHA_ADD ? transaction_of(collector, record) : NULL;
    FOR_EACH (const ActiveSubscription, subscription, collector->subscriptions)
        if (str_equal(subscription->destination, destination))
            add_copy(collector, traced, destination, subscription->key);
}

/* Ack compaction's copies have lost their neighbours. */
static void end_copy(Collector *collector, RecordedCopy *copy, const RecordSummary *record,
                     CopyEnd end)
{
    copy->end = end;
    if (collector->segment->copied)
        return;
    WallTime after = MAX(neighbour_time(collector, record, -1), copy->copy.arrived_at);
    WallTime before = neighbour_time(collector, record, 1);
    copy->copy.left_after = after;
    copy->copy.left_before =
        MAX(known(before) ? before : collector->segment->journal->file.written_at, after);
}

/* The ack of a message that a subscription's selector does not match is empty. */
static void collect_ack(Collector *collector, const RecordSummary *record, const TracedId *traced)
{
    const char *destination = destination_of(collector, record);
    const char *subscription = subscription_of(collector, record);
    RecordedCopy *copy = latest_copy(collector, traced, destination, subscription);
    if (!copy)
        copy = add_copy(collector, traced, destination, subscription);
    /* A transaction that a broker's start has dropped leaves no rollback. */
    if (copy->end != ENDED_NOT && !(copy->acked_in && copy->acked_in->outcome == TRACED_MISSING))
        return;
    ByteSpan ack = read_payload(collector, record);
    int type = 0;
    bool unmatched = subscription && ack.data && !ack.length;
    if (!unmatched && !codec_read_ack(collector->arena, ack, &copy->copy.consumer, &type))
        return;
    copy->acked_in = transaction_of(collector, record);
    end_copy(collector, copy, record,
             unmatched            ? ENDED_BY_SELECTOR
             : type == ACK_POISON ? ENDED_BY_POISON_ACK
                                  : ENDED_BY_ACK);
}

static void reopen(RecordedCopy *copy)
{
    copy->end = ENDED_NOT;
    copy->copy.consumer = NULL;
    copy->copy.left_after = copy->copy.left_before = UNKNOWN;
}

static void collect_outcome(Collector *collector, const RecordSummary *record)
{
    TracedTransaction *transaction =
        name_tree_find(&collector->open, collector->names[record->transaction]);
    if (!transaction)
        return;
    transaction->outcome = record->command == KAHA_COMMIT ? TRACED_COMMITTED : TRACED_ROLLED_BACK;
    name_tree_remove(&collector->open, transaction);
    FOR_EACH (RecordedCopy, copy, collector->copies)
        if (copy->acked_in == transaction && transaction->outcome == TRACED_ROLLED_BACK) {
            reopen(copy);
            copy->acked_in = NULL;
            copy->copy.rollbacks++;
        }
}

/* A subscription, or the removal of one or of a destination. */
static void collect_change(Collector *collector, const RecordSummary *record)
{
    const char *destination = destination_of(collector, record);
    const char *key = subscription_of(collector, record);
    size_t kept = 0;
    FOR_EACH (const ActiveSubscription, each, collector->subscriptions)
        if (!str_equal(each->destination, destination) || (key && !str_equal(each->key, key)))
            collector->subscriptions.items[kept++] = *each;
    collector->subscriptions.count = kept;
    if (record->flags & RECORD_SUBSCRIBES) {
        *ARRAY_PUSH(collector->arena, collector->subscriptions) = (ActiveSubscription){
            arena_strdup(collector->arena, destination), arena_strdup(collector->arena, key)};
        return;
    }
    FOR_EACH (RecordedCopy, copy, collector->copies)
        if (is_live(copy) && str_equal(copy->copy.destination, destination) &&
            (!key || str_equal(copy->copy.subscription, key)))
            end_copy(collector, copy, record, ENDED_BY_DELETION);
}

static void collect_record(Collector *collector, const RecordSummary *record)
{
    KahaCommand command = record->command;
    const WantedId *wanted = FIND(&record->id, collector->wanted, fingerprint_compare);
    if (wanted && (command == KAHA_ADD || command == KAHA_UPDATE))
        collect_add(collector, record, wanted->traced);
    else if (wanted && command == KAHA_REMOVE)
        collect_ack(collector, record, wanted->traced);
    else if (command == KAHA_COMMIT || command == KAHA_ROLLBACK)
        collect_outcome(collector, record);
    else if (command == KAHA_SUBSCRIPTION || command == KAHA_REMOVE_DESTINATION)
        collect_change(collector, record);
}

static void collect_segment(Collector *collector, const ReplaySegment *segment)
{
    FileSummary spare = {0};
    const FileSummary *summary = journal_set_summary(&collector->scanner->journals,
                                                     segment->journal, &spare, collector->error);
    if (summary) {
        collector->segment = segment;
        collector->records = SUMMARY_ITEMS(summary, SUMMARY_RECORDS, RecordSummary);
        collector->count = SUMMARY_COUNT(summary, SUMMARY_RECORDS, RecordSummary);
        collector->names = file_summary_names(summary);
        for (size_t i = segment->from; i < MIN(segment->to, collector->count); i++)
            if (!collector->error->kind)
                collect_record(collector, &collector->records[i]);
        free(collector->names);
    }
    file_summary_free(&spare);
}

/* What the scan found. It is the authority, because it has compared the replay with the index. */

static void set_pending(Collector *collector, const TracedId *traced, const char *destination,
                        const char *subscription)
{
    RecordedCopy *copy = latest_copy(collector, traced, destination, subscription);
    if (!copy)
        copy = add_copy(collector, traced, destination, subscription);
    reopen(copy);
    copy->pending = true;
}

static void find_pending(Collector *collector, const WantedId *wanted)
{
    const PendingSet *set = &collector->scanner->replay.set;
    FOR_EACH (DestinationState *const, each, set->destinations) {
        const DestinationState *destination = *each;
        const PendingMessage *message = pending_find(set, destination, wanted->fingerprint);
        if (message && !destination->is_topic)
            set_pending(collector, wanted->traced, destination->name, NULL);
        FOR_EACH (SubscriptionState *const, subscription, destination->subscriptions)
            if (message && subscription_has_pending(*subscription, message))
                set_pending(collector, wanted->traced, destination->name, (*subscription)->key);
    }
}

static void find_open_transactions(Collector *collector)
{
    FOR_EACH (ReplayTransaction *const, open, collector->scanner->replay.open_transactions) {
        TracedTransaction *transaction = name_tree_find(&collector->open, (*open)->name);
        if (transaction)
            transaction->outcome = (*open)->prepared ? TRACED_PREPARED : TRACED_OPEN;
    }
}

bool trace_records(Arena *arena, const StoreScanner *scanner, TracedIds ids, RecordedCopies *copies,
                   Error *error)
{
    *error = (Error){0};
    Collector collector = {arena, scanner, error,
                           .blocks = {scanner->journals.source, .block_bytes = BLOCK_BYTES}};
    FOR_EACH (const TracedId *, traced, ids)
        *ARRAY_PUSH(arena, collector.wanted) =
            (WantedId){fingerprint_of_text((*traced)->id), *traced};
    SORT(collector.wanted, fingerprint_compare);
    ReplaySegments segments = replay_segments(&scanner->journals, REPLAY_HISTORY);
    FOR_EACH (const ReplaySegment, segment, segments)
        if (!error->kind)
            collect_segment(&collector, segment);
    FOR_EACH (const WantedId, wanted, collector.wanted)
        find_pending(&collector, wanted);
    find_open_transactions(&collector);
    FOR_EACH (RecordedCopy, copy, collector.copies) {
        copy->order = copies->count;
        *ARRAY_PUSH(arena, *copies) = *copy;
    }
    free(segments.items);
    name_tree_clear(&collector.open);
    block_cache_free(&collector.blocks);
    return !error->kind;
}
