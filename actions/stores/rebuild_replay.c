#include "actions/stores/rebuild_replay.h"

#include <inttypes.h>

#include "actions/common/mbeans.h"
#include "actions/common/procedure.h"
#include "probes/base/format.h"
#include "probes/base/path.h"
#include "probes/model/names.h"
#include "probes/openwire/store_version.h"

#define NOTE_CORRECTIONS "corrections"
#define NOTE_CHECKSUM "replay_checksum"
#define CORRECTED_RECORD "corrected"

typedef struct {
    Task *task;
    const StorePart *part;
    const char *directory;
} Upload;

const char *rebuild_corrections_directory(Task *task)
{
    const Rebuild *rebuild = task->state;
    return path_resolve(task->arena, rebuild->work.backup, procedure_get(task, NOTE_CORRECTIONS));
}

static bool upload(void *context, Number id, const Buf *bytes, Error *error)
{
    (void)error; /* It is the task's own error. */
    const Upload *target = context;
    Task *task = target->task;
    const Rebuild *rebuild = task->state;
    const char *path =
        arena_printf(task->arena, "%s/db-%" PRId64 ".log",
                     store_part_path_in(task->arena, target->part, target->directory), id);
    step_status(task, "Writing %s", path);
    return store_upload(task, rebuild->work.files.broker, target->part, path, bytes);
}

/* This scans again, from the cache, because the scanners of all stores would not fit in memory. */
static bool write_for_store(Task *task, Upload *target, Corrections *made)
{
    const Rebuild *rebuild = task->state;
    StoreScanner *scanner =
        store_open_scanner(task, &rebuild->work.files, target->part,
                           request_has(task->request, DISTRUST_INDEX), &task->error);
    bool written = scanner && corrections_make(scanner, true, (CorrectionSink){upload, target},
                                               task->arena, made, &task->error);
    store_scanner_free(scanner);
    return written;
}

/* Each run writes to its own directory, because the store may have changed since the last run. */
static bool write_corrections(Task *task, void *argument)
{
    Rebuild *rebuild = argument;
    char token[TOKEN_SIZE];
    token_make(token);
    const char *name = arena_printf(task->arena, "corrections-%.8s", token);
    Upload target = {task, .directory = path_resolve(task->arena, rebuild->work.backup, name)};
    Number checksum = 0, bytes = 0;
    FOR_EACH (const SurveyedStore, store, rebuild->stores) {
        Corrections made = store->corrections;
        target.part = store->part;
        if (made.bytes && !write_for_store(task, &target, &made))
            return false;
        if (made.last_file) {
            StorePosition *recorded =
                depth_record_position(&rebuild->record, store->part->directory);
            recorded->first_correction = recorded->last_file + 1;
            recorded->last_file = made.last_file;
        }
        FOR_EACH (const char *, text, made.corrected)
            *ARRAY_PUSH(task->arena, rebuild->corrected) = *text;
        checksum ^= made.checksum;
        bytes += made.bytes;
    }
    if (rebuild->corrected.count)
        step_note(task, TONE_PLAIN, "%s corrected, by about %s of records",
                  format_plural(task->arena, (Number)rebuild->corrected.count, "difference"),
                  format_bytes(task->arena, (double)bytes));
    else
        step_note(task, TONE_PLAIN, "the replay needs no correction");
    procedure_set(task, NOTE_CORRECTIONS, name);
    procedure_set_number(task, NOTE_CHECKSUM, rebuild->objections.unscanned ? UNKNOWN : checksum);
    /* Until the corrections are in the store, a broker may use their file numbers. So the baseline
     * stays as it is, and tells a rollback which files the old index must catch up with. */
    return depth_record_save(task, CORRECTED_RECORD, &rebuild->record) &&
           depth_record_load(task, "baseline", &rebuild->record);
}

Step rebuild_correct_step(Task *task)
{
    return (Step){"correct",
                  "Write the records that correct the replay",
                  "A plain replay can lose messages, and bring back what was deleted.",
                  .check = "The corrections are in the backup, as journal files, and synced.",
                  write_corrections,
                  task->state};
}

/* Whether an empty index must fix the OpenWire version. Under mKahaDB it always must, because each
 * store that a broker opens sets the version for the stores after it. */
static bool needs_version(const Task *task, const StorePart *part, Number version)
{
    bool needed = part->kind != STORE_KAHADB;
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++) {
        const BrokerXml *xml = &task_installation(task, i)->xml;
        needed |= xml->adapter == ADAPTER_UNKNOWN ||
                  version != (xml->store_version ? xml->store_version : OPENWIRE_DEFAULT_STORE);
    }
    return needed && known(version);
}

/* Sets `*checksum` to that of the store's replay, and writes an empty index if one is needed. */
static bool prepare_store(Task *task, const StorePart *part, Number *checksum)
{
    const Rebuild *rebuild = task->state;
    const StoreFiles *files = &rebuild->work.files;
    StoreScanner *scanner = store_open_scanner(task, files, part, false, &task->error);
    const StoreScan *scan = scanner ? store_scanner_result(scanner) : NULL;
    bool replayed = scanner && corrections_replay_checksum(scanner, checksum, &task->error);
    store_scanner_free(scanner);
    if (!replayed)
        return false;
    const StorePosition *recorded = depth_record_position(&rebuild->record, part->directory);
    Number version = recorded && known(recorded->openwire_version) ? recorded->openwire_version
                                                                   : scan->readable_version;
    if (!needs_version(task, part, version))
        return true;
    if (version != OPENWIRE_DEFAULT_STORE)
        step_note(task, TONE_PLAIN, "%s keeps OpenWire version %" PRId64, part->path, version);
    return store_write_empty_index(task, files, part, version);
}

static bool was_opened(Task *task, const Rebuild *rebuild)
{
    FOR_EACH_STORE (part, rebuild->work.files) {
        const StoreScan *scan = store_scan(task, &rebuild->work.files, part, &(Error){0});
        if (scan && depth_record_opened_since(&rebuild->record, scan) == YES)
            return true;
    }
    return false;
}

static bool add_corrections(Task *task, Rebuild *rebuild, const char *directory)
{
    return depth_record_load(task, CORRECTED_RECORD, &rebuild->record) &&
           depth_record_save(task, "baseline", &rebuild->record) &&
           store_restore_journals(task, &rebuild->work.files, directory);
}

static bool prepare(Task *task, void *argument)
{
    Rebuild *rebuild = argument;
    const StoreWork *work = &rebuild->work;
    const char *corrections = rebuild_corrections_directory(task);
    if (rebuild->moved_before && was_opened(task, rebuild)) {
        rebuild->started_before = true;
        step_note(
            task, TONE_WARNING,
            "a broker has replayed the journals during the interruption, so nothing is added");
        return true;
    }
    if ((corrections && !add_corrections(task, rebuild, corrections)) ||
        !store_protect_archive(task, &work->files, work->backup))
        return false;
    Number all = 0, expected = procedure_get_number(task, NOTE_CHECKSUM);
    FOR_EACH_STORE (part, work->files) {
        Number checksum = 0;
        if (!depth_record_position(&rebuild->record, part->directory))
            continue; /* Its journal files cannot be read, and the operator has overridden that. */
        if (!prepare_store(task, part, &checksum))
            return false;
        all ^= checksum;
    }
    return !known(expected) || all == expected ||
           TASK_FAIL(task, "the journals in the store would not replay to the messages that the "
                           "store had, so no broker was started. `amqtop rebuild-index --rollback` "
                           "puts the old index back, with every message");
}

Step rebuild_prepare_step(Task *task)
{
    return (Step){"prepare",
                  "Prepare the replay",
                  "The corrections join the journals, and an empty index keeps their OpenWire "
                  "version if the broker would choose another.",
                  .check = "A new scan finds that the replay gives the same messages, in order.",
                  prepare,
                  task->state};
}

/* A queue that was created and never used has no record in the journal, so a replay forgets it. If
 * clients may not create queues, they would then fail. */
static const char ADD_QUEUE[] = "addQueue(java.lang.String)";

/* A queue that is not created shows up in the comparison, so a failure does not fail the step. */
static void create_queues(Task *task, const JmxBroker *broker, DepthComparison found)
{
    Rebuild *rebuild = task->state;
    FOR_EACH (const DepthResult, queue, found.results) {
        if (queue->verdict != DEPTH_FORGOTTEN)
            continue;
        const char *name = queue_in_address(queue->entry->name);
        JmxChange change = {broker->stats->mbean, ADD_QUEUE, .arguments = {&name, .count = 1}};
        if (!jolokia_check_change(&change, &(Error){0}))
            continue;
        if (task_is_cancelled(task) ||
            !mbeans_change(task, broker, &change, false, MBEAN_LIMIT, NULL)) {
            step_note(task, TONE_WARNING, "%s was not created: %s", queue->entry->name,
                      task->error.text);
            return;
        }
        step_progress(task, (Number)++rebuild->queues_created,
                      (Number)found.counts[DEPTH_FORGOTTEN], "queues");
    }
}

static bool run_queues_step(Task *task, void *argument)
{
    const Rebuild *rebuild = argument;
    if (!known(procedure_get_number(task, "up_at")))
        procedure_set_number(task, "up_at", clock_wall());
    if (!depth_check_await_inventory(task))
        return false;
    const Inventory *inventory = depth_check_inventory(task);
    const JmxBroker *broker = inventory ? mbeans_open(task, active_broker(&task->now)) : NULL;
    if (!broker) {
        step_note(task, TONE_WARNING, "without Jolokia, no queue can be created");
        return true;
    }
    DepthComparison found = depth_compare(task->arena, &rebuild->record, NULL, inventory);
    create_queues(task, broker, found);
    step_note(task, TONE_PLAIN, "%s forgotten, %zu created again",
              format_plural(task->arena, (Number)found.counts[DEPTH_FORGOTTEN], "queue"),
              rebuild->queues_created);
    return !task_is_cancelled(task);
}

Step rebuild_queues_step(Task *task)
{
    return (Step){"queues",
                  "Create forgotten empty queues again",
                  "A replay creates only the queues that a journal record names.",
                  arena_printf(task->arena, "Jolokia: the broker's %s, for each queue", ADD_QUEUE),
                  "The comparison finds the queues.",
                  run_queues_step,
                  task->state};
}
