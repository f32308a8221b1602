/* Two PendingSets are compared, destination by destination. The `actual` set is the scanner's, and
 * says what the store holds. The `replayed` set is that of a simulated rebuild. Each new record is
 * also applied to the replayed set.
 *
 * A subscription that differs is removed, or created again. A message that only the replayed set
 * has is acknowledged. A record can only add a message at the end of its destination. So the first
 * messages stay for as long as the replayed set has them in the right order, and every later
 * message is acknowledged and added again, with its original bytes.
 *
 * For example, if a queue holds "a b c d" and a rebuild would give "x a c d", then x is
 * acknowledged, a stays, and b, c and d are each acknowledged and added again. */
#include "probes/kahadb/scan/corrections.h"

#include <inttypes.h>

#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/kahadb/format/writer.h"

enum {
    BLOCK_BYTES = 1 << 20,
    BATCH_BYTES = 1 << 20,
    FILE_BYTES = 31 << 20, /* with its last batch, a file is then about as long as a broker's */
    SMALL_RECORD_BYTES = 150,
};

/* A pending message, and its place in the order of delivery. */
typedef struct {
    uint64_t sequence; /* from the index, where the index has the message */
    const PendingMessage *message;
} OrderedMessage;

typedef struct {
    JournalPos pos;
    uint64_t sequence;
    bool matched; /* the message is pending in the journals too */
} IndexEntry;

typedef struct {
    const StoreScanner *scanner;
    const JournalSet *journals;
    const PendingSet *actual_set;
    CorrectionSink sink;
    Arena *arena;
    Corrections *result;
    Error *error;
    bool failed;

    Replay replay;
    KahaIndex index;
    bool has_index, needs_index_order;
    BlockCache blocks;
    Buf batch, file;

    /* For the current destination. */
    const DestinationState *actual;
    DestinationState *replayed;
    /* The replayed subscriptions, in the order of the actual ones. */
    ARRAY(SubscriptionState *) subscriptions;
    ARRAY(OrderedMessage) pending;
    ARRAY(IndexEntry) entries; /* sorted by position */
} Corrector;

/* Writing */

static void end_batch(Corrector *corrector)
{
    if (corrector->batch.length)
        kaha_put_batch(&corrector->file, bytes_of(&corrector->batch));
    buf_clear(&corrector->batch);
}

static void end_file(Corrector *corrector)
{
    end_batch(corrector);
    if (!corrector->file.length || corrector->failed)
        return;
    const JournalSet *journals = corrector->journals;
    Number *id = &corrector->result->last_file;
    *id = (*id ? *id : journals->listed_ids.items[journals->listed_ids.count - 1]) + 1;
    kaha_put_end_marker(&corrector->file);
    corrector->failed =
        !corrector->sink.put(corrector->sink.context, *id, &corrector->file, corrector->error);
    buf_clear(&corrector->file);
}

/* Appends a record for the current destination, if any. Without a sink it only counts the bytes. */
static void put(Corrector *corrector, KahaRecord record, const SubscriptionState *subscription)
{
    corrector->result->bytes += SMALL_RECORD_BYTES;
    if (!corrector->sink.put || corrector->failed)
        return;
    const char *name = corrector->actual ? corrector->actual->name : "";
    for (KahaDestinationType type = KAHA_QUEUE; type <= KAHA_TEMP_TOPIC; type++)
        if (str_starts(name, kaha_scheme(type))) {
            record.destination_type = type;
            record.destination = bytes_of_text(str_after(name, kaha_scheme(type)));
        }
    record.subscription = subscription ? bytes_of_text(subscription->key) : (ByteSpan){0};
    kaha_put_record(&corrector->batch, &record);
    if (corrector->batch.length >= BATCH_BYTES)
        end_batch(corrector);
    if (corrector->file.length >= FILE_BYTES)
        end_file(corrector);
}

/* The result is valid until the next call. It is empty if no files are being written. */
static KahaRecord read_record(Corrector *corrector, JournalPos pos)
{
    KahaRecord record = {0};
    if (!corrector->sink.put || corrector->failed)
        return record;
    const char *path = journal_set_find(corrector->journals, pos_file(pos))->file.path;
    ByteSpan bytes;
    corrector->failed = !block_cache_read(&corrector->blocks, path, pos_offset(pos),
                                          KAHA_RECORD_PEEK_BYTES, &bytes, corrector->error) ||
                        !block_cache_read(&corrector->blocks, path, pos_offset(pos),
                                          kaha_record_size(bytes), &bytes, corrector->error);
    if (!corrector->failed && (!bytes.length || !kaha_next_record(&bytes, &record)))
        corrector->failed =
            !FAIL(corrector->error, ERROR_MALFORMED,
                  "%s has changed since it was scanned; is a broker running?", path);
    return record;
}

PRINTF_LIKE(3, 4)
static void add_sentence(Corrector *corrector, Strings *list, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    *ARRAY_PUSH(corrector->arena, *list) = arena_vprintf(corrector->arena, format, args);
    va_end(args);
}

static void report_count(Corrector *corrector, const char *verb, Number count, const char *rest)
{
    if (count)
        add_sentence(corrector, &corrector->result->corrected, "%s would %s %s%s",
                     corrector->actual->name, verb,
                     format_plural(corrector->arena, count, "message"), rest);
}

/* Subscriptions */

/* `actual` points into the actual destination's array of subscriptions. */
static SubscriptionState *replayed_subscription(const Corrector *corrector,
                                                SubscriptionState *const *actual)
{
    return corrector->subscriptions.items[actual - corrector->actual->subscriptions.items];
}

static void correct_subscription(Corrector *corrector, const SubscriptionState *actual)
{
    Arena *arena = corrector->arena;
    Corrections *result = corrector->result;
    SubscriptionState *replayed =
        pending_subscription(&corrector->replay.set, corrector->replayed, actual->key);
    *HEAP_PUSH(corrector->subscriptions) = replayed;
    if (actual->active == replayed->active &&
        (!actual->active || actual->record == replayed->record))
        return;
    if (actual->active && !journal_set_find(corrector->journals, pos_file(actual->record))) {
        add_sentence(corrector, &result->uncorrected,
                     "%s is lost with %s, since its record is in no journal file", actual->key,
                     format_plural(arena, actual->pending, "message"));
        return;
    }
    if (actual->active)
        add_sentence(corrector, &result->corrected, "the subscription %s would be %s", actual->key,
                     replayed->active ? "restored from an outdated record" : "lost");
    else
        add_sentence(corrector, &result->corrected,
                     "%s was unsubscribed, and would come back with %s", actual->key,
                     format_plural(arena, replayed->pending, "message"));
    put(corrector, (KahaRecord){.command = KAHA_SUBSCRIPTION}, actual);
    pending_unsubscribe(&corrector->replay.set, replayed);
    if (!actual->active)
        return;
    ByteSpan info = read_record(corrector, actual->record).payload;
    put(corrector, (KahaRecord){.command = KAHA_SUBSCRIPTION, .payload = info}, actual);
    pending_subscribe(&corrector->replay.set, replayed, actual->record, false);
}

/* The order of delivery */

static bool wants_all(void *context, Number first_file, Number last_file)
{
    (void)context;
    return first_file <= last_file;
}

static void add_entry(void *context, JournalPos pos, uint64_t sequence)
{
    *HEAP_PUSH(((Corrector *)context)->entries) = (IndexEntry){pos, sequence, false};
}

/* The damage may be in the index itself. The corrections then go by the journals alone. */
static void give_up_index(Corrector *corrector, const Error *error)
{
    corrector->has_index = false;
    corrector->entries.count = 0;
    if (error->kind != ERROR_MALFORMED && error->kind != ERROR_NOT_FOUND) {
        *corrector->error = *error;
        corrector->failed = true;
    }
}

/* Whether the index reflects every record of the current destination. */
static bool is_checkpointed(const Corrector *corrector)
{
    const KahaIndex *index = &corrector->index;
    return corrector->scanner->scan->rebuild_known && !index->first_open_transaction &&
           corrector->actual->last_record <= index->checkpoint;
}

static void read_entries(Corrector *corrector, const IndexedDestination *indexed)
{
    Error error = {0};
    Number count = UNKNOWN;
    LocationSearch search = {wants_all, add_entry, corrector};
    if (!index_count(&corrector->index, indexed, &count, &error) ||
        ((corrector->needs_index_order ||
          (is_checkpointed(corrector) && count != corrector->actual->pending)) &&
         !index_locations(&corrector->index, indexed, search, &error)))
        give_up_index(corrector, &error);
}

static bool is_pending_in_index(const IndexedDestination *indexed,
                                const DestinationState *destination, uint64_t sequence)
{
    FOR_EACH (const IndexedSubscription, subscription, indexed->subscriptions)
        if (indexed_subscription_has(subscription, sequence))
            return true;
    return !destination->is_topic;
}

static void report_unmatched(Corrector *corrector, const IndexedDestination *indexed)
{
    Number count = 0;
    FOR_EACH (const IndexEntry, entry, corrector->entries)
        count +=
            !entry->matched && is_pending_in_index(indexed, corrector->actual, entry->sequence);
    if (count && is_checkpointed(corrector))
        add_sentence(corrector, &corrector->result->uncorrected,
                     "%s loses %s that the index has, and the journals show as acknowledged",
                     indexed->name, format_plural(corrector->arena, count, "message"));
}

static int in_delivery_order(const void *a, const void *b)
{
    const OrderedMessage *left = a, *right = b;
    return left->sequence != right->sequence
               ? ORDER(left->sequence, right->sequence)
               : ORDER(left->message->position, right->message->position);
}

/* Lists the actual messages in the order of delivery. A message that the index does not have yet
 * comes after all those that precede it in the journals. */
static void list_pending(Corrector *corrector, const IndexedDestination *indexed)
{
    corrector->pending.count = corrector->entries.count = 0;
    if (indexed)
        read_entries(corrector, indexed);
    uint64_t highest = 0;
    FOR_EACH (const uint32_t, member, corrector->actual->members) {
        const PendingMessage *message = &corrector->actual_set->messages.items[*member];
        if (!message->references)
            continue;
        IndexEntry *entry = FIND(&message->pos, corrector->entries, u64_compare);
        if (entry) {
            entry->matched = true;
            highest = entry->sequence > highest ? entry->sequence : highest;
        }
        *HEAP_PUSH(corrector->pending) =
            (OrderedMessage){entry ? entry->sequence : highest, message};
    }
    if (!indexed || !corrector->entries.count)
        return;
    SORT(corrector->pending, in_delivery_order);
    report_unmatched(corrector, indexed);
}

/* Messages */

static void put_ack(Corrector *corrector, ByteSpan id, PendingMessage *replayed,
                    SubscriptionState *subscription)
{
    put(corrector, (KahaRecord){.command = KAHA_REMOVE, .message_id = id}, subscription);
    if (replayed)
        pending_release(&corrector->replay.set, replayed, subscription);
}

/* Acknowledges the message for each backlog that has it in the replayed set and not in the actual
 * one. `actual` is NULL if no actual backlog has it. Returns whether any ack was needed. */
static bool acknowledge_surplus(Corrector *corrector, PendingMessage *replayed,
                                const PendingMessage *actual)
{
    bool any = !corrector->actual->is_topic && !actual;
    if (any)
        put_ack(corrector, read_record(corrector, replayed->pos).message_id, replayed, NULL);
    FOR_EACH (SubscriptionState *const, each, corrector->actual->subscriptions) {
        SubscriptionState *subscription = replayed_subscription(corrector, each);
        if (!subscription_has_pending(subscription, replayed) ||
            (actual && subscription_has_pending(*each, actual)))
            continue;
        put_ack(corrector, read_record(corrector, replayed->pos).message_id, replayed,
                subscription);
        any = true;
    }
    return any;
}

/* Acknowledges the messages that only the replayed set has, and returns their number. A message
 * whose transaction has an unknown outcome is kept unless the index is trusted: the rebuild has
 * found a commit for it, and only the index could show a rollback. */
static Number acknowledge_all_gone(Corrector *corrector)
{
    const PendingSet *set = corrector->actual_set;
    ARRAY(JournalPos) outcome_unknown = {0};
    FOR_EACH (const uint32_t, member, corrector->actual->members)
        if (set->messages.items[*member].outcome_unknown && !corrector->scanner->index_trusted)
            *HEAP_PUSH(outcome_unknown) = set->messages.items[*member].pos;
    SORT(outcome_unknown, u64_compare);
    Number count = 0;
    FOR_EACH (const uint32_t, member, corrector->replayed->members) {
        PendingMessage *replayed = &corrector->replay.set.messages.items[*member];
        if (replayed->references && !FIND(&replayed->pos, outcome_unknown, u64_compare))
            count += acknowledge_surplus(corrector, replayed,
                                         pending_find(set, corrector->actual, replayed->id));
    }
    free(outcome_unknown.items);
    return count;
}

/* Whether a backlog has the message in the actual set and lacks it in the replayed one. `replayed`
 * is NULL if no replayed backlog has it. */
static bool is_lacking(Corrector *corrector, const PendingMessage *replayed,
                       const PendingMessage *actual)
{
    FOR_EACH (SubscriptionState *const, each, corrector->actual->subscriptions) {
        const SubscriptionState *subscription = replayed_subscription(corrector, each);
        if (subscription->active && subscription_has_pending(*each, actual) &&
            !(replayed && subscription_has_pending(subscription, replayed)))
            return true;
    }
    return !corrector->actual->is_topic && !replayed;
}

/* The acks are written even if the simulated rebuild lacks the message. A broker that does read a
 * compaction file which the simulation skips must reach the same result. */
static void add_again(Corrector *corrector, PendingMessage *replayed, const PendingMessage *actual)
{
    PendingSet *set = &corrector->replay.set;
    KahaRecord stored = read_record(corrector, actual->pos);
    if (!corrector->actual->is_topic)
        put_ack(corrector, stored.message_id, replayed, NULL);
    FOR_EACH (SubscriptionState *const, each, corrector->actual->subscriptions)
        if (subscription_has_pending(*each, actual))
            put_ack(corrector, stored.message_id, replayed, replayed_subscription(corrector, each));

    KahaRecord add = {KAHA_ADD, .message_id = stored.message_id, .payload = stored.payload,
                      .priority = stored.priority, .priority_supported = stored.priority_supported};
    put(corrector, add, NULL);
    corrector->result->bytes += actual->size;
    pending_add(set, corrector->replayed, &(RecordSummary){actual->id, .size = actual->size},
                actual->pos);
    PendingMessage *added = pending_find(set, corrector->replayed, actual->id);
    if (added)
        acknowledge_surplus(corrector, added, actual);
}

static void correct_messages(Corrector *corrector)
{
    report_count(corrector, "get back", acknowledge_all_gone(corrector),
                 " that had been consumed or deleted");
    Number lost = 0, misplaced = 0, outdated = 0, last_position = -1;
    FOR_EACH (const OrderedMessage, each, corrector->pending) {
        const PendingMessage *actual = each->message;
        PendingMessage *replayed =
            pending_find(&corrector->replay.set, corrector->replayed, actual->id);
        if (is_lacking(corrector, replayed, actual))
            lost++;
        else if (!replayed)
            continue; /* only a subscription that cannot be created again has it */
        else if (replayed->pos != actual->pos)
            outdated++;
        else if (replayed->position < last_position)
            misplaced++;
        else
            last_position = replayed->position;
        if (lost || misplaced || outdated)
            add_again(corrector, replayed, actual);
    }
    report_count(corrector, "lose", lost, "");
    report_count(corrector, "deliver", misplaced, " too early");
    report_count(corrector, "deliver", outdated, " as first stored, without later changes");
}

static void correct_destination(Corrector *corrector, const DestinationState *actual,
                                const IndexedDestination *indexed)
{
    corrector->actual = actual;
    corrector->replayed = pending_destination(&corrector->replay.set, actual->name);
    if (!actual->is_topic && !actual->exists && corrector->replayed->exists) {
        add_sentence(corrector, &corrector->result->corrected,
                     "%s was deleted, and would come back with %s", actual->name,
                     format_plural(corrector->arena, corrector->replayed->pending, "message"));
        put(corrector, (KahaRecord){.command = KAHA_REMOVE_DESTINATION}, NULL);
        pending_remove_destination(&corrector->replay.set, corrector->replayed);
        return;
    }
    corrector->subscriptions.count = 0;
    FOR_EACH (SubscriptionState *const, subscription, actual->subscriptions)
        correct_subscription(corrector, *subscription);
    list_pending(corrector, indexed);
    correct_messages(corrector);
}

static void correct_destinations(Corrector *corrector)
{
    NameTree indexed = {0};
    typedef struct {
        const char *name;
        const IndexedDestination *destination;
    } Named;
    FOR_EACH (const IndexedDestination, destination, corrector->index.destinations) {
        Named *named = ARENA_NEW(corrector->index.arena, Named);
        *named = (Named){destination->name, destination};
        name_tree_add(&indexed, named);
    }
    FOR_EACH (DestinationState *const, destination, corrector->actual_set->destinations) {
        const Named *named =
            corrector->has_index ? name_tree_find(&indexed, (*destination)->name) : NULL;
        correct_destination(corrector, *destination, named ? named->destination : NULL);
    }
    corrector->actual = NULL;
    name_tree_clear(&indexed);
}

/* What new records cannot correct */

static const ReplayTransaction *find_prepared(const Replay *replay, const char *name)
{
    FOR_EACH (ReplayTransaction *const, transaction, replay->open_transactions)
        if ((*transaction)->prepared && str_equal((*transaction)->name, name))
            return *transaction;
    return NULL;
}

static void compare_prepared(Corrector *corrector, const Replay *these, const Replay *those,
                             const char *outcome)
{
    FOR_EACH (ReplayTransaction *const, each, these->open_transactions) {
        const ReplayTransaction *other = find_prepared(those, (*each)->name);
        if ((*each)->prepared && (!other || other->operations.count < (*each)->operations.count))
            add_sentence(corrector, &corrector->result->uncorrected, "the XA transaction %s %s",
                         (*each)->name, outcome);
    }
}

/* A broker appends to the highest file. If ack compaction wrote that file, the next rebuild would
 * again skip what was appended. */
static bool ends_in_compaction_file(const JournalSet *journals)
{
    for (size_t i = journals->loaded.count; i-- > 0;)
        if (journals->loaded.items[i].facts.used_bytes)
            return journals->loaded.items[i].facts.compacted_from;
    return false;
}

static void add_last_file(Corrector *corrector)
{
    if (!corrector->result->bytes && !ends_in_compaction_file(corrector->journals))
        return;
    end_file(corrector);
    put(corrector, (KahaRecord){KAHA_TRACE, .payload = bytes_of_text("amqtop rebuild-index")},
        NULL);
    end_file(corrector);
}

static const Flaw *find_half_written(const StoreScan *scan)
{
    FOR_EACH (const Flaw, flaw, scan->harmless_flaws)
        if (flaw->kind == FLAW_TAIL)
            return flaw;
    return NULL;
}

/* A broker ignores a half-written batch only in the highest file, so no file may follow it. */
static void give_up_corrections(Corrector *corrector, const Flaw *half_written)
{
    Corrections *result = corrector->result;
    FOR_EACH (const char *, text, result->corrected)
        add_sentence(corrector, &result->uncorrected,
                     "%s, which cannot be corrected until a broker has started once and "
                     "dropped the half-written batch in db-%" PRId64 ".log",
                     *text, half_written->file);
    *result = (Corrections){.uncorrected = result->uncorrected};
}

/* Checksums */

static uint64_t checksum_of_messages(const PendingSet *set, const DestinationState *destination,
                                     const SubscriptionState *subscription)
{
    Fingerprint pair[2] = {
        fingerprint_of_text(subscription ? subscription->name : destination->name)};
    FOR_EACH (const uint32_t, member, destination->members) {
        const PendingMessage *message = &set->messages.items[*member];
        pair[1] = message->id;
        if (backlog_has(subscription, message))
            pair[0] = fingerprint_of((ByteSpan){(const uint8_t *)pair, sizeof pair});
    }
    return pair[0].low;
}

static Number checksum_of(const PendingSet *set)
{
    uint64_t sum = 0;
    FOR_EACH (DestinationState *const, destination, set->destinations) {
        if (!(*destination)->is_topic && (*destination)->pending)
            sum ^= checksum_of_messages(set, *destination, NULL);
        FOR_EACH (SubscriptionState *const, subscription, (*destination)->subscriptions)
            if ((*subscription)->active)
                sum ^= checksum_of_messages(set, *destination, *subscription);
    }
    return (Number)(sum >> 2);
}

bool corrections_replay_checksum(StoreScanner *scanner, Number *checksum, Error *error)
{
    Replay replay;
    bool done = store_scanner_simulate_rebuild(scanner, &replay, error);
    *checksum = checksum_of(&replay.set);
    replay_free(&replay);
    store_scanner_disconnect(scanner);
    return done;
}

/* The journals give the order of delivery, unless an update or a commit that compaction moved is
 * all that is left to show where a message belongs. The order then comes from the index. */
static void open_index(Corrector *corrector)
{
    const StoreScanner *scanner = corrector->scanner;
    FOR_EACH (const LoadedJournal, journal, scanner->journals.loaded)
        corrector->needs_index_order |= journal->facts.updates || journal->facts.compacted_from;
    Error error = {0};
    corrector->has_index = scanner->index_trusted;
    if (corrector->has_index &&
        !index_open(&corrector->index, scanner->journals.source, scanner->index_directory, &error))
        give_up_index(corrector, &error);
}

bool corrections_make(StoreScanner *scanner, bool stopped, CorrectionSink sink, Arena *arena,
                      Corrections *result, Error *error)
{
    *result = (Corrections){0};
    const Flaw *half_written = stopped ? find_half_written(scanner->scan) : NULL;
    Corrector corrector = {scanner,        &scanner->journals, &scanner->replay.set,
                           .arena = arena, .result = result,   .error = error};
    corrector.sink = half_written ? (CorrectionSink){0} : sink;
    corrector.blocks = (BlockCache){scanner->journals.source, .block_bytes = BLOCK_BYTES};
    corrector.failed = !store_scanner_simulate_rebuild(scanner, &corrector.replay, error);
    if (!corrector.failed) {
        Number uncorrected = half_written ? checksum_of(&corrector.replay.set) : UNKNOWN;
        open_index(&corrector);
        correct_destinations(&corrector);
        compare_prepared(&corrector, &scanner->replay, &corrector.replay,
                         "is prepared, and would be lost");
        compare_prepared(&corrector, &corrector.replay, &scanner->replay,
                         "has ended, and would be prepared again");
        add_last_file(&corrector);
        if (half_written)
            give_up_corrections(&corrector, half_written);
        result->checksum = half_written ? uncorrected : checksum_of(&corrector.replay.set);
    }
    free(corrector.subscriptions.items);
    free(corrector.pending.items);
    free(corrector.entries.items);
    buf_free(&corrector.batch);
    buf_free(&corrector.file);
    block_cache_free(&corrector.blocks);
    index_close(&corrector.index);
    replay_free(&corrector.replay);
    store_scanner_disconnect(scanner);
    return !corrector.failed;
}
