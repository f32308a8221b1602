/* `export` from a store's journals, which needs no broker. */
#include "actions/messages/export.h"
#include "probes/base/format.h"
#include "probes/base/spelling.h"
#include "probes/base/str.h"
#include "probes/checks/stores.h"
#include "probes/model/names.h"
#include "probes/openwire/codec.h"

typedef struct {
    Task *task;
    Number unreadable;
} Reader;

static const char *destination_of(Task *task)
{
    return queue_address(task->arena, ((Export *)task->state)->queue);
}

static bool add_record(void *context, const KahaRecord *record, Error *error)
{
    Reader *reader = context;
    Arena *arena = arena_new();
    JmsMessage message;
    bool readable = codec_read_message(arena, record->payload, &message);
    bool added = !readable || export_add(reader->task, &message, error);
    reader->unreadable += !readable;
    arena_free(arena);
    return added;
}

static bool is_sound(Task *task, const StoreScan *scan)
{
    if (scan->damage.count)
        return TASK_FAIL(task,
                         "the journals are damaged in %s, so messages may be missing, or be "
                         "ones that were consumed. %s See amqtop journal",
                         format_plural(task->arena, (Number)scan->damage.count, "place"),
                         scan->damage.items[0].text);
    return !(task->pair && task->now.snapshot->contested == YES) ||
           TASK_FAIL(task,
                     "two brokers wrote to this store, and an overwritten record may leave no "
                     "trace. amqtop repair gathers every source");
}

bool export_read_journals(Task *task, StoreScanner *scanner)
{
    Export *export = task->state;
    const StoreScan *scan = store_scanner_result(scanner);
    const ScannedDestination *destination = scan_destination(scan, destination_of(task));
    export->source = arena_printf(task->arena, "the journals in %s", scan->path);
    export->from_journals = true;
    export->expected = destination ? destination->pending : 0;
    export->unchecked = scan->unchecked_batches;
    Reader reader = {task, 0};
    Number gone = 0;
    if (!export_begin(task) ||
        !store_scanner_read_pending(scanner, destination_of(task), add_record, &reader, &gone,
                                    &task->error) ||
        !is_sound(task, scan))
        return false;
    if (reader.unreadable)
        return TASK_FAIL(task, "%s could not be decoded",
                         format_plural(task->arena, reader.unreadable, "message"));
    return !gone || TASK_FAIL(task,
                              "the records of %s went while they were being read, as when "
                              "a consumer takes them; run it again",
                              format_plural(task->arena, gone, "message"));
}

bool export_is_in_journals(Task *task, const StoreScanner *scanner)
{
    const Export *export = task->state;
    const StoreScan *scan = store_scanner_result(scanner);
    if (scan_destination(scan, destination_of(task)))
        return true;
    Strings names = {0};
    FOR_EACH (const ScannedDestination, destination, scan->destinations)
        if (destination->kind == SCANNED_QUEUE)
            *ARRAY_PUSH(task->arena, names) = queue_in_address(destination->name);
    return TASK_FAIL(task, "the journals in %s have no queue named %.200s; %s", scan->path,
                     export->queue,
                     spelling_suggestion(task->arena, export->queue, names,
                                         "amqtop journal lists what each store has"));
}

static bool run(Task *task, void *store)
{
    Export *export = task->state;
    const char *name = destination_of(task), *directory = request_value(task->request, "--dir");
    task->changed_nothing = true;
    StoreScanner *scanner = directory
                                ? journals_scan_directory_for(task, directory, name, &task->error)
                                : journals_scan(task, store, &task->error);
    bool whole =
        scanner && export_is_in_journals(task, scanner) && export_read_journals(task, scanner);
    return export->writer && export_end(task, whole);
}

Step export_journals_step(Task *task, const char *directory)
{
    return (Step){"read", "Read the journals",
                  .command =
                      arena_printf(task->arena, "read db-*.log and db.data in %s", directory),
                  .check = "the checksum of each batch that has one", .run = run};
}

static Store *find_store(Task *task, const char *name)
{
    const Catalog *catalog = task->planned.snapshot->catalog;
    Strings names = {0};
    FOR_EACH (Store, store, catalog->stores) {
        if (!store_has_destinations(store))
            continue;
        if (str_equal(store->directory, name) || str_equal(store->filter, name))
            return store;
        if (!strings_contain(names, store->directory))
            *ARRAY_PUSH(task->arena, names) = store->directory;
    }
    const char *note = catalog->stores_state.note;
    if (names.count)
        error_set(&task->error, ERROR_FAILED, "there is no store \"%.200s\"; name one of: %s", name,
                  str_join(task->arena, names, ", "));
    else
        error_set(&task->error, ERROR_FAILED, "no store is seen: %s",
                  note ? note : "see amqtop doctor");
    return NULL;
}

bool export_plan_journals(Task *task)
{
    Export *export = task->state;
    const char *directory = request_value(task->request, "--dir");
    Store *store = directory ? NULL : find_store(task, request_value(task->request, "--store"));
    if (!directory && !store)
        return false;
    const char *path = store ? store->path : directory;
    plan_note(task, TONE_PLAIN, "queue",
              "%s, as the journals in %s have it: its persistent messages", export->queue, path);
    Step step = export_journals_step(task, path);
    step.argument = store;
    plan_step(task, step);
    return true;
}
