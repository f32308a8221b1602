#include "actions/contain/contain_save.h"

#include "actions/brokers/control.h"
#include "actions/common/procedure.h"
#include "actions/contain/contain_counters.h"
#include "actions/stores/store_backup.h"
#include "probes/base/format.h"
#include "probes/base/output.h"
#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/history/bundle.h"
#include "probes/host/bundle_text.h"

enum {
    URGENT_UPLOAD_TIMEOUT = 3 * SECOND, /* while both brokers still write */
    UPLOAD_TIMEOUT = HOUR,
};

static bool write_bundle(Task *task, const char *path, Bundle *bundle)
{
    const BundleTexts *bundle_texts[PAIR_SIZE];
    for (size_t i = 0; i < PAIR_SIZE; i++)
        bundle_texts[i] = bundle_texts_read(task->links[i].ssh, task->now.observed[i].table,
                                            task_broker(task, i)->paths, task->cancel);
    bool made = bundle_build(task->arena, task->pair, task->now.snapshot, bundle_texts, bundle,
                             &task->error);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        shared_release(bundle_texts[i]);
    return made && !task_is_cancelled(task) && bundle_save(bundle, path, &task->error);
}

static bool save_bundle(Task *task, void *unused)
{
    (void)unused;
    const char *pair = task->pair->name;
    const char *path = state_path(task->arena, pair, bundle_name(task->arena, pair), &task->error);
    Bundle bundle;
    if (!path || !write_bundle(task, path, &bundle))
        return contain_warn_and_continue(task, "no bundle was saved");
    procedure_set(task, "bundle", path);
    step_note(task, TONE_PLAIN, "%s", path);
    FOR_EACH (const char *, missing, bundle.missing)
        step_note(task, TONE_WARNING, "the bundle lacks %s", *missing);
    return true;
}

/* Prefers the survivor's host, because a container's paths disappear with its process. But a hung
 * survivor may be hung on that very mount. */
static bool find_files(Task *task, StoreFiles *files)
{
    const ContainState *state = task->state;
    size_t broker = state->survivor.broker;
    if (!task_host(task, broker) || task_broker(task, broker)->role == ROLE_HUNG)
        broker = store_files_host(task);
    if (broker == NO_BROKER)
        return TASK_FAIL(task, "the store cannot be read on either host");
    return GUARD_KAHADB.passes(task) && store_files_find(task, broker, NULL, files);
}

static BackupSpec backup_spec_of(Task *task, const StoreFiles *files, const char *when)
{
    const ContainState *state = task->state;
    return (BackupSpec){arena_printf(task->arena, "%s-%s", store_backup_name(task, files), when),
                        FILES_JOURNAL | FILES_INDEX | FILES_OF_TX_STORE,
                        state->record.overlap_began_at};
}

static bool back_up_store(Task *task, const char *when)
{
    ContainState *state = task->state;
    StoreFiles files;
    if (!find_files(task, &files))
        return false;
    BackupSpec backup_spec = backup_spec_of(task, &files, when);
    if (!store_back_up(task, &files, backup_spec))
        return false;
    contain_add_backup(task, &state->record, files.broker, backup_spec.directory);
    step_note(task, TONE_PLAIN, "%s", backup_spec.directory);
    return true;
}

static bool back_up_before(Task *task, void *unused)
{
    (void)unused;
    if (back_up_store(task, "before"))
        return contain_save_record(task);
    return !task_is_cancelled(task) &&
           error_wrap(&task->error,
                      "the store could not be backed up, so nothing was stopped: %s. Set "
                      "`backup_dir` to another directory, or give --no-backup",
                      task->error.text);
}

static void note_export(Task *task, const ContainedProcess *recorded)
{
    enum { SHOWN = 5 };
    const MemoryExport *memory = &recorded->memory;
    step_note(task, TONE_PLAIN, "%s saved", format_plural(task->arena, memory->saved, "message"));
    if (memory->problem)
        step_note(task, TONE_WARNING, "%s", memory->problem);
    Number partial = 0;
    FOR_EACH (const ExportedQueue, queue, memory->queues)
        if (!queue->complete && queue->shortfall != memory->problem && partial++ < SHOWN)
            step_note(task, TONE_WARNING, "%s, %s saved: %s", queue->name,
                      format_count(task->arena, (double)queue->saved), queue->shortfall);
    if (partial > SHOWN)
        step_note(task, TONE_WARNING, "and %s more",
                  format_count(task->arena, (double)(partial - SHOWN)));
}

static bool save_memory(Task *task, void *argument)
{
    ContainState *state = task->state;
    const ContainSide *side = argument;
    MemoryExportOptions options = {side->broker, side->recorded->pid, .limit = side->export_timeout,
                                   .about_to_stop = side == &state->loser,
                                   .has_backup = state->record.kept.count > 0};
    if (!contain_export_memory(task, &state->record, side->recorded, options))
        return !task_is_cancelled(task) &&
               error_wrap(
                   &task->error,
                   "%s. Nothing was stopped; to continue without this export, give --%s-seconds 0",
                   task->error.text, options.about_to_stop ? "loser" : "survivor");
    note_export(task, side->recorded);
    if (state->marked && !contain_upload_export(task, side->recorded, URGENT_UPLOAD_TIMEOUT))
        step_note(task, TONE_PLAIN,
                  "the export will be copied to the store after the loser has stopped");
    return contain_save_record(task);
}

static bool upload_exports(Task *task, ContainRecord *record)
{
    ContainedProcess *both[] = {&record->survivor, &record->loser};
    for (size_t i = 0; i < COUNT_OF(both); i++)
        if (!contain_upload_export(task, both[i], UPLOAD_TIMEOUT) &&
            !contain_warn_and_continue(task, "amqtop repair must run on this machine"))
            return false;
    return true;
}

static bool is_not_uploaded(const ContainedProcess *recorded)
{
    return recorded->local && !recorded->store_file;
}

/* Uploads the exports of earlier runs that were interrupted while both brokers still wrote. */
static bool upload_earlier_exports(Task *task)
{
    const ContainState *state = task->state;
    ContainRecords all;
    if (!contain_records_load(task, &all))
        return !task_is_cancelled(task);
    FOR_EACH (ContainRecord, earlier, all)
        if (!str_equal(earlier->id, state->record.id) &&
            (is_not_uploaded(&earlier->survivor) || is_not_uploaded(&earlier->loser)) &&
            upload_exports(task, earlier))
            contain_record_save(task, earlier);
    return !task_is_cancelled(task);
}

static bool save_again(Task *task, void *unused)
{
    (void)unused;
    ContainState *state = task->state;
    ContainRecord *record = &state->record;
    if (!known(record->loser_stopped_at) && !state->had_ended &&
        task_host_is_known(task, state->loser.broker))
        record->loser_stopped_at = clock_wall();
    contain_read_counters(task, &state->survivor);
    if (record->kept.count && !state->had_ended && !back_up_store(task, "after") &&
        !contain_warn_and_continue(task, "the store was not backed up again"))
        return false;
    if (!state->marked)
        return true;
    return upload_exports(task, record) && contain_save_record(task) &&
           upload_earlier_exports(task);
}

static void plan_saving_step(Task *task, Step step)
{
    plan_step(task, step);
    if (((ContainState *)task->state)->is_new)
        procedure_repeat(task, step.id);
}

/* Estimates the size of the side's export, in bytes: the broker's memory in use, in base64. */
static Number export_size(const Task *task, const ContainSide *side)
{
    const BrokerStats *stats = task_broker(task, side->broker)->stats;
    Number size = stats && side->export_timeout
                      ? number_multiply(stats->memory_limit / 100, stats->memory_percent)
                      : 0;
    return size > 0 ? size + size / 3 : 0;
}

static Number exports_size(const Task *task)
{
    const ContainState *state = task->state;
    return export_size(task, &state->survivor) + export_size(task, &state->loser);
}

/* The store is backed up twice: before the loser's stop, and after it. */
static bool plan_space(Task *task, const StoreFiles *files, BackupSpec backup_spec, FreeSpace space)
{
    Arena *arena = task->arena;
    Number needed = number_add(
        number_multiply(space.backup_bytes, ((ContainState *)task->state)->had_ended ? 1 : 2),
        space.same_filesystem ? exports_size(task) : 0);
    const char *sizes = arena_printf(arena, "up to %s, and %s is free there",
                                     format_bytes(arena, figure_of(needed)),
                                     format_bytes(arena, figure_of(space.backup_free)));
    if (known(space.backup_free) && needed > space.backup_free)
        return TASK_FAIL(task,
                         "backing up the store takes %s. Free some space, or give -o "
                         "backup_dir=DIRECTORY or --no-backup",
                         sizes);
    plan_note(task, TONE_PLAIN, "copy", "in %s on %s: %s",
              path_parent(arena, backup_spec.directory), task_broker_name(task, files->broker),
              sizes);
    return true;
}

static bool plan_backup(Task *task)
{
    StoreFiles files;
    FreeSpace space;
    BackupSpec backup_spec;
    if (request_has(task->request, "--no-backup")) {
        plan_risk(task, TONE_CRITICAL, "no copy",
                  "Without a backup, journal files that the loser deletes as it stops cannot be "
                  "recovered");
        return task_allows(task, "no-backup");
    }
    bool found = find_files(task, &files);
    if (!found || !store_free_space(task, &files,
                                    backup_spec = backup_spec_of(task, &files, "before"), &space)) {
        if (found && task->pair->brokers[files.broker].backup_dir)
            return !task_is_cancelled(task) &&
                   error_wrap(&task->error, "%s, or give --no-backup", task->error.text);
        plan_risk(task, TONE_CRITICAL, "no copy", "The store cannot be backed up: %s",
                  task->error.text);
        return !task_is_cancelled(task);
    }
    if (!plan_space(task, &files, backup_spec, space))
        return false;
    plan_saving_step(task,
                     (Step){"keep", "Back up the store as it is now",
                            "A clean stop writes the index, and can delete journal files.",
                            store_back_up_command(task->arena, &files, backup_spec),
                            "every file is linked or copied, and synced", .run = back_up_before});
    return true;
}

static bool has_local_space(Task *task, const char *directory)
{
    Number needed = exports_size(task), space = output_free_bytes(directory);
    if (!known(space) || needed <= space)
        return true;
    return TASK_FAIL(
        task,
        "the brokers' in-memory messages take about %s, which is more than is free in %s. Free "
        "some space, set XDG_STATE_HOME, or give --loser-seconds 0 --survivor-seconds 0",
        format_bytes(task->arena, (double)needed), directory);
}

static bool is_browsed(const Task *task, const ContainSide *side)
{
    const ContainState *state = task->state;
    bool has_ended = side == &state->loser ? state->had_ended : state->none_active;
    return !has_ended && side->export_timeout && !control_is_fenced(task, side->broker);
}

static void plan_memory(Task *task, const char *id, ContainSide *side, const char *directory)
{
    Arena *arena = task->arena;
    if (!is_browsed(task, side)) {
        plan_note(task, TONE_WARNING, "skipped", "messages that exist only in the memory of %s",
                  side->name);
        return;
    }
    plan_saving_step(
        task,
        (Step){id,
               arena_printf(arena, "Save the memory of %s, for %s at most", side->name,
                            format_duration(arena, (double)side->export_timeout)),
               "The memory may have the only copy of messages whose records were overwritten.",
               arena_printf(
                   arena,
                   "browse each queue over OpenWire, into %s; copy the file to .amqtop/contained/",
                   directory),
               "each queue's count against its depth", save_memory, side});
}

bool contain_plan_saving(Task *task)
{
    ContainState *state = task->state;
    const char *file = state_path(task->arena, task->pair->name, "contained", &task->error);
    const char *directory = path_parent(task->arena, file);
    if (!directory || !plan_backup(task) || !has_local_space(task, directory))
        return false;
    /* The memory comes first, because a broker's expiry check may stop it at any moment. */
    if (!state->none_active)
        plan_memory(task, "memory:survivor", &state->survivor, directory);
    plan_saving_step(
        task, (Step){"bundle", "Save a bundle",
                     "The bundle has the logs and the state of both brokers, for the post-mortem.",
                     "amqtop bundle", .run = save_bundle});
    if (!state->had_ended)
        plan_memory(task, "memory:loser", &state->loser, directory);
    if (is_browsed(task, &state->survivor) || is_browsed(task, &state->loser))
        memory_export_plan_filler(task);
    if (is_browsed(task, &state->loser))
        plan_note(task, TONE_WARNING, "browse",
                  "Finally, the queues that %s must read from the journals are browsed too. An "
                  "overwritten record may then stop that broker early, and it may open the store "
                  "once more before amqtop stops it",
                  state->loser.name);
    return true;
}

void contain_plan_saving_again(Task *task)
{
    bool had_ended = ((ContainState *)task->state)->had_ended;
    plan_saving_step(
        task,
        (Step){"save-again", "Save the rest for amqtop repair",
               had_ended ? "A colleague may run amqtop repair from another machine."
                         : "The survivor will overwrite the loser's last records too.",
               had_ended ? "write the record, and any saved memory, to .amqtop/"
                         : "back up the store again; copy the saved memory to .amqtop/contained/",
               .run = save_again});
}
