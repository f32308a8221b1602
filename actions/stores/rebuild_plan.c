/* What the journals say of a rebuild: whether it would work, and what it would change. */
#include "actions/stores/rebuild_index.h"

#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/model/names.h"

typedef struct {
    Strings lost, forgotten, back, corrected;
    Strings doubts; /* why those may not be all */
    bool no_index;  /* one of the old ones cannot be read */
    bool damaged;   /* a journal file is damaged or missing */
} Changes;

static void add(Arena *arena, Strings *list, const char *text)
{
    *ARRAY_PUSH(arena, *list) = text;
}

static void add_all(Arena *arena, Strings *list, Strings texts)
{
    FOR_EACH (const char *, text, texts)
        add(arena, list, *text);
}

/* With the corrections, a replay gives the scan's own queues and subscriptions. Those differ from
 * the old index's only where that has messages in a lost file, or is not believed. Gives whether
 * the record has to know of the change. */
static bool sort_change(Task *task, const StoreScan *scan, RebuildChange *change, Changes *changes)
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
    add(arena, &changes->back, change->text);
    return !request_has(task->request, DISTRUST_INDEX);
}

static void record_scan(Task *task, const StoreScan *scan, bool stopped, Changes *changes)
{
    Rebuild *rebuild = task->state;
    StoreScan corrected = *scan;
    corrected.rebuild_changes = (StoreScan){0}.rebuild_changes;
    FOR_EACH (const RebuildChange, each, scan->rebuild_changes) {
        RebuildChange change = *each;
        if (sort_change(task, scan, &change, changes))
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
            arena, "a rebuild would fail, and `amqtop repair%s` mends that. In %s: %s",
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
    add_all(arena, &changes->lost, store->corrections.uncorrected);
    add_all(arena, &changes->corrected, store->corrections.corrected);
    changes->no_index = changes->no_index || scan->index_problem;
    if (!scan->rebuild_known)
        add(arena, &changes->doubts,
            arena_printf(arena, "%s: %s", part->label,
                         scan->index_problem
                             ? scan->index_problem
                             : "it is being written to, and is checked again once stopped"));
}

static bool is_rebuilt(const Rebuild *rebuild, const Store *store)
{
    FOR_EACH_STORE(part, rebuild->work.files)
    if (store && str_equal(part->directory, store->directory))
        return true;
    return false;
}

/* Where the old index could not be compared with the journals, the running broker can. */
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

/* No index says that these were deleted, so they are kept, and the result is not verified. */
static void add_unknown_to_broker(Task *task, const DepthRecord *counted, Changes *changes)
{
    Rebuild *rebuild = task->state;
    FOR_EACH (DepthEntry, entry, rebuild->record.entries)
        if (entry->before == entry->expected &&
            !depth_record_find(counted, entry->kind, entry->name)) {
            add(task->arena, &changes->back,
                arena_printf(task->arena, "%s is in the journals, and not on the broker",
                             entry->name));
            entry->before = UNKNOWN;
        }
}

/* With no consumer, a backlog can only have grown between the broker's count and the scan. If the
 * broker's own index agrees with the journals, the rest were not persistent, or have expired. */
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
                             entry->name, format_plural(arena, entry->before, "message"),
                             format_count(arena, (double)count)));
    }
    if (changes->no_index && counted->complete)
        add_unknown_to_broker(task, counted, changes);
}

static void say_changes(Task *task, const Changes *changes)
{
    rebuild_say_list(task, plan_note, TONE_CRITICAL, "loses", changes->lost);
    if (!changes->lost.count)
        plan_note(task, TONE_PLAIN, "loses", "%s",
                  changes->doubts.count ? "no message that the journals still hold"
                                        : "no message and no subscription");
    if (changes->forgotten.count)
        plan_note(task, TONE_WARNING, "forgets",
                  "%s that no journal names; amqtop makes each again over Jolokia",
                  format_plural(task->arena, (Number)changes->forgotten.count, "empty queue"));
    rebuild_say_list(task, plan_note, TONE_PLAIN, "", changes->forgotten);
    if (changes->corrected.count)
        plan_note(task, TONE_PLAIN, "corrects",
                  "what a plain replay would get wrong, so that none of this happens:");
    rebuild_say_list(task, plan_note, TONE_PLAIN, "", changes->corrected);
    rebuild_say_list(task, plan_note, TONE_WARNING, "brings back", changes->back);
    if (!changes->back.count && !changes->doubts.count)
        plan_note(task, TONE_PLAIN, "brings back", "nothing");
    if (changes->doubts.count)
        plan_note(task, TONE_WARNING, "not known", "%sThe old index was not fully compared:",
                  changes->no_index
                      ? "A rebuild can also lose empty queues, and bring back deleted queues and "
                        "subscriptions. "
                      : "");
    rebuild_say_list(task, plan_note, TONE_PLAIN, "", changes->doubts);

    json_begin_object(&task->json, "replay");
    json_put_texts(&task->json, "loses", changes->lost);
    json_put_texts(&task->json, "forgets", changes->forgotten);
    json_put_texts(&task->json, "brings_back", changes->back);
    json_put_texts(&task->json, "corrects", changes->corrected);
    json_put_texts(&task->json, "not_stored", ((const Rebuild *)task->state)->unstored);
    json_put_texts(&task->json, "doubts", changes->doubts);
    json_end_object(&task->json);
}

static void say_survey(Task *task, Changes *changes)
{
    const Rebuild *rebuild = task->state;
    if (rebuild->objections.unscanned)
        add(task->arena, &changes->doubts, "the journals were not read");
    else if (changes->no_index && depth_check_inventory(task))
        add_forgotten_by_broker(task, changes);
    rebuild_say_list(task, plan_note, TONE_WARNING, "not stored", rebuild->unstored);
    if (rebuild->unstored.count)
        plan_note(task, TONE_WARNING, "", "Any restart loses the messages that are not persistent");
    say_changes(task, changes);
}

static const char *loss_objection(Arena *arena, const Changes *changes)
{
    Strings lost = changes->lost;
    if (!lost.count)
        return NULL;
    return arena_printf(
        arena, "a rebuild would lose what the store has now: %s%s. %s", lost.items[0],
        lost.count > 1 ? arena_printf(arena, " (and %zu more)", lost.count - 1) : "",
        changes->damaged ? "Put the file back from an archive or a backup; or `amqtop repair` "
                           "keeps all that the "
                           "other journals hold"
                         : "`amqtop repair --override undamaged` keeps all that the journals hold");
}

static bool survey_store(Task *task, const StorePart *part, bool saying, Changes *changes)
{
    Rebuild *rebuild = task->state;
    Error error = {0};
    SurveyedStore store = {.part = part};
    StoreScanner *scanner = store_open_scanner(task, &rebuild->work.files, part,
                                               request_has(task->request, DISTRUST_INDEX), &error);
    const StoreScan *scan = scanner ? store_scanner_result(scanner) : NULL;
    bool stopped =
        !saying || (!task_broker(task, 0)->has_store_open && !task_broker(task, 1)->has_store_open);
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
    record_scan(task, scan, !saying, changes);
    return true;
}

bool rebuild_survey(Task *task, const DepthRecord *counted, bool saying)
{
    Rebuild *rebuild = task->state;
    Changes changes = {0};
    rebuild->record = (DepthRecord){0};
    rebuild->objections = (Objections){0};
    rebuild->stores.count = rebuild->unstored.count = 0;
    FOR_EACH_STORE(part, rebuild->work.files)
    {
        if (!survey_store(task, part, saying, &changes))
            return false;
    }
    depth_record_sort(&rebuild->record);
    rebuild->record.complete = !rebuild->objections.unscanned;
    if (rebuild->record.complete)
        compare_with_broker(task, counted, &changes);
    rebuild->objections.loss = loss_objection(task->arena, &changes);
    if (saying)
        say_survey(task, &changes);
    return true;
}
