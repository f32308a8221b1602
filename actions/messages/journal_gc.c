#include "actions/messages/journal_gc.h"

#include "probes/base/format.h"
#include "probes/model/names.h"

enum { SCAN_SECONDS = 30, TYPICAL_SCAN_RATE = 64 * 1024 * 1024 }; /* bytes per second */
enum { ROUNDS = 3 }; /* a file of acks is deleted one round after the files that they refer to */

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

void journal_gc_forecast(Task *task, JournalGc *gc, StoreScanner *scanner, PurgeScope scope)
{
    if (!scanner && !is_quick_to_scan(task, scope.target))
        return;
    JournalsForecast *forecast = journals_plan_forecast(task, scanner, scope);
    if (forecast)
        *ARRAY_PUSH(task->arena, gc->forecasts) = forecast;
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

void journal_gc_report(Task *task, const JournalGc *gc)
{
    journals_report_forecasts(task, gc->forecasts.items, gc->forecasts.count);
}
