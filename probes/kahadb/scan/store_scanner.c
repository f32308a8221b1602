#include "probes/kahadb/scan/store_scanner.h"

#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/kahadb/scan/pending_records.h"
#include "probes/kahadb/scan/pins.h"
#include "probes/kahadb/scan/rebuild_changes.h"
#include "probes/kahadb/scan/reconcile.h"

typedef struct {
    StoreScanner *scanner;
    const KahaStore *store;
    StoreScannerOptions options;
    Error *error;

    KahaIndex opened;
    KahaIndex *index; /* points to `opened`, or is NULL if the index is unusable */
    RebuildChanges rebuild;
    MissingFiles missing;
} ScanRun;

static bool is_tx_store(const KahaStore *store)
{
    return str_equal(path_name(store->path), "txStore");
}

/* A missing, unreadable or malformed file need not end the scan, as any other error does. */
static bool is_file_error(const Error *error)
{
    return error->kind == ERROR_NOT_FOUND || error->kind == ERROR_MALFORMED ||
           error->kind == ERROR_FORBIDDEN;
}

static bool continue_without_index(ScanRun *run)
{
    StoreScan *scan = run->scanner->scan;
    if (!is_file_error(run->error))
        return false;
    scan->index_problem = run->error->kind == ERROR_NOT_FOUND
                              ? "the store has no db.data"
                              : arena_strdup(shared_arena(scan), run->error->text);
    *run->error = (Error){0};
    return true;
}

/* The index is opened before the journal files are read, so that they are at least as new. */
static bool open_index(ScanRun *run)
{
    if (is_tx_store(run->store))
        return true;
    bool opened = index_open(&run->opened, run->scanner->journals.source,
                             run->scanner->index_directory, run->error);
    run->scanner->scan->openwire_version = run->opened.openwire_version;
    if (!opened)
        return continue_without_index(run);
    if (run->opened.checkpoint)
        run->index = &run->opened;
    else
        run->scanner->scan->index_problem = "the index has had no checkpoint yet";
    return true;
}

static bool apply_tx_store(const StoreScanner *scanner, Replay *replay, Error *error)
{
    if (!scanner->tx_store || !replay_needs_tx_store(replay))
        return true;
    JournalSet journals;
    bool done = journal_set_open(&journals, scanner->journals.source, scanner->pair,
                                 scanner->tx_store, error) &&
                journal_set_read(&journals, error) &&
                replay_apply_tx_store(replay, &journals, error);
    journal_set_close(&journals);
    if (done || !is_file_error(error))
        return done;
    *error = (Error){0};
    return true;
}

bool store_scanner_simulate_rebuild(const StoreScanner *scanner, Replay *replay, Error *error)
{
    return replay_run(replay, &scanner->journals, NULL, REPLAY_REBUILD, error) &&
           apply_tx_store(scanner, replay, error);
}

static bool add_rebuild_rows(ScanRun *run)
{
    Replay replay;
    bool done = store_scanner_simulate_rebuild(run->scanner, &replay, run->error);
    rebuild_changes_add(&run->rebuild, run->scanner->journals.arena, &replay.set, false);
    replay_free(&replay);
    return done;
}

/* The marker file is next to the lock: in the store's directory, or with mKahaDB its parent. */
static bool has_contested_marker(const ScanRun *run)
{
    JournalSet *journals = &run->scanner->journals;
    const char *marker =
        path_resolve(journals->arena, journals->directory,
                     run->store->tx_store ? "../.amqtop/contested" : ".amqtop/contested");
    Buf start = {0};
    bool exists = kaha_read(journals->source, marker, 0, 1, &start, &(Error){0});
    buf_free(&start);
    return exists;
}

static bool reconcile_with_index(ScanRun *run)
{
    StoreScanner *scanner = run->scanner;
    const StoreScan *scan = scanner->scan;
    bool trust_index = !run->options.contested && !scan->damage.count && !scan->two_writers.count &&
                       !has_contested_marker(run);
    Reconciliation work = {&scanner->replay, &scanner->journals, run->index, scan,
                           trust_index,      &run->missing};
    if (!reconcile(&work, run->error))
        return continue_without_index(run);
    scanner->index_trusted = trust_index;
    return true;
}

static bool replay_journals(ScanRun *run)
{
    Replay *replay = &run->scanner->replay;
    JournalSet *journals = &run->scanner->journals;
    if (is_tx_store(run->store))
        return replay_run(replay, journals, NULL, REPLAY_TX_STORE, run->error);
    bool once = replay_modes_agree(journals, run->index);
    if ((!once && !add_rebuild_rows(run)) ||
        !replay_run(replay, journals, run->index, REPLAY_HISTORY, run->error) ||
        !apply_tx_store(run->scanner, replay, run->error))
        return false;
    if (once)
        rebuild_changes_add(&run->rebuild, journals->arena, &replay->set, false);
    return !run->index || reconcile_with_index(run);
}

static void find_missing_ack_files(ScanRun *run, const FileSummary *summary)
{
    JournalSet *journals = &run->scanner->journals;
    const AckLink *links = SUMMARY_ITEMS(summary, SUMMARY_ACK_MAP, AckLink);
    for (size_t i = 0; i < SUMMARY_COUNT(summary, SUMMARY_ACK_MAP, AckLink); i++)
        if (!journal_set_was_listed(journals, links[i].to))
            *ARRAY_PUSH(journals->arena, run->missing) = (MissingFile){.id = links[i].to};
}

static bool find_file_usage(ScanRun *run)
{
    StoreScanner *scanner = run->scanner;
    JournalSet *journals = &scanner->journals;
    const LoadedJournal *map = journal_set_last_ack_map(journals);
    FileSummary spare = {0};
    const FileSummary *summary = map && map->facts.ack_map_is_valid
                                     ? journal_set_summary(journals, map, &spare, run->error)
                                     : &spare;
    if (summary) {
        scanner->usage = file_usage_make(journals->arena, &scanner->replay, journals,
                                         bytes_of(&summary->parts[SUMMARY_ACK_MAP]));
        if (ack_map_is_current(journals, run->index))
            find_missing_ack_files(run, summary);
    }
    file_summary_free(&spare);
    return summary != NULL;
}

static void report(ScanRun *run, bool unchanged)
{
    StoreScanner *scanner = run->scanner;
    StoreScan *scan = scanner->scan;
    damage_add_missing(scan, &scanner->journals, run->missing);
    damage_assess_version(scan, &scanner->replay.set);
    scan->rebuild_known = unchanged && run->index && !scan->index_problem;
    rebuild_changes_add(&run->rebuild, scanner->journals.arena, &scanner->replay.set, true);
    rebuild_changes_report(run->rebuild, scan);
    scanner->baseline = gc_simulate(&scanner->usage, (GcInput){NO_INDEX, NULL});
    pins_report(scan, &scanner->replay, &scanner->usage, &scanner->baseline);
}

static bool scan_store(ScanRun *run, KahaSource *source)
{
    StoreScanner *scanner = run->scanner;
    JournalSet *journals = &scanner->journals;
    kaha_set_progress(source, 0, 0);
    if (!journal_set_open(journals, source, run->options.pair, scanner->scan->path, run->error))
        return false;
    const KahaStore *store = run->store;
    scanner->pair = arena_strdup(journals->arena, run->options.pair);
    scanner->tx_store = arena_strdup(journals->arena, store->tx_store);
    scanner->index_directory = arena_strdup(
        journals->arena, store->index_directory ? store->index_directory : store->path);
    if (!open_index(run) || !journal_set_read(journals, run->error))
        return false;
    damage_assess(scanner->scan, journals, run->index);
    bool unchanged = false;
    if (!replay_journals(run) || !find_file_usage(run) ||
        !journal_set_relist(journals, &unchanged, run->error))
        return false;
    report(run, unchanged);
    return true;
}

StoreScanner *store_scanner_open(KahaSource *source, const KahaStore *store,
                                 StoreScannerOptions options, Error *error)
{
    StoreScanner *scanner = xcalloc(1, sizeof *scanner);
    StoreScan *scan = scanner->scan = SHARED_NEW(StoreScan);
    scan->directory = arena_strdup(shared_arena(scan), store->directory);
    scan->path = arena_strdup(shared_arena(scan), store->path);
    scan->openwire_version = UNKNOWN;
    Number read_before = kaha_bytes_read(source);
    ScanRun run = {scanner, store, options, .error = error};
    bool done = scan_store(&run, source);
    index_close(&run.opened);
    kaha_set_progress(source, 0, 0);
    scan->bytes_read = kaha_bytes_read(source) - read_before;
    scan->scanned_at = clock_wall();
    if (done)
        return scanner;
    store_scanner_free(scanner);
    return NULL;
}

void store_scanner_free(StoreScanner *scanner)
{
    if (!scanner)
        return;
    gc_result_free(&scanner->baseline);
    replay_free(&scanner->replay);
    journal_set_close(&scanner->journals);
    shared_release(scanner->scan);
    free(scanner);
}

const StoreScan *store_scanner_result(const StoreScanner *scanner)
{
    return scanner->scan;
}

void store_scanner_disconnect(StoreScanner *scanner)
{
    kaha_source_disconnect(scanner->journals.source);
}

/* Reading pending messages */

enum { MAX_SUBSCRIPTION_BYTES = 512 * 1024 };

static int compare_entries(const void *a, const void *b)
{
    return ORDER(((const BacklogEntry *)a)->message, ((const BacklogEntry *)b)->message);
}

static const PendingMessage *message_of(const StoreScanner *scanner, const BacklogEntry *entry)
{
    return &scanner->replay.set.messages.items[entry->message];
}

BacklogEntries store_scanner_backlog(const StoreScanner *scanner, size_t row)
{
    BacklogEntries entries = {0};
    size_t owners = 0;
    for (uint32_t i = 0; i < scanner->usage.owners.count; i++) {
        const BacklogOwner *owner = &scanner->usage.owners.items[i];
        if (!owner_is(owner, row))
            continue;
        owners++;
        FOR_EACH (const uint32_t, member, owner->destination->members) {
            BacklogEntry entry = {*member, i};
            if (backlog_has(owner->subscription, message_of(scanner, &entry)))
                *HEAP_PUSH(entries) = entry;
        }
    }
    if (owners > 1)
        SORT(entries, compare_entries);
    return entries;
}

/* Whether the entry is the previous entry's message, for another subscription. */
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
    *record = pending_record_parse(bytes, message);
    return true;
}

PendingIndexes store_scanner_pending(const StoreScanner *scanner, const char *target)
{
    BacklogEntries entries =
        store_scanner_backlog(scanner, file_usage_row(&scanner->usage, target));
    PendingIndexes indexes = {0};
    FOR_EACH (const BacklogEntry, entry, entries)
        if (!repeats(entries, entry))
            *HEAP_PUSH(indexes) = entry->message;
    free(entries.items);
    return indexes;
}

typedef struct {
    PendingVisitor *visit;
    void *context;
    Number gone;
} PendingRead;

static bool visit_unless_gone(void *context, const KahaRecord *record, Error *error)
{
    PendingRead *read = context;
    read->gone += !record->whole.data;
    return !record->whole.data || read->visit(read->context, record, error);
}

bool store_scanner_read_pending(StoreScanner *scanner, const char *target, PendingVisitor *visit,
                                void *context, Number *gone, Error *error)
{
    PendingIndexes indexes = store_scanner_pending(scanner, target);
    PendingRead read = {visit, context, 0};
    PendingRecords request = {&scanner->journals, &scanner->replay.set,       indexes.items,
                              indexes.count,      .visit = visit_unless_gone, .context = &read};
    bool ok = pending_records_read(&request, error);
    *gone = read.gone;
    free(indexes.items);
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
    KahaRecord record = {0};
    bool read = kaha_read(scanner->journals.source, path, pos_offset(owner->subscription->record),
                          MAX_SUBSCRIPTION_BYTES, &bytes, &(Error){0});
    ByteSpan rest = bytes_of(&bytes), info = {0};
    if (read && rest.length && kaha_next_record(&rest, &record) &&
        record.command == KAHA_SUBSCRIPTION)
        info = bytes_copy(scanner->journals.arena, record.payload);
    buf_free(&bytes);
    return info;
}

ByteSpan store_scanner_read_subscription(StoreScanner *scanner, const char *target)
{
    size_t row = file_usage_row(&scanner->usage, target);
    FOR_EACH (const BacklogOwner, owner, scanner->usage.owners)
        if (owner->row == row && owner->record_file != NO_INDEX)
            return read_subscription(scanner, owner);
    return (ByteSpan){0};
}

/* Forecasts */

typedef struct {
    const StoreScanner *scanner;
    PurgeScope scope;
    ARRAY(Fingerprint) ids;
    bool *left, *taken; /* for each file: whether messages of the target stay, and are purged */
    PurgeForecast forecast;
} Forecaster;

static bool is_in_scope(const Forecaster *forecaster, const PendingMessage *message)
{
    PurgeScope scope = forecaster->scope;
    return (scope.first <= 0 || forecaster->forecast.messages < scope.first) &&
           (scope.sent_before <= 0 ||
            (known(message->sent_at) && message->sent_at < scope.sent_before)) &&
           (!scope.ids || FIND(&message->id, forecaster->ids, fingerprint_compare));
}

/* An ack in a transaction also has the transaction's id twice, and the consumer's id. */
enum { TRANSACTED_ACK_BYTES = 156 };

static void count_messages(Forecaster *forecaster, size_t row)
{
    const FileUsage *usage = &forecaster->scanner->usage;
    BacklogEntries entries = store_scanner_backlog(forecaster->scanner, row);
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
    size_t row = file_usage_row(&scanner->usage, scope.target), files = scanner->usage.files.count;
    if (row == NO_INDEX)
        return (PurgeForecast){0};
    Forecaster forecaster = {scanner, scope, .left = arena_alloc(arena, files, sizeof(bool)),
                             .taken = arena_alloc(arena, files, sizeof(bool))};
    if (scope.ids)
        FOR_EACH (const char *, id, *scope.ids)
            *HEAP_PUSH(forecaster.ids) = fingerprint_of_text(*id);
    SORT(forecaster.ids, fingerprint_compare);
    count_messages(&forecaster, row);
    free(forecaster.ids.items);

    bool whole = scope.first <= 0 && scope.sent_before <= 0 && !scope.ids;
    if (whole && scanner->usage.rows.items[row].kind == SCANNED_SUBSCRIPTION)
        forecaster.forecast.ack_bytes = 0;
    count_files(&forecaster, arena, (GcInput){row, whole ? NULL : forecaster.left});
    return forecaster.forecast;
}
