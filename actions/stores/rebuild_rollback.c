#include "actions/stores/rebuild_rollback.h"

#include "actions/brokers/control.h"
#include "actions/brokers/outage.h"
#include "actions/brokers/step_hold.h"
#include "actions/brokers/step_start.h"
#include "actions/common/procedure.h"
#include "actions/stores/rebuild_plan.h"
#include "actions/stores/rebuild_replay.h"
#include "probes/base/str.h"

static const char TOO_LATE[] = "a broker has completed a start on the new index, and the old index "
                               "no longer fits the journal files; resume without --rollback";

bool rebuild_can_roll_back_after_start(const Task *task)
{
    const Rebuild *rebuild = task->state;
    FOR_EACH (const StorePosition, store, rebuild->record.stores)
        if (store->index_intact && procedure_has_done(task, "backup"))
            return true;
    return false;
}

/* A rollback removes the corrections. If ack compaction has copied their acks to another file,
 * those acks would stay without the adds that follow them. */
static bool has_acks_of_correction(const StorePosition *recorded, const ScannedFile *file)
{
    return known(recorded->first_correction) &&
           file->compacted_from >= recorded->first_correction &&
           file->compacted_from < recorded->last_file;
}

/* A broker that opens the old index replays everything that has been written since, as it does
 * after a crash. So nothing that clients have done is lost. That needs every journal file from the
 * recorded position on. The older files are in the backup. */
static bool can_catch_up(const Task *task, const StoreScan *scan)
{
    const Rebuild *rebuild = task->state;
    const StorePosition *recorded = depth_record_position(&rebuild->record, scan->directory);
    Number next = recorded->last_file;
    FOR_EACH (const ScannedFile, file, scan->files)
        if (file->id >= recorded->last_file &&
            (file->id != next++ || file->damaged || has_acks_of_correction(recorded, file)))
            return false;
    return next > recorded->last_file && recorded->index_intact &&
           procedure_has_done(task, "backup");
}

/* Finds the stores whose old index still fits. Under mKahaDB the other stores keep their new index,
 * and `kept_new` gets their paths. */
static bool find_restorable(Task *task, StoreFiles *restorable, Strings *kept_new)
{
    const Rebuild *rebuild = task->state;
    const StoreFiles *files = &rebuild->work.files;
    *restorable = (StoreFiles){files->broker, files->root, .locked_at = files->locked_at};
    FOR_EACH_STORE (part, *files) {
        Error error = {0};
        const StoreScan *scan = store_scan(task, files, part, &error);
        Tristate opened = scan ? depth_record_opened_since(&rebuild->record, scan) : TRI_UNKNOWN;
        if (task_is_cancelled(task))
            return false;
        /* mKahaDB has created this store since, for a new destination. */
        if (opened == TRI_UNKNOWN && scan && rebuild->record.complete &&
            rebuild->record.stores.count)
            continue;
        if (opened == TRI_UNKNOWN && procedure_has_done(task, "move"))
            return TASK_FAIL(task,
                             "it is not known whether a broker has opened the new index of "
                             "%s (%s); %s",
                             part->path, scan ? "its journal files were not recorded" : error.text,
                             procedure_has_begun_rollback(task)
                                 ? "fix that, and run the command again"
                                 : "resume without --rollback");
        if (opened != YES || can_catch_up(task, scan))
            *ARRAY_PUSH(task->arena, restorable->parts) = *part;
        else
            *ARRAY_PUSH(task->arena, *kept_new) = part->path;
    }
    return restorable->parts.count || TASK_FAIL(task, "%s", TOO_LATE);
}

/* Only --rollback can resume a rollback that has begun, and --rollback would now always be refused.
 * So this ends the procedure. */
static bool end_too_late(Task *task, void *unused)
{
    (void)unused;
    procedure_end(task);
    return TASK_FAIL(task,
                     "a broker has completed a start on the new index, so the new index stays, not "
                     "verified. Run `amqtop start BROKER` for each broker that is down");
}

/* A start may have cleaned up journal files that the old index still refers to. */
static bool put_back(Task *task, void *argument)
{
    Rebuild *rebuild = argument;
    const char *backup = rebuild->work.backup;
    StoreFiles restorable;
    Strings kept_new = {0};
    if (!find_restorable(task, &restorable, &kept_new))
        return str_equal(task->error.text, TOO_LATE) && end_too_late(task, NULL);
    const char *corrections = rebuild_corrections_directory(task);
    if ((corrections && !store_withdraw_journals(task, &restorable, corrections)) ||
        !store_restore_journals(task, &restorable, backup) ||
        !store_restore_archive(task, &restorable, backup) ||
        !store_put_back(task, &restorable, backup, REBUILD_MOVES))
        return false;
    FOR_EACH (const StorePart, part, restorable.parts)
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
    StoreFiles restorable = rebuild->work.files;
    Strings kept_new = {0};
    if (!rebuild->put_back && !find_restorable(task, &restorable, &kept_new))
        return false;
    if (kept_new.count)
        plan_note(task, TONE_WARNING, "too late",
                  "the old index of these stores no longer fits the journal files, so they keep "
                  "the new index:");
    rebuild_note_list(task, plan_note, TONE_WARNING, "", kept_new);
    if (!rebuild_plan_stops(task, NULL))
        return false;
    plan_step(
        task,
        (Step){
            "put-back", "Put the old index back",
            "The journal still has every record that the old index refers to, and all later ones.",
            store_put_back_command(task->arena, &restorable, rebuild->work.backup, REBUILD_MOVES),
            "The files are in place and synced; any new index is in the backup's displaced/.",
            put_back, rebuild});
    return true;
}

/* Replaces a refusal that would leave the procedure with no way to finish. */
static bool plan_late_end(Task *task)
{
    if (!str_equal(task->error.text, TOO_LATE) || !procedure_has_begun_rollback(task))
        return false;
    task->error = (Error){0};
    plan_step(task, (Step){"too-late", "End the rebuild, with the new index",
                           "A broker has opened the new index since the rollback began.",
                           .run = end_too_late});
    return true;
}

static bool plan_initial_state(Task *task, size_t broker)
{
    const Rebuild *rebuild = task->state;
    const char *name = task_broker_name(task, broker);
    if (rebuild->initial[broker] == WAS_RUNNING)
        return plan_broker_start(task, broker, ROLE_UNKNOWN);
    if (rebuild->initial[broker] == WAS_STOPPED)
        return plan_broker_release(task, broker);
    if (!control_is_fenced(task, broker))
        plan_note(task, TONE_WARNING, "stays down",
                  "%s was not running properly before, and stays held until `amqtop start %s`",
                  name, name);
    return true;
}

static bool confirm_nothing_moved(Task *task, void *argument)
{
    (void)argument;
    step_note(task, TONE_GOOD, "the index was never moved");
    return true;
}

static void plan_summary_of_rollback(Task *task, const Rebuild *rebuild)
{
    bool serves = broker_with_clients(&task->now) != NO_BROKER;
    const char *all = control_all_brokers(task);
    plan_effect(task, "%s, and starts %s before the rebuild",
                rebuild->moved_before
                    ? arena_printf(task->arena, "Stops %s, puts the old index back", all)
                    : "Leaves the old index in place",
                task->pair->single ? "the broker if it ran" : "the brokers that ran");
    plan_confirmation(task, "undo the rebuild%s",
                      serves && rebuild->moved_before
                          ? arena_printf(task->arena, ", which restarts %s", all)
                          : "");
    if (serves && !rebuild->moved_before)
        outage_plan_unchanged(task);
    else if (rebuild->initial[rebuild->first] == WAS_RUNNING)
        outage_plan_restart(task, rebuild->first, (Restart){0});
    else
        plan_outage(task, UNKNOWN, "no broker serves until you start one");
    plan_risk(task, TONE_PLAIN, "harm",
              "Whatever was wrong with the old index stays so. What clients have sent and consumed "
              "since the rebuild is preserved");
}

bool rebuild_plan_rollback(Task *task)
{
    Rebuild *rebuild = task->state;
    rebuild->put_back = procedure_get(task, "put_back") != NULL;
    plan_summary_of_rollback(task, rebuild);
    plan_note(task, TONE_PLAIN, "undoes", "the rebuild of %s in %s",
              store_work_name(task->arena, &rebuild->work), rebuild->work.files.root);
    if (!rebuild->moved_before)
        plan_step(task, (Step){"unmoved", "Leave the index as it is",
                               "The rebuild stopped before it moved any file.",
                               .run = confirm_nothing_moved});
    else if (!plan_put_back(task))
        return plan_late_end(task);
    return plan_initial_state(task, rebuild->first) &&
           (task->pair->single || plan_initial_state(task, PEER_OF(task->pair, rebuild->first)));
}
