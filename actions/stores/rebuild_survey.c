/* What the journals say of a rebuild: whether it would work, and what it would change. */
#include "actions/stores/rebuild_index.h"

#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/model/names.h"

enum { NAMES_SHOWN = 10 };

typedef struct {
    Strings lost, forgotten, back;
    Strings doubts; /* why those may not be all */
    bool no_index;  /* one of the old ones cannot be read */
} Changes;

static void add(Arena *arena, Strings *list, const char *text)
{
    *ARRAY_PUSH(arena, *list) = text;
}

static void sort_change(Arena *arena, Changes *changes, const RebuildChange *change)
{
    if (change->kind == TENANT_TOPIC)
        return;
    if (change->rebuilt > change->now)
        add(arena, &changes->back, change->text);
    else if (change->kind == TENANT_QUEUE && change->now == 0)
        add(arena, &changes->forgotten, change->name);
    else
        add(arena, &changes->lost, change->text);
}

static void read_scan(Task *task, const StorePart *part, const StoreScan *scan, Changes *changes)
{
    Arena *arena = task->arena;
    Rebuild *rebuild = task->state;
    if (scan->rebuild_problem && !rebuild->objections.journal)
        rebuild->objections.journal =
            arena_printf(arena, "a rebuild would fail, and `amqtop repair` mends that. In %s: %s",
                         part->path, scan->rebuild_problem);
    FOR_EACH (const Flaw, flaw, scan->damage)
        add(arena, &changes->lost, flaw->text);
    FOR_EACH (const RebuildChange, change, scan->rebuild_changes)
        sort_change(arena, changes, change);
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
static void add_changes_from_broker(Task *task, const Inventory *inventory, Changes *changes)
{
    Arena *arena = task->arena;
    const Rebuild *rebuild = task->state;
    FOR_EACH (const DestinationRow, row, task->now.snapshot->catalog->destinations) {
        const char *name = queue_address(arena, row->destination->name);
        if (row->destination->kind == DESTINATION_QUEUE && row->destination->depth == 0 &&
            is_rebuilt(rebuild, row->store) &&
            !store_record_find(&rebuild->record, TENANT_QUEUE, name))
            add(arena, &changes->forgotten, name);
    }
    StoreRecord live = {0};
    store_record_add_inventory(arena, &live, inventory);
    store_record_settle(&live);
    FOR_EACH (const RecordEntry, entry, rebuild->record.entries)
        if (entry->before == entry->expected &&
            !store_record_find(&live, entry->kind, entry->name) && !inventory->hidden_queues &&
            !inventory->collisions.count)
            add(arena, &changes->back,
                arena_printf(arena, "%s is in the journals, and not on the broker", entry->name));
}

/* With no consumer, a queue can only have grown between the broker's count and the scan. */
static void say_unstored(Task *task, const Inventory *inventory)
{
    Arena *arena = task->arena;
    const Rebuild *rebuild = task->state;
    size_t count = 0;
    FOR_EACH (const Destination, queue, inventory->destinations) {
        const RecordEntry *entry =
            store_record_find(&rebuild->record, TENANT_QUEUE, queue_address(arena, queue->name));
        if (queue->kind == DESTINATION_QUEUE && entry && known(entry->before) &&
            queue->consumers == 0 && queue->depth > entry->before && count++ < NAMES_SHOWN)
            plan_say(task, TONE_WARNING, count == 1 ? "not stored" : "",
                     "%s counts %s more than the store has; any restart loses non-persistent ones",
                     entry->name, format_plural(arena, queue->depth - entry->before, "message"));
    }
}

static void say_list(Task *task, Tone tone, const char *label, Strings lines)
{
    for (size_t i = 0; i < lines.count && i < NAMES_SHOWN; i++)
        plan_say(task, tone, i ? "" : label, "%s", lines.items[i]);
    if (lines.count > NAMES_SHOWN)
        plan_say(task, tone, "", "and %zu more, which --json lists", lines.count - NAMES_SHOWN);
}

static void say_changes(Task *task, const Changes *changes)
{
    say_list(task, TONE_CRITICAL, "loses", changes->lost);
    if (!changes->lost.count)
        plan_say(task, TONE_PLAIN, "loses", "%s",
                 changes->doubts.count ? "no message that the journals still hold"
                                       : "no message and no subscription");
    if (changes->forgotten.count)
        plan_say(task, TONE_WARNING, "forgets",
                 "%s that no journal names; amqtop makes each again over Jolokia",
                 format_plural(task->arena, (Number)changes->forgotten.count, "empty queue"));
    say_list(task, TONE_PLAIN, "", changes->forgotten);
    say_list(task, TONE_WARNING, "brings back", changes->back);
    if (!changes->back.count && !changes->doubts.count)
        plan_say(task, TONE_PLAIN, "brings back", "nothing");
    if (changes->doubts.count)
        plan_say(task, TONE_WARNING, "not known",
                 "a rebuild can also lose empty queues, and bring back deleted queues and "
                 "subscriptions. The old index was not fully compared:");
    say_list(task, TONE_PLAIN, "", changes->doubts);

    json_begin_object(&task->json, "replay");
    json_put_texts(&task->json, "loses", changes->lost);
    json_put_texts(&task->json, "forgets", changes->forgotten);
    json_put_texts(&task->json, "brings_back", changes->back);
    json_put_texts(&task->json, "doubts", changes->doubts);
    json_end_object(&task->json);
}

static void say_survey(Task *task, Changes *changes)
{
    const Rebuild *rebuild = task->state;
    const Inventory *inventory = store_check_inventory(task);
    if (rebuild->objections.unscanned) {
        add(task->arena, &changes->doubts, "the journals were not read");
    } else if (inventory) {
        if (changes->no_index)
            add_changes_from_broker(task, inventory, changes);
        say_unstored(task, inventory);
    }
    say_changes(task, changes);
}

static const char *loss_objection(Arena *arena, Strings lost)
{
    if (!lost.count)
        return NULL;
    return arena_printf(
        arena,
        "a rebuild would lose what the old index has: %s%s. `amqtop repair --override "
        "undamaged` keeps all that the journals still hold",
        lost.items[0],
        lost.count > 1 ? arena_printf(arena, " (and %zu more)", lost.count - 1) : "");
}

bool rebuild_survey(Task *task, bool saying)
{
    Arena *arena = task->arena;
    Rebuild *rebuild = task->state;
    Changes changes = {0};
    rebuild->record = (StoreRecord){0};
    rebuild->objections = (Objections){0};
    FOR_EACH_STORE(part, rebuild->work.files)
    {
        Error error = {0};
        const StoreScan *scan = store_scan(task, &rebuild->work.files, part, &error);
        if (task_is_cancelled(task))
            return false;
        if (!scan) {
            rebuild->objections.unscanned =
                arena_printf(arena, "the journals cannot be checked: %s", error.text);
            continue;
        }
        read_scan(task, part, scan, &changes);
        store_record_add_scan(arena, &rebuild->record, scan, !saying);
    }
    store_record_settle(&rebuild->record);
    rebuild->record.complete = !rebuild->objections.unscanned;
    rebuild->objections.loss = loss_objection(arena, changes.lost);
    if (saying)
        say_survey(task, &changes);
    return true;
}
