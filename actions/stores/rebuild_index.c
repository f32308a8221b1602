/* `amqtop rebuild-index [STORE]` replaces a store's index with one that a broker builds from the
 * journal files. It cures an index that is bloated or corrupt.
 *
 * 1. Record the depths, then hold and stop both brokers, the standby first.
 * 2. Survey the stopped store (rebuild_plan.h), and back up its journal files.
 * 3. Move the index aside, and add the records that correct the replay (rebuild_replay.h).
 * 4. Start one broker, which finds no index and replays the whole journal.
 * 5. Compare the depths, and start the other broker.
 *
 * --rollback puts the old index back (rebuild_rollback.h). */
#include "actions/brokers/control.h"
#include "actions/brokers/outage.h"
#include "actions/brokers/step_hold.h"
#include "actions/brokers/step_start.h"
#include "actions/common/broker_config.h"
#include "actions/common/canary.h"
#include "actions/common/connector.h"
#include "actions/common/procedure.h"
#include "actions/common/shared_state.h"
#include "actions/stores/rebuild_plan.h"
#include "actions/stores/rebuild_replay.h"
#include "actions/stores/rebuild_report.h"
#include "actions/stores/rebuild_rollback.h"
#include "probes/base/format.h"
#include "probes/base/str.h"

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
    step_note(task, TONE_PLAIN, "Queues and subscriptions recorded: %zu", record.entries.count);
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
    if (procedure_get(task, NOTE_FAILURE) || !rebuild_can_roll_back_after_start(task) ||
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
        return rebuild_plan_rollback(task);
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
    if (!rebuild_plan_stops(task, &record))
        return false;
    plan_files(task, rebuild);
    return plan_starts(task, rebuild);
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
                                     &GUARD_NOT_PROCESS_1,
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
    .report = rebuild_report,
};
