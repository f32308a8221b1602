#include "actions/repair/scans.h"

#include "actions/repair/cross_check.h"
#include "actions/repair/merge.h"
#include "probes/base/format.h"
#include "probes/messages/browse_limits.h"
#include "probes/model/names.h"

static void add_db_data_facts(RecordIndex *index, RepairStore *store, const StoreScan *scan,
                              bool live)
{
    FOR_EACH (const Flaw, flaw, scan->damage)
        if (flaw->kind == FLAW_MISSING)
            record_index_add_gap(index, store,
                                 (JournalGap){GAP_DAMAGE, journal_pos(flaw->file, 0), UNKNOWN,
                                              "the file is missing", IN_STORE, true});
    FOR_EACH (const RebuildChange, change, scan->rebuild_changes) {
        if (change->kind != SCANNED_QUEUE)
            continue;
        RepairDestination *destination =
            record_index_destination(index, DESTINATION_QUEUE, queue_in_address(change->name));
        destination->maybe_deleted = !known(change->now);
        if (known(change->now) && scan->damage.count && !live)
            destination->db_data_pending = change->now;
    }
}

/* Whether a file can go without a trace in db.data, although its messages are pending. Under
 * persistJMSRedelivered they move on to a later file. */
static bool may_forget_files(const BrokerXml *xml)
{
    FOR_EACH (const JournalFlags, journal, xml->journals)
        if (journal->ignores_missing != NO || journal->rebuilds_index != NO)
            return true;
    return browse_may_mark_redelivered(xml);
}

bool repair_scan_old(Task *task, const KahaStore *kaha_store, KahaSource *reader, bool live)
{
    Repair *repair = task->state;
    StoreScanner *scanner = store_scanner_open(
        reader, kaha_store, (StoreScannerOptions){.pair = task->pair->name}, &task->error);
    if (!scanner)
        return false;
    const StoreScan *scan = store_scanner_result(scanner);
    RepairStore *store = record_index_store(repair->index, kaha_store->directory);
    add_db_data_facts(repair->index, store, scan, live);
    store->deletions_are_clean_ups =
        scan->rebuild_known && !may_forget_files(&task_installation(task, repair->survivor)->xml);
    if (live || scan->damage.count || scan->two_writers.count)
        store_scanner_free(scanner);
    else
        *ARRAY_PUSH(task->arena, repair->intact_stores) = (IntactStore){store, scanner};
    return true;
}

void repair_free_scans(Repair *repair)
{
    FOR_EACH (const IntactStore, scanned, repair->intact_stores)
        store_scanner_free(scanned->scanner);
    repair->intact_stores.count = 0;
}

/* What only db.data knows */

typedef struct {
    Arena *arena;
    ScannedIds found;
} IdCollector;

static bool collect_id(void *context, const KahaRecord *record, Error *error)
{
    (void)error;
    IdCollector *collector = context;
    *ARRAY_PUSH(collector->arena, collector->found.ids) = arena_strndup(
        collector->arena, (const char *)record->message_id.data, record->message_id.length);
    return true;
}

/* Takes a queue's or a subscription's messages from the scan, unless some records are gone. */
static bool read_scanned_ids(Task *task, const IntactStore *scanned, const char *name,
                             ScannedIds *ids)
{
    Repair *repair = task->state;
    IdCollector collector = {repair->index->arena, {.known = true}};
    Number gone;
    if (!store_scanner_read_pending(scanned->scanner, name, collect_id, &collector, &gone,
                                    &task->error))
        return false;
    SORT(collector.found.ids, name_compare);
    if (!gone)
        *ids = collector.found;
    return true;
}

static bool has_more(const RecordIndex *index, const IntactStore *scanned,
                     const ScannedDestination *in_store)
{
    return planned_pending(index, scanned->store, in_store, false) > in_store->pending;
}

static bool follow_db_data_for(Task *task, const IntactStore *scanned,
                               RepairDestination *destination, bool *changed)
{
    const RecordIndex *index = ((Repair *)task->state)->index;
    const StoreScan *scan = store_scanner_result(scanned->scanner);
    const char *address = repair_destination_address(task->arena, destination);
    const ScannedDestination *in_store = scan_destination(scan, address);
    if (destination->kind == DESTINATION_QUEUE &&
        (in_store ? has_more(index, scanned, in_store) : destination->maybe_deleted)) {
        *changed = true;
        if (!read_scanned_ids(task, scanned, address, &destination->scanned_ids))
            return false;
    }
    FOR_EACH (RepairDurable *const, each, destination->durables) {
        RepairDurable *durable = *each;
        in_store = scan_destination(scan, durable->key);
        if (!durable->is_kept ||
            (in_store && !durable->recreated && !has_more(index, scanned, in_store)))
            continue;
        *changed = true;
        durable->deleted = !in_store;
        if (in_store && !read_scanned_ids(task, scanned, durable->key, &durable->scanned_ids))
            return false;
    }
    return true;
}

static bool is_still_prepared(const Repair *repair, const RepairTransaction *tx)
{
    FOR_EACH (const IntactStore, scanned, repair->intact_stores)
        FOR_EACH (const OpenTransaction, open, store_scanner_result(scanned->scanner)->transactions)
            if (transaction_is_scanned_as(tx, open->name))
                return true;
    return false;
}

static bool trusts_db_data(const IntactStore *scanned)
{
    return store_scanner_result(scanned->scanner)->rebuild_known &&
           !store_damaged_between(scanned->store, 0, UINT64_MAX);
}

/* The clean-up deletes the records that delete a queue, remove a subscription or roll a transaction
 * back, even while it keeps the messages. The merge would bring those messages back, so it follows
 * an intact db.data where that has fewer. */
static bool follow_db_data(Task *task)
{
    Repair *repair = task->state;
    bool changed = false;
    FOR_EACH (const IntactStore, scanned, repair->intact_stores) {
        if (!trusts_db_data(scanned))
            continue;
        FOR_EACH (RepairDestination *const, destination, repair->index->destinations)
            if ((*destination)->store == scanned->store &&
                !follow_db_data_for(task, scanned, *destination, &changed))
                return false;
        FOR_EACH (RepairTransaction *const, tx, repair->index->transactions) {
            if ((*tx)->outcome != TX_PREPARED || (*tx)->ended_in != scanned->store ||
                is_still_prepared(repair, *tx))
                continue;
            transaction_set_outcome(*tx, TX_ROLLED_BACK, scanned->store, (*tx)->ended_at);
            changed = true;
        }
    }
    if (changed)
        repair->merge = merge_sources(repair->index);
    return true;
}

/* Cross-checks */

static bool survivor_was_counted(const RecordIndex *index)
{
    FOR_EACH (RepairDestination *const, destination, index->destinations)
        if (known((*destination)->counted[SIDE_SURVIVOR].pending_at_least))
            return true;
    return false;
}

static bool survivor_was_browsed(const RecordIndex *index)
{
    FOR_EACH (RepairSource *const, source, index->sources)
        if ((*source)->found_in & IN_BROWSE)
            return true;
    return false;
}

bool repair_cross_check(Task *task)
{
    Repair *repair = task->state;
    Arena *arena = task->arena;
    repair->cross_checks = repair->shortfalls = (Strings){0};
    if (!repair->index->contested && !follow_db_data(task))
        return false;
    compare_with_survivor(arena, repair->index, &repair->shortfalls);
    if (survivor_was_counted(repair->index))
        *ARRAY_PUSH(arena, repair->cross_checks) = "the broker's counts before its stop";
    if (survivor_was_browsed(repair->index))
        *ARRAY_PUSH(arena, repair->cross_checks) = "a browse of the broker before its stop";
    if (repair->intact_stores.count && !repair->index->contested) {
        FOR_EACH (const IntactStore, scanned, repair->intact_stores)
            compare_with_scan(arena, repair->index, scanned->store,
                              store_scanner_result(scanned->scanner), false, &repair->shortfalls);
        *ARRAY_PUSH(arena, repair->cross_checks) = "a scan of the old journals that are intact";
    }
    repair_free_scans(repair);
    return true;
}

bool repair_scan_new(Task *task, const RepairStore *store, const char *directory)
{
    Repair *repair = task->state;
    KahaStore kaha_store = {store->directory, directory, NULL, NULL};
    StoreScanner *scanner =
        store_scanner_open(repair->readers[repair->files.broker], &kaha_store,
                           (StoreScannerOptions){.pair = task->pair->name}, &task->error);
    if (!scanner)
        return false;
    const StoreScan *scan = store_scanner_result(scanner);
    Strings problems = {0};
    if (scan->damage.count || scan->version_problem)
        *ARRAY_PUSH(task->arena, problems) = arena_strdup(
            task->arena, scan->damage.count ? scan->damage.items[0].text : scan->version_problem);
    compare_with_scan(task->arena, repair->index, store, scan, true, &problems);
    store_scanner_free(scanner);
    return !problems.count ||
           TASK_FAIL(
               task,
               "the new store is not what was to be written: %s. Check the storage that it is on",
               problems.items[0]);
}

bool repair_check_shortfalls(Task *task)
{
    const Repair *repair = task->state;
    Number others = (Number)repair->shortfalls.count - 1;
    if (others < 0 || request_has(task->request, "--unverified"))
        return true;
    return TASK_FAIL(
        task,
        "%s%s. To keep these messages, let consumers take them, or save the queue with `amqtop "
        "export QUEUE --output FILE`. Then run `amqtop repair --unverified` to continue without "
        "them. The file also has the messages that the repair keeps, so restore it to a spare "
        "queue: `amqtop restore FILE --to SPARE`",
        repair->shortfalls.items[0],
        others ? arena_printf(task->arena, " (and %s like it)",
                              format_plural(task->arena, others, "shortfall"))
               : "");
}
