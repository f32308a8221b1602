/* One tenant's pending messages: reading them, and forecasting their removal. */
#include "probes/kahadb/scan/store_scanner_pending.h"

enum { MAX_SUBSCRIPTION_BYTES = 512 * 1024 };

static int compare_entries(const void *a, const void *b)
{
    return ORDER(((const BacklogEntry *)a)->message, ((const BacklogEntry *)b)->message);
}

static const PendingMessage *message_of(const StoreScanner *scanner, const BacklogEntry *entry)
{
    return &scanner->replay.set.messages.items[entry->message];
}

BacklogEntries store_scanner_backlog(const StoreScanner *scanner, size_t target)
{
    BacklogEntries entries = {0};
    for (uint32_t i = 0; i < scanner->usage.owners.count; i++) {
        const BacklogOwner *owner = &scanner->usage.owners.items[i];
        if (!owner_is(owner, target))
            continue;
        FOR_EACH (const uint32_t, member, owner->destination->members) {
            BacklogEntry entry = {*member, i};
            const PendingMessage *message = message_of(scanner, &entry);
            if (owner->subscription ? subscription_has_pending(owner->subscription, message)
                                    : message->references)
                *HEAP_PUSH(entries) = entry;
        }
    }
    SORT(entries, compare_entries);
    return entries;
}

static bool repeats(BacklogEntries entries, const BacklogEntry *entry)
{
    return entry > entries.items && entry[-1].message == entry->message;
}

bool pending_read_record(BlockCache *blocks, const char *path, const PendingMessage *message,
                         KahaRecord *record, Error *error)
{
    ByteSpan bytes = {0};
    if (!block_cache_read(blocks, path, pos_offset(message->pos), message->size, &bytes, error)) {
        if (error->kind != ERROR_NOT_FOUND)
            return false;
        *error = (Error){0};
    }
    if (!bytes.length || !kaha_next_record(&bytes, record) ||
        (record->command != KAHA_ADD && record->command != KAHA_UPDATE) ||
        !fingerprints_equal(fingerprint_of(record->message_id), message->id))
        *record = (KahaRecord){0};
    return true;
}

bool store_scanner_read_pending(StoreScanner *scanner, const char *target, PendingVisitor *visit,
                                void *context, Number *gone, Error *error)
{
    BacklogEntries entries =
        store_scanner_backlog(scanner, file_usage_row(&scanner->usage, target));
    BlockCache blocks = {scanner->journals.source, .block_bytes = RECORD_BLOCK_BYTES};
    bool ok = true;
    *gone = 0;
    for (const BacklogEntry *entry = entries.items;
         ok && entry && entry < entries.items + entries.count; entry++) {
        KahaRecord record;
        const PendingMessage *message = message_of(scanner, entry);
        const char *path = journal_set_find(&scanner->journals, pos_file(message->pos))->file.path;
        if (repeats(entries, entry) ||
            !(ok = pending_read_record(&blocks, path, message, &record, error)))
            continue;
        if (record.whole.data)
            ok = visit(context, &record, error);
        else
            ++*gone;
    }
    block_cache_free(&blocks);
    free(entries.items);
    return ok;
}

Number store_scanner_count_first(const StoreScanner *scanner, const char *target, Number bytes)
{
    BacklogEntries entries =
        store_scanner_backlog(scanner, file_usage_row(&scanner->usage, target));
    size_t count = 0;
    Number sum = 0;
    while (count < entries.count && sum < bytes)
        sum += message_of(scanner, &entries.items[count++])->size;
    free(entries.items);
    return sum == bytes ? (Number)count : UNKNOWN;
}

static ByteSpan read_subscription(StoreScanner *scanner, const BacklogOwner *owner)
{
    const char *path = scanner->journals.loaded.items[owner->record_file].file.path;
    Buf bytes = {0};
    Error unread;
    KahaRecord record = {0};
    bool read = kaha_read(scanner->journals.source, path, pos_offset(owner->subscription->record),
                          MAX_SUBSCRIPTION_BYTES, &bytes, &unread);
    ByteSpan rest = bytes_of(&bytes), info = {0};
    if (read && rest.length && kaha_next_record(&rest, &record) &&
        record.command == KAHA_SUBSCRIPTION)
        info = bytes_copy(scanner->journals.arena, record.payload);
    buf_free(&bytes);
    return info;
}

ByteSpan store_scanner_read_subscription(StoreScanner *scanner, const char *target)
{
    size_t number = file_usage_row(&scanner->usage, target);
    FOR_EACH (const BacklogOwner, owner, scanner->usage.owners)
        if (owner->target == number && owner->record_file != NO_INDEX)
            return read_subscription(scanner, owner);
    return (ByteSpan){0};
}

/* Forecasts */

typedef struct {
    const StoreScanner *scanner;
    PurgeScope scope;
    ARRAY(Fingerprint) ids;
    bool *left, *taken; /* for each file: whether any of the tenant's messages in it are */
    PurgeForecast forecast;
} Forecaster;

static int compare_ids(const void *a, const void *b)
{
    const Fingerprint *left = a, *right = b;
    return left->low != right->low ? ORDER(left->low, right->low) : ORDER(left->high, right->high);
}

static bool is_in_scope(const Forecaster *forecaster, const PendingMessage *message)
{
    PurgeScope scope = forecaster->scope;
    return (scope.first <= 0 || forecaster->forecast.messages < scope.first) &&
           (scope.sent_before <= 0 ||
            (known(message->sent_at) && message->sent_at < scope.sent_before)) &&
           (!scope.ids || FIND(&message->id, forecaster->ids, compare_ids));
}

/* Such an ack also has the transaction's id twice, and its consumer's id. */
enum { TRANSACTED_ACK_BYTES = 156 };

static void count_messages(Forecaster *forecaster, size_t target)
{
    const FileUsage *usage = &forecaster->scanner->usage;
    BacklogEntries entries = store_scanner_backlog(forecaster->scanner, target);
    bool in_scope = false;
    FOR_EACH (const BacklogEntry, entry, entries) {
        const PendingMessage *message = message_of(forecaster->scanner, entry);
        if (!repeats(entries, entry)) {
            in_scope = is_in_scope(forecaster, message);
            forecaster->forecast.messages += in_scope;
        }
        (in_scope ? forecaster->taken : forecaster->left)[file_usage_index(usage, message->pos)] =
            true;
        if (in_scope)
            forecaster->forecast.ack_bytes +=
                owner_ack_bytes(&usage->owners.items[entry->owner]) +
                (forecaster->scope.transacted ? TRANSACTED_ACK_BYTES : 0);
    }
    free(entries.items);
}

static void count_files(Forecaster *forecaster, Arena *arena, GcInput input)
{
    const StoreScanner *scanner = forecaster->scanner;
    PurgeForecast *forecast = &forecaster->forecast;
    GcResult after = gc_simulate(&scanner->usage, input);
    for (size_t file = 0; file < scanner->usage.current; file++) {
        const KahaFile *listed = &scanner->journals.loaded.items[file].file;
        forecast->acks_stay |=
            forecast->ack_bytes && forecaster->taken[file] && !after.deleted[file];
        if (gc_result_frees_file(&scanner->baseline, &after, file)) {
            *ARRAY_PUSH(arena, forecast->files) = listed->id;
            forecast->bytes_freed += listed->bytes;
        }
    }
    gc_result_free(&after);
}

PurgeForecast store_scanner_forecast(const StoreScanner *scanner, Arena *arena, PurgeScope scope)
{
    size_t target = file_usage_row(&scanner->usage, scope.target),
           files = scanner->usage.files.count;
    if (target == NO_INDEX)
        return (PurgeForecast){0};
    Forecaster forecaster = {scanner, scope, .left = arena_alloc(arena, files, sizeof(bool)),
                             .taken = arena_alloc(arena, files, sizeof(bool))};
    if (scope.ids)
        FOR_EACH (const char *, id, *scope.ids)
            *HEAP_PUSH(forecaster.ids) = fingerprint_of_text(*id);
    SORT(forecaster.ids, compare_ids);
    count_messages(&forecaster, target);
    free(forecaster.ids.items);

    bool whole = scope.first <= 0 && scope.sent_before <= 0 && !scope.ids;
    if (whole && scanner->usage.destinations.items[target].kind == SCANNED_SUBSCRIPTION)
        forecaster.forecast.ack_bytes = 0;
    count_files(&forecaster, arena, (GcInput){target, whole ? NULL : forecaster.left});
    return forecaster.forecast;
}
