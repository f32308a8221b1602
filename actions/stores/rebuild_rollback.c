/* `rebuild-index --rollback`: the old index goes back, and the brokers that ran are started. */
#include "actions/stores/rebuild_index.h"

#include "actions/brokers/control.h"
#include "actions/brokers/step_hold.h"
#include "actions/brokers/step_start.h"
#include "actions/common/procedure.h"
#include "probes/base/str.h"

static const char TOO_LATE[] = "a broker has finished opening the new index, and the old one no "
                               "longer fits the journals; carry on without --rollback";

bool rebuild_can_roll_back_late(const Task *task)
{
    const Rebuild *rebuild = task->state;
    FOR_EACH (const StorePosition, store, rebuild->record.stores)
        if (store->index_intact && procedure_has_done(task, "backup"))
            return true;
    return false;
}

/* A rollback takes the corrections out. If ack compaction has copied their acks, those would stay,
 * without the adds that follow them. */
static bool has_acks_of_correction(const StorePosition *then, const ScannedFile *file)
{
    return known(then->first_correction) && file->compacted_from >= then->first_correction &&
           file->compacted_from < then->last_file;
}

/* A broker that opens the old index replays what has been written since, as it does after a crash,
 * so nothing that clients have done is lost. That needs every journal file from then on. The older
 * ones are in the backup. */
static bool can_catch_up(const Task *task, const StoreScan *scan)
{
    const Rebuild *rebuild = task->state;
    const StorePosition *then = depth_record_position(&rebuild->record, scan->directory);
    Number next = then->last_file;
    FOR_EACH (const ScannedFile, file, scan->files)
        if (file->id >= then->last_file &&
            (file->id != next++ || file->damaged || has_acks_of_correction(then, file)))
            return false;
    return next > then->last_file && then->index_intact && procedure_has_done(task, "backup");
}

/* The stores whose old index still fits. Under mKahaDB the others keep their new one, and
 * `kept_new` gets their paths. */
static bool find_returnable(Task *task, StoreFiles *returnable, Strings *kept_new)
{
    const Rebuild *rebuild = task->state;
    const StoreFiles *files = &rebuild->work.files;
    *returnable = (StoreFiles){files->broker, files->root, .locked_at = files->locked_at};
    FOR_EACH_STORE(part, *files)
    {
        Error error = {0};
        const StoreScan *scan = store_scan(task, files, part, &error);
        Tristate opened = scan ? depth_record_opened_since(&rebuild->record, scan) : TRI_UNKNOWN;
        if (task_is_cancelled(task))
            return false;
        /* mKahaDB has made it since, for a new destination. */
        if (opened == TRI_UNKNOWN && scan && rebuild->record.complete &&
            rebuild->record.stores.count)
            continue;
        if (opened == TRI_UNKNOWN && procedure_has_done(task, "move"))
            return TASK_FAIL(task,
                             "it is not known whether a broker has opened the new index of "
                             "%s (%s); %s",
                             part->path, scan ? "its journals were not recorded" : error.text,
                             procedure_has_begun_rollback(task)
                                 ? "run this again once that is mended"
                                 : "carry on without --rollback");
        if (opened != YES || can_catch_up(task, scan))
            *ARRAY_PUSH(task->arena, returnable->parts) = *part;
        else
            *ARRAY_PUSH(task->arena, *kept_new) = part->path;
    }
    return returnable->parts.count || TASK_FAIL(task, "%s", TOO_LATE);
}

/* Only --rollback may carry on a rollback that has begun, and it would be refused from now on. */
static bool end_too_late(Task *task, void *unused)
{
    (void)unused;
    procedure_end(task);
    return TASK_FAIL(task, "a broker has finished opening the new index, so that stays, not "
                           "verified. Run `amqtop start BROKER` for each that is down");
}

/* A start may have cleaned up journal files that the old index still refers to. */
static bool put_back(Task *task, void *argument)
{
    Rebuild *rebuild = argument;
    const char *backup = rebuild->work.backup;
    StoreFiles returnable;
    Strings kept_new = {0};
    if (!find_returnable(task, &returnable, &kept_new))
        return str_equal(task->error.text, TOO_LATE) && end_too_late(task, NULL);
    const char *corrections = rebuild_corrections_directory(task);
    if ((corrections && !store_withdraw_journals(task, &returnable, corrections)) ||
        !store_restore_journals(task, &returnable, backup) ||
        !store_restore_archive(task, &returnable, backup) ||
        !store_put_back(task, &returnable, backup, REBUILD_MOVES))
        return false;
    FOR_EACH (const StorePart, part, returnable.parts)
        step_note(task, TONE_GOOD, "%s has its old index", part->path);
    FOR_EACH (const char *, path, kept_new)
        step_note(task, TONE_WARNING, "%s keeps its new index", *path);
    procedure_set_number(task, "kept_new", (Number)kept_new.count);
    procedure_set(task, "put_back", "yes");
    rebuild->put_back = true;
    return true;
}

static bool plan_put_back(Task *task)
{
    Rebuild *rebuild = task->state;
    StoreFiles returnable = rebuild->work.files;
    Strings kept_new = {0};
    if (!rebuild->put_back && !find_returnable(task, &returnable, &kept_new))
        return false;
    if (kept_new.count)
        plan_note(task, TONE_WARNING, "too late",
                  "the old index of these stores no longer fits the journals, so they keep the new "
                  "one:");
    rebuild_say_list(task, plan_note, TONE_WARNING, "", kept_new);
    if (broker_with_clients(&task->now) != NO_BROKER)
        plan_note(
            task, TONE_WARNING, "outage",
            "both brokers are stopped and started again. What clients have stored and consumed "
            "since the rebuild stays so");
    if (!rebuild_plan_stops(task, NULL))
        return false;
    plan_step(task,
              (Step){"put-back", "Put the old index back",
                     "The journals still have all that it refers to, and all that came after.",
                     store_put_back_command(task->arena, &returnable, rebuild->work.backup,
                                            REBUILD_MOVES),
                     "The files are in place and synced; a half-made index is in the "
                     "backup's displaced/.",
                     put_back, rebuild});
    return true;
}

/* In place of a refusal that would leave no way to carry on. */
static bool plan_late_end(Task *task)
{
    if (!str_equal(task->error.text, TOO_LATE) || !procedure_has_begun_rollback(task))
        return false;
    task->error = (Error){0};
    plan_step(task,
              (Step){"too-late", "End the rebuild, with the new index",
                     "A broker has opened it since the rollback began.", .run = end_too_late});
    return true;
}

static bool plan_as_found(Task *task, size_t broker)
{
    const Rebuild *rebuild = task->state;
    const char *name = task_broker_name(task, broker);
    if (rebuild->found[broker] == FOUND_WELL)
        return plan_broker_start(task, broker, ROLE_UNKNOWN);
    if (rebuild->found[broker] == FOUND_RESTING)
        return plan_broker_release(task, broker);
    if (!control_is_fenced(task, broker))
        plan_note(task, TONE_WARNING, "stays down",
                  "%s did not run well before, and stays held until "
                  "`amqtop start %s`",
                  name, name);
    return true;
}

static bool confirm_nothing_moved(Task *task, void *argument)
{
    (void)argument;
    step_note(task, TONE_GOOD, "the index was never moved");
    return true;
}

bool rebuild_plan_rollback(Task *task)
{
    Rebuild *rebuild = task->state;
    rebuild->put_back = procedure_get(task, "put_back") != NULL;
    plan_note(task, TONE_PLAIN, "undoes", "the rebuild of %s in %s",
              store_work_name(task->arena, &rebuild->work), rebuild->work.files.root);
    if (!rebuild->moved_before)
        plan_step(task, (Step){"unmoved", "Leave the index as it is",
                               "The rebuild stopped before it moved any file.",
                               .run = confirm_nothing_moved});
    else if (!plan_put_back(task))
        return plan_late_end(task);
    return plan_as_found(task, rebuild->first) && plan_as_found(task, pair_peer(rebuild->first));
}
