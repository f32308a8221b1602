#include "actions/messages/journal_gc.h"

#include <sys/param.h>

#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/model/names.h"

enum { SCAN_SECONDS = 30, TYPICAL_SCAN_RATE = 64 * 1024 * 1024 }; /* bytes per second */
/* The first clean-up may only move a record forward, and a file of acks is deleted one round after
 * the files that they refer to. */
enum { ROUNDS = 3 };

/* Returns how many bytes a scan for the destination may have to read. A store that has been scanned
 * before is in the cache, and counts as 0. */
static Number bytes_to_scan(const Task *task, const char *target)
{
    const Catalog *catalog = task->now.snapshot->catalog;
    const char *queue = queue_in_address(target);
    const DestinationRow *row =
        queue ? catalog_destination(catalog, active_broker(&task->now), DESTINATION_QUEUE, queue)
              : NULL;
    Number bytes = 0;
    FOR_EACH (const Store, store, catalog->stores)
        if ((!row || !row->store || row->store == store) && !store->scan && store->used_bytes > 0)
            bytes += store->used_bytes;
    return bytes;
}

static bool is_quick_to_scan(Task *task, const char *target)
{
    Number bytes = bytes_to_scan(task, target), rate = task->pair->thresholds.journal_rate;
    if (bytes / SCAN_SECONDS <= (rate > 0 && rate < TYPICAL_SCAN_RATE ? rate : TYPICAL_SCAN_RATE))
        return true;
    plan_note(task, TONE_UNKNOWN, "journal",
              "no forecast of the files freed, because %s would take too long to read; to get one, "
              "run amqtop journal first",
              format_bytes(task->arena, figure_of(bytes)));
    return false;
}

static const char *describe(Arena *arena, const GcForecast *plan)
{
    const PurgeForecast *forecast = &plan->forecast;
    const char *most = plan->at_most ? "at most " : "";
    const char *frees = "frees no journal file";
    if (forecast->files.count)
        frees = arena_printf(arena, "frees %s%s (%s) of %zu", most,
                             format_plural(arena, (Number)forecast->files.count, "journal file"),
                             format_bytes(arena, (double)forecast->bytes_freed),
                             plan->before->files.count);
    if (!forecast->ack_bytes)
        return arena_printf(arena, "%s, and writes no acks", frees);
    bool grows = forecast->acks_stay && forecast->ack_bytes > forecast->bytes_freed;
    return arena_printf(
        arena, "%s, and writes %s%s of acks%s", frees, plan->at_most ? most : "about ",
        format_bytes(arena, (double)forecast->ack_bytes), grows ? ", so the store grows" : "");
}

void journal_gc_forecast(Task *task, JournalGc *gc, StoreScanner *scanner, PurgeScope scope)
{
    if (task->planned.snapshot->catalog->stores_state.absent ||
        (!scanner && !is_quick_to_scan(task, scope.target)))
        return;
    Error error = {0};
    if (!scanner && !(scanner = journals_scan_for(task, scope.target, &error))) {
        plan_note(task, TONE_UNKNOWN, "journal", "no forecast of the files freed: %s", error.text);
        return;
    }
    GcForecast *plan = ARRAY_PUSH(task->arena, gc->forecasts);
    *plan = (GcForecast){arena_strdup(task->arena, scope.target), scope.at_most,
                         store_scanner_forecast(scanner, task->arena, scope),
                         store_scanner_result(scanner)};
    bool several = task->request->operands.count > 1;
    plan_note(task, TONE_PLAIN, "journal", "%s%s%s", several ? plan->target : "",
              several ? " alone " : "", describe(task->arena, plan));
    if (plan->before->damage.count)
        plan_note(task, TONE_WARNING, "",
                  "the journal is damaged, so this forecast may be wrong; see amqtop journal");
}

static JmxChange gc_operation(const JournalGc *gc)
{
    return (JmxChange){gc->broker->stats->mbean, .operation = "gc()"};
}

static bool run_gc(Task *task, void *argument)
{
    const JournalGc *gc = argument;
    JmxChange change = gc_operation(gc);
    for (int round = 0; round < ROUNDS; round++)
        if (!mbeans_change(task, gc->broker, &change, false, MBEAN_LIMIT, NULL)) {
            step_note(task, TONE_WARNING,
                      "The broker will delete the files at its next clean-up: %s",
                      task->error.text);
            break;
        }
    task->error = (Error){0};
    return true;
}

void journal_gc_plan(Task *task, JournalGc *gc, const JmxBroker *broker)
{
    gc->broker = broker;
    JmxChange change = gc_operation(gc);
    if (gc->forecasts.count && task->now.snapshot->contested != YES)
        plan_step(task,
                  (Step){"clean-up", "Have the broker delete the freed journal files",
                         .command = arena_printf(task->arena, "%s, %d times",
                                                 jolokia_describe(task->arena, &change), ROUNDS),
                         .run = run_gc, .argument = gc});
}

/* What really happened. The numbers are UNKNOWN if the store could not be scanned again. */
typedef struct {
    Number freed;            /* files that were pinned before, and have been deleted */
    Number written;          /* bytes, including those of other clients */
    const char *pinned_by;   /* what still pins a file that should have been freed, or NULL */
    Number awaiting_cleanup; /* unpinned files, which the next clean-up deletes */
} Actual;

/* The journal file that the broker is writing to. */
static const ScannedFile *current_file(const StoreScan *scan)
{
    FOR_EACH (const ScannedFile, file, scan->files)
        FOR_EACH (const FilePin, pin, file->pins)
            if (pin->kind == PIN_CURRENT)
                return file;
    return NULL;
}

/* Files that were filled and deleted in between count as full. */
static Number written_since(const StoreScan *before, const StoreScan *after)
{
    const ScannedFile *from = current_file(before), *to = current_file(after);
    if (!from || !to)
        return UNKNOWN;
    Number written =
        (to->id - from->id) * MAX(from->bytes, to->bytes) + to->used_bytes - from->used_bytes;
    return written >= 0 ? written : UNKNOWN;
}

static Actual compare(const GcForecast *plan, const StoreScan *after)
{
    Actual actual = {.written = written_since(plan->before, after)};
    FOR_EACH (const ScannedFile, file, plan->before->files)
        actual.freed += file->pins.count && !scan_file(after, file->id);
    FOR_EACH (const Number, id, plan->forecast.files) {
        const ScannedFile *file = scan_file(after, *id);
        actual.awaiting_cleanup += file && !file->pins.count;
        if (file && file->pins.count && !actual.pinned_by)
            actual.pinned_by = file->pins.items[0].name;
    }
    return actual;
}

static const StoreScan *scan_again(Task *task, const StoreScan *before, Error *error)
{
    FOR_EACH (const Store, store, task->planned.snapshot->catalog->stores) {
        if (!str_equal(store->path, before->path))
            continue;
        const StoreScanner *scanner = journals_scan(task, store, error);
        return scanner ? store_scanner_result(scanner) : NULL;
    }
    error_set(error, ERROR_FAILED, "%s is not one of the pair's stores", before->path);
    return NULL;
}

static void report_actual(Task *task, const GcForecast *plan, const Actual *actual)
{
    Arena *arena = task->arena;
    const char *most = plan->at_most ? "at most " : "";
    report_note(task, TONE_PLAIN, "journal",
                "%s freed (forecast: %s%zu); %s written meanwhile (forecast: %s%s of acks)",
                format_plural(arena, actual->freed, "journal file"), most,
                plan->forecast.files.count, format_bytes(arena, figure_of(actual->written)), most,
                format_bytes(arena, (double)plan->forecast.ack_bytes));
    if (actual->awaiting_cleanup)
        report_note(task, TONE_PLAIN, "",
                    "%s more are no longer pinned, and the broker's next clean-ups delete them",
                    format_count(arena, (double)actual->awaiting_cleanup));
    if (actual->pinned_by)
        report_note(task, plan->at_most ? TONE_PLAIN : TONE_WARNING, "",
                    "others are still pinned by %s", actual->pinned_by);
}

static void put_json(JsonOut *out, const GcForecast *plan, const Actual *actual)
{
    json_begin_object(out, NULL);
    json_put_text(out, "name", plan->target);
    json_put_text(out, "store", plan->before->directory);
    json_put_number(out, "forecast_files", (Number)plan->forecast.files.count);
    json_put_number(out, "forecast_ack_bytes", plan->forecast.ack_bytes);
    json_put_number(out, "freed_files", actual->freed);
    json_put_number(out, "awaiting_cleanup", actual->awaiting_cleanup);
    json_put_number(out, "written_bytes", actual->written);
    json_end_object(out);
}

void journal_gc_report(Task *task, const JournalGc *gc)
{
    const StoreScan *after = NULL;
    json_begin_array(&task->json, "journal");
    FOR_EACH (const GcForecast, plan, gc->forecasts) {
        Error error = {0};
        if (!after || !str_equal(after->path, plan->before->path))
            after = scan_again(task, plan->before, &error);
        Actual actual = after ? compare(plan, after) : (Actual){UNKNOWN, UNKNOWN, NULL, UNKNOWN};
        if (after)
            report_actual(task, plan, &actual);
        else
            report_note(task, TONE_UNKNOWN, "journal", "the files freed were not counted: %s",
                        error.text);
        put_json(&task->json, plan, &actual);
    }
    json_end_array(&task->json);
}
