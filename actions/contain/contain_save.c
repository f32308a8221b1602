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
    HASTY_PUT_LIMIT = 3 * SECOND, /* while both still write */
    PUT_LIMIT = HOUR,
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
        return contain_go_on_without(task, "no bundle");
    procedure_set(task, "bundle", path);
    step_note(task, TONE_PLAIN, "%s", path);
    FOR_EACH (const char *, missing, bundle.missing)
        step_note(task, TONE_WARNING, "it lacks %s", *missing);
    return true;
}

/* A hung broker's mount may be what hangs it, and a container's paths end with its process. */
static bool find_files(Task *task, StoreFiles *files)
{
    const ContainState *state = task->state;
    size_t broker = state->survivor.broker;
    if (!task_host(task, broker) || task_broker(task, broker)->role == ROLE_HUNG)
        broker = store_files_host(task);
    if (broker == NO_BROKER)
        return TASK_FAIL(task, "no host shows the store");
    return GUARD_KAHADB.passes(task) && store_files_find(task, broker, NULL, files);
}

static BackupSpec backup_spec_of(Task *task, const StoreFiles *files, const char *when)
{
    const ContainState *state = task->state;
    return (BackupSpec){arena_printf(task->arena, "%s-%s", store_backup_name(task, files), when),
                        FILES_JOURNAL | FILES_INDEX | FILES_OF_TX_STORE,
                        state->record.overlap_began_at};
}

static bool keep_store(Task *task, const char *when)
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

static bool keep_before(Task *task, void *unused)
{
    (void)unused;
    if (keep_store(task, "before"))
        return contain_save_record(task);
    return !task_is_cancelled(task) &&
           error_wrap(&task->error,
                      "the store could not be kept, so nothing was stopped: %s. Set "
                      "`backup_dir` elsewhere, or give --no-backup",
                      task->error.text);
}

static void say_salvage(Task *task, const ContainedProcess *contender)
{
    enum { SHOWN = 5 };
    const MemoryExport *memory = &contender->memory;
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
    MemoryExportOptions order = {side->broker, side->contender->pid, .limit = side->memory_limit,
                                 .about_to_stop = side == &state->loser,
                                 .has_backup = state->record.kept.count > 0};
    if (!contain_export_memory(task, &state->record, side->contender, order))
        return !task_is_cancelled(task) &&
               error_wrap(&task->error,
                          "%s. Nothing was stopped; to go on without this, give --%s-seconds 0",
                          task->error.text, order.about_to_stop ? "loser" : "survivor");
    say_salvage(task, side->contender);
    if (state->marked && !contain_upload_export(task, side->contender, HASTY_PUT_LIMIT))
        step_note(task, TONE_PLAIN, "its copy in the store is put off until the loser has stopped");
    return contain_save_record(task);
}

static bool put_exports(Task *task, ContainRecord *record)
{
    ContainedProcess *both[] = {&record->survivor, &record->loser};
    for (size_t i = 0; i < COUNT_OF(both); i++)
        if (!contain_upload_export(task, both[i], PUT_LIMIT) &&
            !contain_go_on_without(task, "repair must run where this file is"))
            return false;
    return true;
}

static bool is_put_off(const ContainedProcess *contender)
{
    return contender->local && !contender->store_file;
}

/* Those of runs that were interrupted while both brokers still wrote. */
static bool put_earlier_exports(Task *task)
{
    const ContainState *state = task->state;
    ContainRecords all;
    if (!contain_records_load(task, &all))
        return !task_is_cancelled(task);
    FOR_EACH (ContainRecord, earlier, all)
        if (!str_equal(earlier->id, state->record.id) &&
            (is_put_off(&earlier->survivor) || is_put_off(&earlier->loser)) &&
            put_exports(task, earlier))
            contain_record_save(task, earlier);
    return !task_is_cancelled(task);
}

static bool save_again(Task *task, void *unused)
{
    (void)unused;
    ContainState *state = task->state;
    ContainRecord *record = &state->record;
    if (!known(record->loser_stopped_at) && !state->had_ended &&
        task_host(task, state->loser.broker))
        record->loser_stopped_at = clock_wall();
    contain_read_counters(task, &state->survivor);
    if (record->kept.count && !state->had_ended && !keep_store(task, "after") &&
        !contain_go_on_without(task, "not kept again"))
        return false;
    if (!state->marked)
        return true;
    return put_exports(task, record) && contain_save_record(task) && put_earlier_exports(task);
}

static void plan_saving_step(Task *task, Step step)
{
    plan_step(task, step);
    if (((ContainState *)task->state)->afresh)
        procedure_repeat(task, step.id);
}

/* In bytes, about: a message file has in base64 what a broker has in memory. */
static Number export_size(const Task *task, const ContainSide *side)
{
    const BrokerStats *stats = task_broker(task, side->broker)->stats;
    Number size = stats && side->memory_limit
                      ? number_multiply(stats->memory_limit / 100, stats->memory_percent)
                      : 0;
    return size > 0 ? size + size / 3 : 0;
}

static Number exports_size(const Task *task)
{
    const ContainState *state = task->state;
    return export_size(task, &state->survivor) + export_size(task, &state->loser);
}

/* The store is kept before the loser's stop, and again after it. */
static bool plan_room(Task *task, const StoreFiles *files, BackupSpec backup_spec, FreeSpace room)
{
    Arena *arena = task->arena;
    Number needed = number_add(
        number_multiply(room.backup_bytes, ((ContainState *)task->state)->had_ended ? 1 : 2),
        room.same_filesystem ? exports_size(task) : 0);
    const char *sizes = arena_printf(arena, "up to %s, and %s is free there",
                                     format_bytes(arena, figure_of(needed)),
                                     format_bytes(arena, figure_of(room.backup_free)));
    if (known(room.backup_free) && needed > room.backup_free)
        return TASK_FAIL(task,
                         "keeping the store takes %s. Make room, or give -o backup_dir=FOLDER "
                         "or --no-backup",
                         sizes);
    plan_note(task, TONE_PLAIN, "copy", "in %s on %s: %s",
              path_parent(arena, backup_spec.directory), task_broker_name(task, files->broker),
              sizes);
    return true;
}

static bool plan_keep(Task *task)
{
    StoreFiles files;
    FreeSpace room;
    BackupSpec backup_spec;
    if (request_has(task->request, "--no-backup")) {
        plan_note(task, TONE_CRITICAL, "no copy", "what the loser's stop deletes is gone for good");
        return task_allows(task, "no-backup");
    }
    bool found = find_files(task, &files);
    if (!found || !store_free_space(task, &files,
                                    backup_spec = backup_spec_of(task, &files, "before"), &room)) {
        if (found && task->pair->brokers[files.broker].backup_dir)
            return !task_is_cancelled(task) &&
                   error_wrap(&task->error, "%s, or give --no-backup", task->error.text);
        plan_note(task, TONE_CRITICAL, "no copy", "the store cannot be kept: %s", task->error.text);
        return !task_is_cancelled(task);
    }
    if (!plan_room(task, &files, backup_spec, room))
        return false;
    plan_saving_step(task,
                     (Step){"keep", "Keep the store as it stands",
                            "A clean stop writes the index, and can delete journal files.",
                            store_back_up_command(task->arena, &files, backup_spec),
                            "every file is linked or copied, and synced", .run = keep_before});
    return true;
}

static bool has_local_room(Task *task, const char *directory)
{
    Number needed = exports_size(task), room = output_free_bytes(directory);
    if (!known(room) || needed <= room)
        return true;
    return TASK_FAIL(task,
                     "the brokers' memory takes about %s, more than is free in %s. Make room, "
                     "set XDG_STATE_HOME, or give --loser-seconds 0 --survivor-seconds 0",
                     format_bytes(task->arena, (double)needed), directory);
}

static bool is_browsed(const Task *task, const ContainSide *side)
{
    const ContainState *state = task->state;
    bool has_ended = side == &state->loser ? state->had_ended : state->none_serves;
    return !has_ended && side->memory_limit && !control_is_fenced(task, side->broker);
}

static void plan_memory(Task *task, const char *id, ContainSide *side, const char *directory)
{
    Arena *arena = task->arena;
    if (!is_browsed(task, side)) {
        plan_note(task, TONE_WARNING, "skipped", "what only the memory of %s has", side->name);
        return;
    }
    plan_saving_step(
        task,
        (Step){id,
               arena_printf(arena, "Save the memory of %s, for %s at most", side->name,
                            format_duration(arena, (double)side->memory_limit)),
               "It may be the only copy of messages whose records were overwritten.",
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
    if (!directory || !plan_keep(task) || !has_local_room(task, directory))
        return false;
    /* A broker's own check for expired messages may stop it at any moment, so memory goes first. */
    if (!state->none_serves)
        plan_memory(task, "memory:survivor", &state->survivor, directory);
    plan_saving_step(task, (Step){"bundle", "Save a bundle",
                                  "The logs and the state of both, for the inquiry.",
                                  "amqtop bundle", .run = save_bundle});
    if (!state->had_ended)
        plan_memory(task, "memory:loser", &state->loser, directory);
    if (is_browsed(task, &state->survivor) || is_browsed(task, &state->loser))
        memory_export_plan_filler(task);
    if (is_browsed(task, &state->loser))
        plan_note(task, TONE_WARNING, "browse",
                  "Last, %s is browsed where it must read the journals. An overwritten record then "
                  "stops it early, and it may open the store once more before its stop",
                  state->loser.name);
    return true;
}

void contain_plan_saving_again(Task *task)
{
    bool had_ended = ((ContainState *)task->state)->had_ended;
    plan_saving_step(
        task, (Step){"save-again", "Save the rest for amqtop repair",
                     had_ended ? "A colleague may run it from another machine."
                               : "The survivor will write over the loser's last records too.",
                     had_ended ? "write the record, and any saved memory, to .amqtop/"
                               : "keep the store again; copy the saved memory to "
                                 ".amqtop/contained/",
                     .run = save_again});
}
