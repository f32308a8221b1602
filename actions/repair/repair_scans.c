/* The journal scan's part in a repair. It shares no judgement with the ruling, so it is a witness
 * of the old store and of the new. It also reads the old index, which alone can tell a missing file
 * from one that was cleaned up, or knows of a deletion whose record was. */
#include "actions/repair/repair.h"
#include "actions/repair/repair_witnesses.h"
#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/model/names.h"

static const char *part_path(Task *task, const StorePart *part, Gathering gathering)
{
    return gathering == GATHER_AFTER_SWAP
               ? store_part_path_in(task->arena, part, repair_path(task, "old"))
               : part->path;
}

KahaStore repair_store_of(Task *task, const StorePart *part, Gathering gathering)
{
    const Repair *repair = task->state;
    const char *path = part_path(task, part, gathering);
    KahaStore store = {part->directory, path,
                       gathering == GATHER_AFTER_SWAP ? path : part->index_path, NULL};
    FOR_EACH (const StorePart, other, repair->files.parts)
        if (other->kind == STORE_TRANSACTIONS)
            store.tx_store = part_path(task, other, gathering);
    return store;
}

static void note_index(Docket *docket, Volume *volume, const StoreScan *scan, bool live)
{
    FOR_EACH (const Flaw, flaw, scan->damage)
        if (flaw->kind == FLAW_MISSING)
            docket_break(docket, volume,
                         (Break){BREAK_DAMAGE, journal_pos(flaw->file, 0), UNKNOWN,
                                 "the file is missing", IN_STORE, true});
    FOR_EACH (const RebuildChange, change, scan->rebuild_changes) {
        if (change->kind != TENANT_QUEUE)
            continue;
        Lane *lane = docket_lane(docket, DESTINATION_QUEUE, queue_in_address(change->name));
        lane->maybe_deleted = !known(change->now);
        if (known(change->now) && scan->damage.count && !live)
            lane->index_pending = change->now;
    }
}

bool repair_scan_old(Task *task, const KahaStore *store, KahaSource *source, bool live)
{
    Repair *repair = task->state;
    StoreScanner *scanner = store_scanner_open(
        source, store, (StoreScannerOptions){.pair = task->pair->name}, &task->error);
    if (!scanner)
        return false;
    const StoreScan *scan = store_scanner_result(scanner);
    Volume *volume = docket_volume(repair->docket, store->directory);
    note_index(repair->docket, volume, scan, live);
    if (live || scan->damage.count || scan->two_writers.count)
        store_scanner_free(scanner);
    else
        *ARRAY_PUSH(task->arena, repair->sound) = (SoundStore){volume, scanner};
    return true;
}

void repair_forget_scans(Repair *repair)
{
    FOR_EACH (const SoundStore, store, repair->sound)
        store_scanner_free(store->scanner);
    repair->sound.count = 0;
}

/* What only the index knows */

typedef struct {
    Arena *arena;
    IndexedIds found;
} IdCollector;

static bool collect_id(void *context, const KahaRecord *record, Error *error)
{
    (void)error;
    IdCollector *collector = context;
    *ARRAY_PUSH(collector->arena, collector->found.ids) = arena_strndup(
        collector->arena, (const char *)record->message_id.data, record->message_id.length);
    return true;
}

/* Takes the scan's word for which messages a queue or a subscription has. */
static bool take_ids(Task *task, const SoundStore *store, const char *tenant, IndexedIds *ids)
{
    Repair *repair = task->state;
    IdCollector collector = {repair->docket->arena, {.known = true}};
    Number gone;
    if (!store_scanner_read_pending(store->scanner, tenant, collect_id, &collector, &gone,
                                    &task->error))
        return false;
    SORT(collector.found.ids, name_compare);
    if (!gone)
        *ids = collector.found;
    return true;
}

static bool has_more(const Docket *docket, const SoundStore *store, const Tenant *tenant)
{
    return ruling_pending_for(docket, store->volume, tenant, false) > tenant->pending;
}

static bool follow_index_for(Task *task, const SoundStore *store, Lane *lane, bool *changed)
{
    const Docket *docket = ((Repair *)task->state)->docket;
    const StoreScan *scan = store_scanner_result(store->scanner);
    const char *address = lane_address(task->arena, lane);
    const Tenant *tenant = scan_tenant(scan, address);
    if (lane->kind == DESTINATION_QUEUE &&
        (tenant ? has_more(docket, store, tenant) : lane->maybe_deleted)) {
        *changed = true;
        if (!take_ids(task, store, address, &lane->indexed))
            return false;
    }
    FOR_EACH (Durable *const, each, lane->durables) {
        Durable *durable = *each;
        tenant = scan_tenant(scan, durable->key);
        if (!durable->lives || (tenant && !durable->recreated && !has_more(docket, store, tenant)))
            continue;
        *changed = true;
        durable->deleted = !tenant;
        if (tenant && !take_ids(task, store, durable->key, &durable->indexed))
            return false;
    }
    return true;
}

static bool is_still_prepared(const Repair *repair, const Deal *deal)
{
    FOR_EACH (const SoundStore, store, repair->sound)
        FOR_EACH (const OpenTransaction, open, store_scanner_result(store->scanner)->transactions)
            if (deal_is_scanned_as(deal, open->name))
                return true;
    return false;
}

static bool has_trusted_index(const SoundStore *store)
{
    return store_scanner_result(store->scanner)->rebuild_known &&
           !volume_damaged_between(store->volume, 0, UINT64_MAX);
}

/* Clean-up deletes the records that delete a queue, end a subscription or roll a transaction back,
 * while it keeps the messages. A replay would bring those back, and a sound index says not to. */
static bool follow_indexes(Task *task)
{
    Repair *repair = task->state;
    bool changed = false;
    FOR_EACH (const SoundStore, store, repair->sound) {
        if (!has_trusted_index(store))
            continue;
        FOR_EACH (Lane *const, lane, repair->docket->lanes)
            if ((*lane)->volume == store->volume && !follow_index_for(task, store, *lane, &changed))
                return false;
        FOR_EACH (Deal *const, deal, repair->docket->deals) {
            if ((*deal)->ending != ENDING_PREPARED || (*deal)->ended_in != store->volume ||
                is_still_prepared(repair, *deal))
                continue;
            docket_end_deal(*deal, ENDING_ROLLED_BACK, store->volume, (*deal)->ended_at);
            changed = true;
        }
    }
    if (changed)
        repair->ruling = ruling_make(repair->docket);
    return true;
}

/* Witnesses */

static bool survivor_was_counted(const Docket *docket)
{
    FOR_EACH (Lane *const, lane, docket->lanes)
        if (known((*lane)->counted[SIDE_SURVIVOR].pending_at_least))
            return true;
    return false;
}

static bool survivor_was_browsed(const Docket *docket)
{
    FOR_EACH (Witness *const, witness, docket->witnesses)
        if ((*witness)->found_in & IN_FRESH)
            return true;
    return false;
}

bool repair_consult_witnesses(Task *task)
{
    Repair *repair = task->state;
    Arena *arena = task->arena;
    repair->witnesses = repair->shortfalls = (Strings){0};
    if (!repair->docket->contested && !follow_indexes(task))
        return false;
    compare_with_survivor(arena, repair->docket, &repair->shortfalls);
    if (survivor_was_counted(repair->docket))
        *ARRAY_PUSH(arena, repair->witnesses) = "the broker's counts before its stop";
    if (survivor_was_browsed(repair->docket))
        *ARRAY_PUSH(arena, repair->witnesses) = "a browse of the broker before its stop";
    if (repair->sound.count && !repair->docket->contested) {
        FOR_EACH (const SoundStore, store, repair->sound)
            compare_with_scan(arena, repair->docket, store->volume,
                              store_scanner_result(store->scanner), false, &repair->shortfalls);
        *ARRAY_PUSH(arena, repair->witnesses) = "a scan of the old journals that are sound";
    }
    repair_forget_scans(repair);
    return true;
}

bool repair_scan_new(Task *task, const Volume *volume, const char *directory)
{
    Repair *repair = task->state;
    KahaStore store = {volume->directory, directory, NULL, NULL};
    StoreScanner *scanner =
        store_scanner_open(repair->readers[repair->files.broker], &store,
                           (StoreScannerOptions){.pair = task->pair->name}, &task->error);
    if (!scanner)
        return false;
    const StoreScan *scan = store_scanner_result(scanner);
    Strings problems = {0};
    if (scan->damage.count || scan->version_problem)
        *ARRAY_PUSH(task->arena, problems) = arena_strdup(
            task->arena, scan->damage.count ? scan->damage.items[0].text : scan->version_problem);
    compare_with_scan(task->arena, repair->docket, volume, scan, true, &problems);
    store_scanner_free(scanner);
    return !problems.count ||
           TASK_FAIL(task, "the new store is not what was to be written: %s. Check that storage",
                     problems.items[0]);
}

bool repair_check_shortfalls(Task *task)
{
    const Repair *repair = task->state;
    Number others = (Number)repair->shortfalls.count - 1;
    if (others < 0 || request_has(task->request, "--unverified"))
        return true;
    return TASK_FAIL(task,
                     "%s%s. To keep them, let consumers take them, or save a queue's with `amqtop "
                     "export QUEUE --output FILE`. Then `amqtop repair --unverified` goes on "
                     "without them. The file also has what the repair keeps, so send it to a spare "
                     "queue: `amqtop restore FILE --to SPARE`",
                     repair->shortfalls.items[0],
                     others ? arena_printf(task->arena, " (and %s like it)",
                                           format_plural(task->arena, others, "shortfall"))
                            : "");
}
