#include "actions/stores/rebuild_plan.h"

#include <sys/param.h>

#include "actions/brokers/outage.h"
#include "actions/brokers/step_hold.h"
#include "actions/brokers/step_stop.h"
#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/model/names.h"

enum { LINES_SHOWN = 10 };

void rebuild_note_list(Task *task, NoteFunction *note, Tone tone, const char *label, Strings lines)
{
    for (size_t i = 0; i < lines.count && i < LINES_SHOWN; i++)
        note(task, tone, i ? "" : label, "%s", lines.items[i]);
    note_left_out(task, note, tone, lines.count, LINES_SHOWN);
}

/* What a rebuild would change */

typedef struct {
    Strings lost, forgotten, reappearing, corrected;
    Strings caveats; /* why the lists may be incomplete */
    bool no_index;   /* One of the old indexes cannot be read. */
    bool damaged;    /* A journal file is damaged or missing. */
} Changes;

static void add(Arena *arena, Strings *list, const char *text)
{
    *ARRAY_PUSH(arena, *list) = text;
}

/* With the corrections, a replay produces exactly the scan's queues and subscriptions. Those differ
 * from the old index only where the index has messages in a lost file, or is distrusted. Returns
 * whether the depth record must include the change. */
static bool classify_change(Task *task, const StoreScan *scan, RebuildChange *change,
                            Changes *changes)
{
    Arena *arena = task->arena;
    const ScannedDestination *destination = scan_destination(scan, change->name);
    if (change->kind == SCANNED_QUEUE && change->now == 0 && !known(change->rebuilt)) {
        add(arena, &changes->forgotten, change->name);
        return true;
    }
    change->rebuilt = destination ? destination->pending : UNKNOWN;
    if (change->rebuilt < change->now)
        add(arena, &changes->lost, change->text);
    if (change->rebuilt <= change->now)
        return change->rebuilt < change->now || !destination;
    add(arena, &changes->reappearing, change->text);
    return !request_has(task->request, DISTRUST_INDEX);
}

static void record_scan(Task *task, const StoreScan *scan, bool stopped, Changes *changes)
{
    Rebuild *rebuild = task->state;
    StoreScan corrected = *scan;
    corrected.rebuild_changes = (StoreScan){0}.rebuild_changes;
    FOR_EACH (const RebuildChange, each, scan->rebuild_changes) {
        RebuildChange change = *each;
        if (classify_change(task, scan, &change, changes))
            *ARRAY_PUSH(task->arena, corrected.rebuild_changes) = change;
    }
    depth_record_add_scan(task->arena, &rebuild->record, &corrected, stopped);
}

static void read_scan(Task *task, const SurveyedStore *store, const StoreScan *scan,
                      Changes *changes)
{
    Arena *arena = task->arena;
    Rebuild *rebuild = task->state;
    const StorePart *part = store->part;
    if (scan->rebuild_problem && !rebuild->objections.journal)
        rebuild->objections.journal = arena_printf(
            arena, "a rebuild would fail, and `amqtop repair%s` fixes that. In %s: %s",
            scan->damage.count ? "" : " --override undamaged", part->path, scan->rebuild_problem);
    FOR_EACH (const Flaw, flaw, scan->damage)
        add(arena, &changes->lost, flaw->text);
    changes->damaged = changes->damaged || scan->damage.count;
    if (scan->version_problem && !known(scan->readable_version))
        add(arena, &changes->lost, scan->version_problem);
    else if (scan->version_problem)
        add(arena, &changes->corrected,
            arena_printf(arena, "%s would stay unreadable, with the wrong OpenWire version",
                         part->path));
    FOR_EACH (const char *, text, store->corrections.uncorrected)
        add(arena, &changes->lost, *text);
    FOR_EACH (const char *, text, store->corrections.corrected)
        add(arena, &changes->corrected, *text);
    changes->no_index = changes->no_index || scan->index_problem;
    const char *why = scan->index_problem;
    if (!why)
        why = "it is being written to, and is checked again once no broker runs";
    if (!scan->rebuild_known)
        add(arena, &changes->caveats, arena_printf(arena, "%s: %s", part->label, why));
}

static bool is_rebuilt(const Rebuild *rebuild, const Store *store)
{
    FOR_EACH_STORE (part, rebuild->work.files)
        if (store && str_equal(part->directory, store->directory))
            return true;
    return false;
}

/* If the old index is unreadable, the running broker can still list the empty queues. */
static void add_forgotten_by_broker(Task *task, Changes *changes)
{
    Arena *arena = task->arena;
    const Rebuild *rebuild = task->state;
    FOR_EACH (const DestinationRow, row, task->now.snapshot->catalog->destinations) {
        const char *name = queue_address(arena, row->destination->name);
        if (row->destination->kind == DESTINATION_QUEUE && row->destination->depth == 0 &&
            is_rebuilt(rebuild, row->store) &&
            !depth_record_find(&rebuild->record, SCANNED_QUEUE, name))
            add(arena, &changes->forgotten, name);
    }
}

/* No index records these destinations as deleted, so they stay and the rebuild is not verified. */
static void add_unknown_to_broker(Task *task, const DepthRecord *counted, Changes *changes)
{
    Rebuild *rebuild = task->state;
    FOR_EACH (DepthEntry, entry, rebuild->record.entries)
        if (entry->before == entry->expected &&
            !depth_record_find(counted, entry->kind, entry->name)) {
            add(task->arena, &changes->reappearing,
                arena_printf(task->arena, "%s is in the journals, and not on the broker",
                             entry->name));
            entry->before = UNKNOWN;
        }
}

/* With no consumer, a backlog can only have grown between the broker's count and the scan. If it
 * shrank and the index agrees with the journal, the rest were non-persistent or have expired. */
static void compare_with_broker(Task *task, const DepthRecord *counted, Changes *changes)
{
    Arena *arena = task->arena;
    Rebuild *rebuild = task->state;
    FOR_EACH (const DepthEntry, entry, counted->entries) {
        const DepthEntry *stored = depth_record_find(&rebuild->record, entry->kind, entry->name);
        Number count = stored && known(stored->before) ? stored->before : 0;
        bool elsewhere = !stored && task->request->operands.count;
        if (entry->exact && !elsewhere && count < entry->before)
            add(arena, changes->no_index ? &changes->lost : &rebuild->unstored,
                arena_printf(arena, "%s had %s on the broker, and has %s in the journals",
                             entry->name, task_messages(task, entry->before),
                             format_count(arena, (double)count)));
    }
    if (changes->no_index && counted->complete)
        add_unknown_to_broker(task, counted, changes);
}

static void plan_risks(Task *task, const Changes *changes)
{
    if (changes->lost.count)
        plan_risk(task, TONE_CRITICAL, "harm", "The rebuild loses data: %s%s",
                  changes->lost.items[0], changes->lost.count > 1 ? ". More is listed below" : "");
    if (changes->reappearing.count)
        plan_risk(task, TONE_WARNING, "harm", "Brings back what was deleted, as listed below");
    if (changes->caveats.count)
        plan_risk(task, TONE_WARNING, "harm",
                  "The old index was not fully compared, so what it alone records may be lost");
    if (!changes->lost.count && !changes->reappearing.count && !changes->caveats.count)
        plan_risk(task, TONE_PLAIN, "harm",
                  "No stored message or subscription is lost or brought back");
}

static void note_changes(Task *task, const Changes *changes)
{
    plan_risks(task, changes);
    rebuild_note_list(task, plan_note, TONE_CRITICAL, "loses", changes->lost);
    if (!changes->lost.count)
        plan_note(task, TONE_PLAIN, "loses", "%s",
                  changes->caveats.count ? "no message that the journals still hold"
                                         : "no message and no subscription");
    if (changes->forgotten.count)
        plan_note(task, TONE_WARNING, "forgets",
                  "%s that no journal record names; amqtop creates each again over Jolokia",
                  format_plural(task->arena, (Number)changes->forgotten.count, "empty queue"));
    rebuild_note_list(task, plan_note, TONE_PLAIN, "", changes->forgotten);
    if (changes->corrected.count)
        plan_note(task, TONE_PLAIN, "corrects",
                  "what a plain replay would get wrong, so that none of this happens:");
    rebuild_note_list(task, plan_note, TONE_PLAIN, "", changes->corrected);
    rebuild_note_list(task, plan_note, TONE_WARNING, "brings back", changes->reappearing);
    if (!changes->reappearing.count && !changes->caveats.count)
        plan_note(task, TONE_PLAIN, "brings back", "nothing");
    if (changes->caveats.count)
        plan_note(task, TONE_WARNING, "not known", "%sThe old index was not fully compared:",
                  changes->no_index ? "A rebuild can also lose empty queues, and bring back "
                                      "deleted queues and subscriptions. "
                                    : "");
    rebuild_note_list(task, plan_note, TONE_PLAIN, "", changes->caveats);

    json_begin_object(&task->json, "replay");
    json_put_texts(&task->json, "loses", changes->lost);
    json_put_texts(&task->json, "forgets", changes->forgotten);
    json_put_texts(&task->json, "brings_back", changes->reappearing);
    json_put_texts(&task->json, "corrects", changes->corrected);
    json_put_texts(&task->json, "not_stored", ((const Rebuild *)task->state)->unstored);
    json_put_texts(&task->json, "doubts", changes->caveats);
    json_end_object(&task->json);
}

static void note_survey(Task *task, Changes *changes)
{
    const Rebuild *rebuild = task->state;
    if (rebuild->objections.unscanned)
        add(task->arena, &changes->caveats, "the journals were not read");
    else if (changes->no_index && depth_check_inventory(task))
        add_forgotten_by_broker(task, changes);
    rebuild_note_list(task, plan_note, TONE_WARNING, "not stored", rebuild->unstored);
    if (rebuild->unstored.count)
        plan_note(task, TONE_WARNING, "", "Any restart loses the messages that are not persistent");
    note_changes(task, changes);
}

static const char *loss_objection(Arena *arena, const Changes *changes)
{
    Strings lost = changes->lost;
    if (!lost.count)
        return NULL;
    return arena_printf(
        arena, "a rebuild would lose what the store has now: %s%s. %s", lost.items[0],
        lost.count > 1 ? arena_printf(arena, " (and %zu more)", lost.count - 1) : "",
        changes->damaged
            ? "Restore the file from an archive or a backup, or run `amqtop repair`, which keeps "
              "everything in the other journal files"
            : "`amqtop repair --override undamaged` keeps everything in the journal files");
}

static bool survey_store(Task *task, const StorePart *part, bool for_plan, Changes *changes)
{
    Rebuild *rebuild = task->state;
    Error error = {0};
    SurveyedStore store = {.part = part};
    StoreScanner *scanner = store_open_scanner(task, &rebuild->work.files, part,
                                               request_has(task->request, DISTRUST_INDEX), &error);
    const StoreScan *scan = scanner ? store_scanner_result(scanner) : NULL;
    bool stopped = !for_plan || (!task_broker(task, 0)->has_store_open &&
                                 !snapshot_peer_has_store(task->now.snapshot, 0));
    bool read = scan && (scan->rebuild_problem ||
                         corrections_make(scanner, stopped, (CorrectionSink){0}, task->arena,
                                          &store.corrections, &error));
    store_scanner_free(scanner);
    if (!read) {
        rebuild->objections.unscanned =
            arena_printf(task->arena, "the journals cannot be checked: %s", error.text);
        return !task_is_cancelled(task);
    }
    *ARRAY_PUSH(task->arena, rebuild->stores) = store;
    read_scan(task, &store, scan, changes);
    record_scan(task, scan, !for_plan, changes);
    return true;
}

bool rebuild_survey(Task *task, const DepthRecord *counted, bool for_plan)
{
    Rebuild *rebuild = task->state;
    Changes changes = {0};
    rebuild->record = (DepthRecord){0};
    rebuild->objections = (Objections){0};
    rebuild->stores.count = rebuild->unstored.count = 0;
    FOR_EACH_STORE (part, rebuild->work.files) {
        if (!survey_store(task, part, for_plan, &changes))
            return false;
    }
    depth_record_sort(&rebuild->record);
    rebuild->record.complete = !rebuild->objections.unscanned;
    if (rebuild->record.complete)
        compare_with_broker(task, counted, &changes);
    rebuild->objections.loss = loss_objection(task->arena, &changes);
    if (for_plan)
        note_survey(task, &changes);
    return true;
}

/* What a rebuild costs, in time and disk space */

enum {
    COPY_BYTES_A_SECOND = 100 << 20,
    INDEX_BYTES_A_MESSAGE = 400,
    SPARE_BYTES = 8 << 20, /* for db.redo, and for the first writes to the journal */
};

typedef struct {
    Number journal_bytes, index_bytes, temp_bytes, temp_files;
    Number journals, messages;
    Number correction_bytes;
} Totals;

static Totals totals_of(const Rebuild *rebuild)
{
    Totals totals = {0};
    FOR_EACH_STORE (part, rebuild->work.files) {
        totals.journals += (Number)part->journals.count;
        totals.journal_bytes = number_add(totals.journal_bytes, part->journal_bytes);
        totals.index_bytes = number_add(totals.index_bytes, part->index_files_bytes);
        totals.temp_bytes = number_add(totals.temp_bytes, part->temp_bytes);
        totals.temp_files += part->temp_files;
    }
    FOR_EACH (const DepthEntry, entry, rebuild->record.entries)
        if (entry->expected > 0)
            totals.messages += entry->expected;
    FOR_EACH (const SurveyedStore, store, rebuild->stores)
        totals.correction_bytes += store->corrections.bytes;
    return totals;
}

Number rebuild_index_bytes(const StoreFiles *files)
{
    Number bytes = UNKNOWN;
    FOR_EACH_STORE (part, *files)
        if (known(part->index_bytes))
            bytes = part->index_bytes + (known(bytes) ? bytes : 0);
    return bytes;
}

/* The index is not copied, because it is moved into the same backup directory. */
BackupSpec rebuild_backup_spec(const Task *task)
{
    const Rebuild *rebuild = task->state;
    unsigned kinds =
        request_has(task->request, "--index-only") ? 0 : FILES_JOURNAL | FILES_OF_TX_STORE;
    return (BackupSpec){rebuild->work.backup, kinds, NEVER_SHARED};
}

void rebuild_plan_outage(Task *task)
{
    const Rebuild *rebuild = task->state;
    Totals totals = totals_of(rebuild);
    Number copied =
        rebuild->moved_before || !rebuild_backup_spec(task).kinds ? 0 : totals.journal_bytes;
    if (rebuild->started_before && broker_with_clients(&task->now) != NO_BROKER)
        outage_plan_unchanged(task);
    else
        outage_plan_restart(task, rebuild->first,
                            (Restart){totals.journal_bytes, totals.messages,
                                      MAX(copied, 0) / (COPY_BYTES_A_SECOND / SECOND)});
}

static void note_time(Task *task, Totals totals)
{
    Arena *arena = task->arena;
    plan_note(task, TONE_PLAIN, "time",
              "the outage is to restart, and to replay %s in %s. Its estimate assumes a local "
              "disk; allow several times as long on NFS",
              format_bytes(arena, figure_of(totals.journal_bytes)),
              format_plural(arena, totals.journals, "journal file"));
    if (totals.correction_bytes > SPARE_BYTES)
        plan_note(task, TONE_WARNING, "", "Add the time to fetch and send about %s of corrections",
                  format_bytes(arena, (double)totals.correction_bytes));
}

static void note_backlog(Task *task, Totals totals)
{
    const Rebuild *rebuild = task->state;
    if (!rebuild->record.complete)
        plan_note(task, TONE_UNKNOWN, "backlog", "not known; a rebuild does not cure a backlog");
    else if (!totals.messages)
        plan_note(
            task, TONE_PLAIN, "backlog",
            "none. A rebuild would not cure a backlog, whose messages fill the new index too");
    else
        plan_note(
            task, TONE_PLAIN, "backlog",
            "%s. A rebuild does not cure a backlog: the messages stay, and fill the new index too",
            task_messages(task, totals.messages));
}

static const char *check_space(Task *task, const char *place, Number free_bytes, Number needed,
                               const char *fix)
{
    if (!known(free_bytes) || free_bytes >= needed)
        return NULL;
    return arena_printf(task->arena,
                        "not enough free space: %s has %s free, and about %s is needed; %s", place,
                        format_bytes(task->arena, (double)free_bytes),
                        format_bytes(task->arena, (double)needed), fix);
}

static const char *backup_fix(Task *task, FreeSpace space, Number needed)
{
    bool fits_without_journals = number_add(space.backup_free, space.backup_bytes) >= needed;
    return arena_printf(task->arena, "back up to another disk with `-o backup_dir=DIR`%s",
                        fits_without_journals ? ", or back up only the index with --index-only"
                                              : "");
}

/* An index never shrinks, and a replay passes through past backlogs too. So the new index is as
 * large as at its peak during the replay. */
static Number new_index_bytes(Totals totals)
{
    Number at_peak = MIN(totals.index_bytes, totals.journal_bytes);
    return MAX(at_peak, totals.messages * INDEX_BYTES_A_MESSAGE);
}

static void note_space(Task *task, FreeSpace space, Number backup_bytes, Number new_bytes)
{
    Arena *arena = task->arena;
    const char *backup_free = format_bytes(arena, figure_of(space.backup_free));
    plan_note(task, TONE_PLAIN, "free space",
              "%s in the store%s. The backup takes %s, the new index up to about %s",
              format_bytes(arena, figure_of(space.store_free)),
              space.same_filesystem ? "" : arena_printf(arena, ", %s at the backup", backup_free),
              format_bytes(arena, figure_of(backup_bytes)), format_bytes(arena, (double)new_bytes));
}

static void assess_space(Task *task, Totals totals, FreeSpace space)
{
    Rebuild *rebuild = task->state;
    const char *root = rebuild->work.files.root;
    Number moved = number_add(totals.index_bytes, totals.temp_bytes);
    Number new_bytes = new_index_bytes(totals) + totals.correction_bytes + SPARE_BYTES;
    Number backup_bytes =
        space.same_filesystem ? space.backup_bytes : number_add(space.backup_bytes, moved);
    backup_bytes = number_add(backup_bytes, totals.correction_bytes);
    note_space(task, space, backup_bytes, new_bytes);
    const char **objection = &rebuild->objections.space;
    if (space.same_filesystem) {
        Number needed = number_add(backup_bytes, new_bytes);
        *objection =
            check_space(task, root, space.store_free, needed, backup_fix(task, space, needed));
        return;
    }
    *objection = check_space(task, rebuild->work.backup, space.backup_free, backup_bytes,
                             backup_fix(task, space, backup_bytes));
    if (!*objection)
        *objection = check_space(task, "without its old index, the store",
                                 number_add(space.store_free, moved), new_bytes,
                                 "free some space, but never by deleting a journal file");
    rebuild->clears_temp =
        totals.temp_files && known(space.store_free) && space.store_free < SPARE_BYTES;
}

bool rebuild_plan_costs(Task *task)
{
    Rebuild *rebuild = task->state;
    Totals totals = totals_of(rebuild);
    FreeSpace space;
    if (!store_free_space(task, &rebuild->work.files, rebuild_backup_spec(task), &space))
        return false;
    note_time(task, totals);
    note_backlog(task, totals);
    plan_note(
        task, TONE_PLAIN, "",
        "A drained backlog also fills the new index, until its journal files have been cleaned up");
    assess_space(task, totals, space);
    if (totals.temp_files)
        plan_note(task, TONE_PLAIN, "temp files", "%s of %s in all go to the backup%s",
                  format_plural(task->arena, totals.temp_files, "*.tmp file"),
                  format_bytes(task->arena, figure_of(totals.temp_bytes)),
                  rebuild->objections.space && space.same_filesystem
                      ? ", which frees their space only if the backup is on another disk"
                      : "");
    return true;
}

/* Guards */

static bool has_no(Task *task, const char *objection)
{
    return !objection || TASK_FAIL(task, "%s", objection);
}

static const Objections *objections_of(const Task *task)
{
    return &((const Rebuild *)task->state)->objections;
}

static bool journals_were_read(Task *task)
{
    return has_no(task, objections_of(task)->unscanned);
}

static bool replay_would_work(Task *task)
{
    return has_no(task, objections_of(task)->journal);
}

static bool loses_nothing(Task *task)
{
    return has_no(task, objections_of(task)->loss);
}

static bool has_space(Task *task)
{
    return has_no(task, objections_of(task)->space);
}

const Guard GUARD_REBUILD_UNSCANNED = {"unscanned", GUARD_PLAN, journals_were_read, true};
const Guard GUARD_REBUILD_JOURNAL = {"journal", GUARD_PLAN, replay_would_work, false};
const Guard GUARD_REBUILD_LOSS = {"loss", GUARD_PLAN, loses_nothing, true};
const Guard GUARD_REBUILD_SPACE = {"room", GUARD_PLAN, has_space, true};

const char *rebuild_objection(const Task *task)
{
    const Objections *objections = objections_of(task);
    Strings overrides = task->request->overrides;
    if (objections->journal)
        return objections->journal;
    if (objections->unscanned && !strings_contain(overrides, GUARD_REBUILD_UNSCANNED.name))
        return objections->unscanned;
    return strings_contain(overrides, GUARD_REBUILD_LOSS.name) ? NULL : objections->loss;
}

/* Stopping the brokers */

/* A hold that existed before this procedure is left as it is. */
static bool plan_hold_and_stop(Task *task, size_t broker)
{
    const Rebuild *rebuild = task->state;
    bool held = rebuild->initial[broker] == WAS_HELD && task_hold(task, broker);
    return (held || plan_broker_hold(task, broker)) && plan_broker_stop(task, broker);
}

bool rebuild_plan_stops(Task *task, const Step *between)
{
    const Rebuild *rebuild = task->state;
    /* The roles may have changed since an interruption, and a standby stopped last takes over. */
    size_t last = snapshot_peer_has_store(task->now.snapshot, rebuild->first)
                      ? PEER_OF(task->pair, rebuild->first)
                      : rebuild->first;
    size_t standby = PEER_OF(task->pair, last);
    if (standby != NO_BROKER && !plan_hold_and_stop(task, standby))
        return false;
    if (between)
        plan_step(task, *between);
    if (!plan_hold_and_stop(task, last))
        return false;
    plan_store_unused_check(task);
    return true;
}
