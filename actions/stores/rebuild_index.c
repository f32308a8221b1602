/* `amqtop rebuild-index [STORE]` replaces a store's index with one that a broker builds from the
 * journal files. It cures an index that is bloated or corrupt.
 *
 * 1. Record the depths, then hold and stop both brokers, the standby first.
 * 2. Survey the stopped store (rebuild_plan.h), and back up its journal files.
 * 3. Move the index aside, and add the records that correct the replay (rebuild_replay.h).
 * 4. Start one broker, which finds no index and replays the whole journal.
 * 5. Compare the depths, and start the other broker.
 *
 * --rollback puts the old index back. That works even after a broker has used the new index, as
 * long as the old index can catch up; see can_catch_up(). */
#include "actions/brokers/control.h"
#include "actions/brokers/outage.h"
#include "actions/brokers/step_hold.h"
#include "actions/brokers/step_start.h"
#include "actions/brokers/step_stop.h"
#include "actions/common/broker_config.h"
#include "actions/common/canary.h"
#include "actions/common/connector.h"
#include "actions/common/procedure.h"
#include "actions/common/shared_state.h"
#include "actions/stores/rebuild_plan.h"
#include "actions/stores/rebuild_replay.h"
#include "probes/base/format.h"
#include "probes/base/str.h"

/* A hold that existed before this procedure is left as it is. */
static bool plan_hold_and_stop(Task *task, size_t broker)
{
    const Rebuild *rebuild = task->state;
    bool held = rebuild->initial[broker] == WAS_HELD && task_hold(task, broker);
    return (held || plan_broker_hold(task, broker)) && plan_broker_stop(task, broker);
}

/* Adds the steps that hold and stop both brokers, the standby first. `between` may be NULL. */
static bool plan_stops(Task *task, const Step *between)
{
    const Rebuild *rebuild = task->state;
    /* The roles may have changed since an interruption, and a standby stopped last takes over. */
    size_t last = snapshot_peer_has_store(task->now.snapshot, rebuild->first)
                      ? PEER_OF(task->pair, rebuild->first)
                      : rebuild->first;
    size_t standby = PEER_OF(task->pair, last);
    if (standby != NO_BROKER && !plan_hold_and_stop(task, standby))
        return false;
    if (between)
        plan_step(task, *between);
    if (!plan_hold_and_stop(task, last))
        return false;
    plan_store_unused_check(task);
    return true;
}

/* --rollback: the old index goes back, and the brokers that were running are started */

static const char TOO_LATE[] = "a broker has completed a start on the new index, and the old index "
                               "no longer fits the journal files; resume without --rollback";

/* Whether the old index can be put back even after a broker has used the new one. */
static bool can_roll_back_after_start(const Task *task)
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
    if (!plan_stops(task, NULL))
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

static bool plan_rollback(Task *task)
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

/* The rebuild */

#define NOTE_FAILURE "failure"
#define NOTE_UNVERIFIED "doubt"

/* These are stored in the procedure's notes. */
static const char *const STATE_NAMES[] = {[WAS_RUNNING] = "well",
                                          [WAS_FAILING] = "ailing",
                                          [WAS_STOPPED] = "resting",
                                          [WAS_HELD] = "held"};

static InitialState current_state(const Task *task, size_t broker)
{
    Role role = task_broker(task, broker)->role;
    bool other_is_active =
        !task->pair->single && broker_with_clients(&task->now) == PEER_OF(task->pair, broker);
    if (role == ROLE_ACTIVE || broker_with_clients(&task->now) == broker ||
        (other_is_active && role != ROLE_DOWN))
        return WAS_RUNNING;
    if (task_hold(task, broker))
        return WAS_HELD;
    return other_is_active ? WAS_STOPPED : WAS_FAILING;
}

static InitialState initial_state(Task *task, size_t broker)
{
    const char *key = arena_printf(task->arena, "found %s", task_broker_name(task, broker));
    for (InitialState initial = 0; initial < COUNT_OF(STATE_NAMES); initial++)
        if (str_equal(procedure_get(task, key), STATE_NAMES[initial]))
            return initial;
    InitialState initial = current_state(task, broker);
    procedure_set(task, key, STATE_NAMES[initial]);
    return initial;
}

/* Prefers the broker that has the store open, and then a broker that is not held. */
static size_t choose_first(Task *task)
{
    const Broker *brokers = task->now.snapshot->brokers;
    size_t host = store_files_host(task);
    size_t peer = host == NO_BROKER ? NO_BROKER : PEER_OF(task->pair, host);
    if (peer == NO_BROKER || brokers[host].has_store_open || !task_host(task, peer))
        return host;
    return task_hold(task, host) && !task_hold(task, peer) ? peer : host;
}

static bool free_space(Task *task, void *argument)
{
    const Rebuild *rebuild = argument;
    return store_move_stale(task, &rebuild->work.files, rebuild->work.backup);
}

static bool record_from_broker(Task *task, void *argument)
{
    (void)argument;
    if (!task_refresh(task, REFRESH_LISTS))
        return false;
    if (broker_with_clients(&task->now) != NO_BROKER)
        procedure_set_number(task, "down_at", clock_wall());
    const Inventory *inventory = depth_check_inventory(task);
    if (!inventory) {
        step_note(task, TONE_PLAIN,
                  "no broker reports its depths, so only the journal files are recorded");
        return true;
    }
    DepthRecord record = depth_record_before_stop(task->arena, inventory);
    step_note(task, TONE_PLAIN, "%zu queues and subscriptions are recorded", record.entries.count);
    return depth_record_save(task, "counted", &record);
}

static bool take_baseline(Task *task, void *argument)
{
    Rebuild *rebuild = argument;
    DepthRecord counted;
    if (!store_work_list_again(task, &rebuild->work) ||
        !depth_record_load(task, "counted", &counted))
        return false;
    depth_record_sort(&counted);
    if (!rebuild_survey(task, &counted, false))
        return false;
    const char *objection = rebuild_objection(task);
    if (objection)
        return TASK_FAIL(task,
                         "%s. The index has not been moved, and `amqtop rebuild-index --rollback` "
                         "starts %s again",
                         objection, task->pair->single ? "the broker" : "the brokers");
    DepthRecord *record = &rebuild->record;
    FOR_EACH (DepthEntry, entry, counted.entries) {
        entry->exact = false; /* The journal's depth is newer, and must win. */
        *ARRAY_PUSH(task->arena, record->entries) = *entry;
    }
    record->complete = record->complete || counted.complete;
    depth_record_sort(record);
    procedure_set_number(task, "index_bytes", rebuild_index_bytes(&rebuild->work.files));
    return depth_record_save(task, "baseline", record);
}

static bool back_up(Task *task, void *argument)
{
    const Rebuild *rebuild = argument;
    return store_back_up(task, &rebuild->work.files, rebuild_backup_spec(task));
}

static bool move_index(Task *task, void *argument)
{
    const Rebuild *rebuild = argument;
    return store_move_aside(task, &rebuild->work.files, rebuild->work.backup, REBUILD_MOVES);
}

/* A problem that an earlier run found stands, because traffic may have hidden it since. */
static bool compare(Task *task, void *argument)
{
    Rebuild *rebuild = argument;
    const char *failure = procedure_get(task, NOTE_FAILURE),
               *unverified = procedure_get(task, NOTE_UNVERIFIED);
    if (!failure && !unverified)
        return depth_check_run(task, &rebuild->record, rebuild->started_before, &rebuild->check);
    rebuild->check =
        (DepthCheck){failure ? NO : TRI_UNKNOWN, .why = failure ? failure : unverified};
    step_fell_short(task);
    return true;
}

/* If messages are or may be lost, the procedure stays unfinished the first time, so that the
 * operator can roll back. */
static bool conclude(Task *task, void *argument)
{
    static const char DONE[] = "the index is rebuilt and a broker is active";
    const Rebuild *rebuild = argument;
    const DepthCheck *check = &rebuild->check;
    bool failed = check->verified == NO;
    if (procedure_get(task, NOTE_FAILURE) || !can_roll_back_after_start(task) ||
        !(failed || check->comparison.counts[DEPTH_SHORT]))
        return depth_check_conclude(task, check, DONE);
    procedure_set(task, failed ? NOTE_FAILURE : NOTE_UNVERIFIED, check->why);
    return FAIL(&task->error, failed ? ERROR_FAILED : ERROR_UNCERTAIN,
                "%s, but %s. `amqtop rebuild-index --rollback` goes back to the old index; "
                "the same command without --rollback keeps the new one",
                DONE, check->why);
}

static void plan_files(Task *task, Rebuild *rebuild)
{
    Arena *arena = task->arena;
    const StoreWork *work = &rebuild->work;
    plan_step(task,
              (Step){"baseline", "Take the baseline from the journals",
                     arena_printf(arena, "With %s stopped, the depths in the journal are exact.",
                                  control_all_brokers(task)),
                     .check = "The replay would neither fail nor lose anything.", take_baseline,
                     rebuild});
    if (rebuild_backup_spec(task).kinds)
        plan_step(task,
                  (Step){"backup", "Back up the journals",
                         "The broker deletes the journal files that its new index does not need.",
                         store_back_up_command(arena, &work->files, rebuild_backup_spec(task)),
                         "Every file is linked or copied, and synced.", back_up, rebuild});
    /* A rebuild that amqtop 0.2.0 began may have moved the index without this step. */
    if (!rebuild->moved_before || procedure_has_begun(task, "correct"))
        plan_step(task, rebuild_correct_step(task));
    plan_step(task,
              (Step){"move", "Move the index aside",
                     "A broker that finds no index replays the whole journal into a new index.",
                     store_move_command(arena, &work->files, work->backup, REBUILD_MOVES),
                     "The files are in the backup, and synced.", move_index, rebuild});
    plan_step(task, rebuild_prepare_step(task));
}

static bool plan_second(Task *task, const Rebuild *rebuild)
{
    size_t second = PEER_OF(task->pair, rebuild->first);
    if (second == NO_BROKER)
        return true;
    const char *name = task_broker_name(task, second);
    InitialState initial = rebuild->initial[second];
    if (control_is_fenced(task, second))
        plan_note(task, TONE_WARNING, "no standby", "%s is fenced, and is left alone", name);
    else if (initial == WAS_HELD || initial == WAS_STOPPED)
        plan_note(task, TONE_WARNING, "no standby",
                  "%s was %s before, and stays down until `amqtop start %s`", name,
                  initial == WAS_HELD ? "held down" : "down", name);
    else
        return plan_broker_start(task, second, ROLE_STANDBY);
    return initial != WAS_STOPPED || plan_broker_release(task, second);
}

static bool plan_starts(Task *task, Rebuild *rebuild)
{
    if (rebuild->initial[rebuild->first] == WAS_HELD)
        plan_note(task, TONE_WARNING, "hold",
                  "%s was held down before, and is released to run the replay",
                  task_broker_name(task, rebuild->first));
    if (!plan_broker_start(task, rebuild->first, ROLE_UNKNOWN))
        return false;
    /* The broker may have gone down again since an earlier run started it. */
    if (active_broker(&task->now) == NO_BROKER)
        procedure_repeat(
            task, arena_printf(task->arena, "start:%s", task_broker_name(task, rebuild->first)));
    plan_step(task, rebuild_queues_step(task));
    plan_step(task, canary_step(task, NO_BROKER));
    if (!rebuild_backup_spec(task).kinds)
        procedure_no_rollback_from(task, "canary");
    plan_step(task, (Step){"compare", "Compare with the record",
                           "Clients reconnect at once, so the comparison allows for their traffic.",
                           .check = "The broker's depths agree with the record and with the "
                                    "journal, and a stored message can be read back.",
                           compare, rebuild});
    if (!plan_second(task, rebuild))
        return false;
    plan_step(task, (Step){"conclude", "Conclude",
                           task->pair->single
                               ? NULL
                               : "Both brokers are started first, whatever the comparison found.",
                           .check = "The comparison verified the rebuild.", conclude, rebuild});
    procedure_repeat(task, "compare");
    return true;
}

static void note_target(Task *task, const Rebuild *rebuild)
{
    Arena *arena = task->arena;
    const StoreWork *work = &rebuild->work;
    Number bytes = rebuild->moved_before ? procedure_get_number(task, "index_bytes")
                                         : rebuild_index_bytes(&work->files);
    plan_note(task, TONE_PLAIN, "rebuilds", "the index of %s in %s; %s",
              store_work_name(arena, work), work->files.root,
              known(bytes)
                  ? arena_printf(arena, "the old one has %s", format_bytes(arena, (double)bytes))
                  : "there is no old one");
    plan_note(task, TONE_PLAIN, "backup", "%s on %s: %s", work->backup,
              task_broker_name(task, rebuild->first),
              rebuild_backup_spec(task).kinds ? "the journals and the old index"
                                              : "only the old index");
    const Broker *first = task_broker(task, rebuild->first);
    if (!rebuild->moved_before && first->role == ROLE_RECOVERING)
        plan_note(task, TONE_WARNING, "recovery", "%s. Stopping it discards that progress",
                  first->why);
}

/* Without activemq.xml, an index that is not next to its journal files could be anywhere. */
static bool can_be_rebuilt(Task *task, const Rebuild *rebuild)
{
    bool configured = task_installation(task, rebuild->first)->xml.adapter != ADAPTER_UNKNOWN;
    FOR_EACH_STORE (part, rebuild->work.files) {
        if (part->disused)
            return TASK_FAIL(task,
                             "no filter in activemq.xml leads to %s, so no broker would open it",
                             part->path);
        if (!configured && !known(part->index_bytes) && part->journals.count)
            return TASK_FAIL(task,
                             "%s has no db.data, and activemq.xml cannot be read for an "
                             "indexDirectory; `amqtop doctor` shows why",
                             part->path);
    }
    return true;
}

/* A backup is out of date if a broker has opened the store since it was made. */
static bool is_backup_stale(Task *task, const Rebuild *rebuild)
{
    FOR_EACH_STORE (part, rebuild->work.files) {
        const StoreScan *scan = store_scan(task, &rebuild->work.files, part, &(Error){0});
        if (!scan || depth_record_opened_since(&rebuild->record, scan) != NO)
            return true;
    }
    return false;
}

/* Until the index has been moved, a resumed run repeats all the preparation. */
static bool survey(Task *task, Rebuild *rebuild)
{
    if (!can_be_rebuilt(task, rebuild))
        return false;
    if ((procedure_has_begun(task, "backup") || procedure_has_begun(task, "correct")) &&
        is_backup_stale(task, rebuild))
        store_work_take_new_backup(task, &rebuild->work);
    procedure_repeat(task, "record");
    procedure_repeat(task, "baseline");
    procedure_repeat(task, "backup");
    procedure_repeat(task, "correct");
    procedure_set_number(task, "opening_ms", outage_opening_time(task, rebuild->first));
    note_target(task, rebuild);
    const Inventory *inventory = depth_check_inventory(task);
    DepthRecord counted =
        inventory ? depth_record_before_stop(task->arena, inventory) : (DepthRecord){0};
    return rebuild_survey(task, &counted, true) && rebuild_plan_costs(task);
}

static void plan_summary(Task *task, const Rebuild *rebuild)
{
    const char *store = store_work_name(task->arena, &rebuild->work);
    if (rebuild->moved_before) {
        plan_effect(task, "Finishes rebuilding the index of %s", store);
        plan_confirmation(task, "finish the rebuild");
        plan_risk(task, TONE_PLAIN, "harm",
                  "Nothing more is removed: the old index is in the backup");
    } else {
        plan_effect(task,
                    "Stops %s, moves the index of %s to a backup, and has %s build a new "
                    "one from the journals",
                    control_all_brokers(task), store, task_broker_name(task, rebuild->first));
        plan_confirmation(task, "stop %s and rebuild the index", control_all_brokers(task));
    }
    if (!rebuild->moved_before && broker_with_clients(&task->now) != NO_BROKER)
        plan_risk(task, TONE_WARNING, "lost",
                  "Clients are disconnected, and non-persistent messages are lost");
    rebuild_plan_outage(task);
}

static bool plan(Task *task)
{
    Rebuild *rebuild = task->state;
    if (!store_work_choose(task, choose_first(task), &rebuild->work) ||
        (procedure_is_resumed(task) && !depth_record_load(task, "baseline", &rebuild->record)))
        return false;
    rebuild->first = rebuild->work.files.broker;
    rebuild->moved_before = procedure_has_begun(task, "move");
    rebuild->started_before = procedure_has_begun(
        task, arena_printf(task->arena, "start:%s", task_broker_name(task, rebuild->first)));
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++)
        rebuild->initial[i] = initial_state(task, i);
    if (procedure_rolls_back(task))
        return plan_rollback(task);
    if (rebuild->moved_before)
        note_target(task, rebuild);
    else if (!survey(task, rebuild))
        return false;
    plan_summary(task, rebuild);
    const StoreWork *work = &rebuild->work;
    if (!store_plan_other_index(task, &work->files, work->backup))
        return false;
    store_plan_archive(task, &work->files, work->backup);
    if (rebuild->clears_temp)
        plan_step(
            task,
            (Step){STEP_FREE_SPACE, "Move stale *.tmp off the full disk",
                   "A broker needs free space to stop cleanly, and so do amqtop's marker files.",
                   store_move_command(task->arena, &work->files, work->backup, FILES_TEMP),
                   "The files that no broker can be using are in the backup.", free_space,
                   rebuild});
    Step record = {"record", "Record the queues and subscriptions",
                   "The journals and the rebuilt store are compared with what the broker has now.",
                   .check = "The record is saved in .amqtop/.", record_from_broker};
    if (!plan_stops(task, &record))
        return false;
    plan_files(task, rebuild);
    return plan_starts(task, rebuild);
}

/* The report */

static void report_backup(Task *task, const Rebuild *rebuild)
{
    const StoreWork *work = &rebuild->work;
    bool made = procedure_has_begun(task, "backup") || procedure_has_begun(task, "move");
    json_put_text(&task->json, "backup", made ? work->backup : NULL);
    if (made)
        report_note(task, TONE_PLAIN, "backup",
                    "%s on %s. It takes up disk space until you delete it", work->backup,
                    task_broker_name(task, work->files.broker));
}

static void report_rollback(Task *task, const Rebuild *rebuild)
{
    bool old = rebuild->put_back || !rebuild->moved_before;
    Number kept_new = procedure_get_number(task, "kept_new");
    if (rebuild->put_back && kept_new > 0)
        report_note(task, TONE_WARNING, "index",
                    "the new one stays, not verified, in %s whose old one no longer fits the "
                    "journal files; the others have their old one",
                    format_plural(task->arena, kept_new, "store"));
    else
        report_note(task, old ? TONE_GOOD : TONE_WARNING, "index", "the old one %s",
                    old ? "is in place" : "has not been put back");
}

static void put_before_and_after(Task *task, const char *key, Number before, Number after)
{
    json_begin_object(&task->json, key);
    json_put_number(&task->json, "before", before);
    json_put_number(&task->json, "after", after);
    json_end_object(&task->json);
}

static void report_sizes(Task *task, Rebuild *rebuild)
{
    Arena *arena = task->arena;
    Number before = procedure_get_number(task, "index_bytes");
    bool listed = store_work_list_again(task, &rebuild->work);
    Number after = listed ? rebuild_index_bytes(&rebuild->work.files) : UNKNOWN;
    report_note(task, TONE_PLAIN, "index", "%s before, %s after",
                known(before) ? format_bytes(arena, (double)before) : "none",
                format_bytes(arena, figure_of(after)));
    if (known(before) && after >= before)
        report_note(task, TONE_PLAIN, "",
                    "the index shrinks only once a backlog's journal files are gone; `amqtop "
                    "journal` shows what pins them");
    put_before_and_after(task, "index_bytes", before, after);
}

static void report_times(Task *task, const Rebuild *rebuild)
{
    Arena *arena = task->arena;
    Millis before = procedure_get_number(task, "opening_ms");
    Millis after = outage_opening_time(task, rebuild->first);
    Millis outage = number_add(procedure_get_number(task, "up_at"),
                               number_multiply(procedure_get_number(task, "down_at"), -1));
    report_note(task, TONE_PLAIN, "time",
                "opening the store took %s before, and %s with the replay",
                known(before) ? format_duration(arena, (double)before) : "an unknown time",
                known(after) ? format_duration(arena, (double)after) : "an unknown time");
    if (known(outage))
        report_note(task, TONE_PLAIN, "", "no broker was active for about %s",
                    format_duration(arena, (double)outage));
    put_before_and_after(task, "opening_ms", before, after);
    json_put_number(&task->json, "outage_ms", outage);
}

static void report_recovery(Task *task, const Rebuild *rebuild)
{
    Arena *arena = task->arena;
    Buf directory = {0};
    buf_add_readable_word(&directory, rebuild->work.backup);
    if (procedure_has_done(task, "backup"))
        report_note(
            task, TONE_WARNING, "to recover",
            "copy %s from %s to a directory DIR on this machine, and add any journal file that was "
            "missing. `amqtop export QUEUE --dir DIR --output FILE` then saves what a queue held "
            "before the rebuild. That includes the messages that the queue still has, so restore "
            "them to a spare queue: `amqtop restore FILE --to SPARE`",
            buf_finish(&directory, arena), task_broker_name(task, rebuild->work.files.broker));
    else
        report_note(task, TONE_WARNING, "to recover",
                    "%s has only the old index. Copy the store's db-*.log into it at once, before "
                    "the broker deletes them; `amqtop export QUEUE --dir DIR` can then read it",
                    buf_finish(&directory, arena));
}

static void report_rebuild(Task *task, Rebuild *rebuild)
{
    if (procedure_has_begun(task, "queues")) {
        report_sizes(task, rebuild);
        report_times(task, rebuild);
    } else {
        report_note(task, TONE_WARNING, "index", "%s",
                    procedure_has_done(task, "move")    ? "the old one is in the backup"
                    : procedure_has_begun(task, "move") ? "part of the old one may be in the backup"
                                                        : "the old one is in place");
    }
    depth_check_report(task, &rebuild->check);
    rebuild_note_list(task, report_note, TONE_PLAIN, "corrected", rebuild->corrected);
    json_put_texts(&task->json, "corrected", rebuild->corrected);
    rebuild_note_list(task, report_note, TONE_WARNING, "not stored", rebuild->unstored);
    json_put_texts(&task->json, "not_stored", rebuild->unstored);
    if (procedure_has_done(task, "move") &&
        (rebuild->check.verified == NO || rebuild->objections.loss))
        report_recovery(task, rebuild);
}

static void report(Task *task)
{
    Rebuild *rebuild = task->state;
    if (task_succeeded(task))
        report_result(task, procedure_rolls_back(task) ? TONE_PLAIN : TONE_GOOD, "%s, and %s",
                      procedure_rolls_back(task)       ? "The rebuild is undone"
                      : rebuild->check.verified == YES ? "The index is rebuilt and verified"
                                                       : "The index is rebuilt",
                      task->now.snapshot->reason);
    if (procedure_rolls_back(task))
        report_rollback(task, rebuild);
    else
        report_rebuild(task, rebuild);
    report_backup(task, rebuild);
    store_work_report_pair(task);
}

const Action ACTION_REBUILD_INDEX = {
    .name = "rebuild-index",
    .help = "Rebuild a store's index from its journal files",
    .example = "rebuild-index --dry-run",
    .operand = OPERAND_STORE,
    .options =
        (const ActionOption[]){
            {"--index-only", .help = "Back up only the index, not the journal files"},
            {DISTRUST_INDEX, .help = "Bring back the messages that only the old index records as "
                                     "deleted. Use this if the index has lost messages"},
            ROLLBACK_OPTION,
            FENCED_OPTION,
            NO_PEER_OPTION,
            KILL_OPTION,
            {0}},
    .guards = (const Guard *const[]){&GUARD_SSH,
                                     &GUARD_KAHADB,
                                     &GUARD_CONTAINER,
                                     &GUARD_NO_SPLIT_BRAIN,
                                     &GUARD_UNCONTESTED,
                                     &GUARD_NO_PEER,
                                     &GUARD_FENCED,
                                     &GUARD_SHARED_STATE,
                                     &GUARD_NO_PROCEDURE,
                                     &GUARD_CONTROL,
                                     &GUARD_OTHER_INDEX,
                                     &GUARD_TRANSPORT,
                                     &GUARD_DELETES_ALL,
                                     RESTART_GUARDS,
                                     &GUARD_REBUILD_JOURNAL,
                                     &GUARD_REBUILD_UNSCANNED,
                                     &GUARD_REBUILD_LOSS,
                                     &GUARD_REBUILD_SPACE,
                                     &GUARD_SAME_PROCESSES,
                                     NULL},
    .resume = &PROCEDURE,
    .state_size = sizeof(Rebuild),
    .plan = plan,
    .report = report,
};
