#include "actions/repair/swap.h"

#include "actions/brokers/control.h"
#include "actions/brokers/outage.h"
#include "actions/brokers/step_hold.h"
#include "actions/brokers/step_stop.h"
#include "actions/common/procedure.h"
#include "actions/repair/build.h"
#include "actions/repair/sources.h"
#include "probes/base/format.h"
#include "probes/base/path.h"
#include "probes/openwire/store_version.h"

/* txStore is moved too. The new stores have no transaction for it to decide, and two writers
 * corrupt it like any other store. */
enum { WHOLE_STORE = FILES_ALL | FILES_OF_TX_STORE };

enum { UPLOAD_LIMIT = 10 * MINUTE };

BackupSpec repair_last_copy(Task *task)
{
    return (BackupSpec){repair_path(task, "before-stop"), FILES_JOURNAL | FILES_OF_TX_STORE,
                        NEVER_SHARED};
}

static bool save_survivor(Task *task, void *unused)
{
    (void)unused;
    Repair *repair = task->state;
    ContainRecord record;
    if (!task_refresh(task, REFRESH_LISTS))
        return false;
    if (!task_broker(task, repair->survivor)->has_store_open) {
        step_note(task, TONE_PLAIN, "%s does not have the store open",
                  task_broker_name(task, repair->survivor));
        return true;
    }
    if (!repair_browse(task, &record) ||
        !contain_upload_export(task, &record.survivor, UPLOAD_LIMIT))
        return false;
    BackupSpec backup_spec = repair_last_copy(task);
    backup_spec.directory = path_resolve(task->arena, backup_spec.directory, record.id);
    if (!repair_list_files(task) || !store_back_up(task, &repair->files, backup_spec))
        return false;
    contain_add_backup(task, &record, repair->files.broker, backup_spec.directory);
    /* The counters are read after the copy is made, so that what they miss is only in the store. */
    if (!repair_count_again(task, &record))
        return false;
    if (record.survivor.memory.broker_id) {
        /* A later browse is not of the store that the new one was built from. */
        if (!procedure_has_begun(task, "aside"))
            procedure_set(task, "browse", record.id);
        step_note(task, TONE_PLAIN, "%s saved",
                  format_plural(task->arena, record.survivor.memory.saved, "message"));
    } else if (repair->contested) {
        step_note(task, TONE_WARNING, "The memory of %s could not be saved: %s",
                  task_broker_name(task, repair->survivor),
                  task_broker(task, repair->survivor)->why);
    }
    return contain_record_save(task, &record);
}

static bool move_old_aside(Task *task, void *unused)
{
    (void)unused;
    Repair *repair = task->state;
    if (!repair_list_files(task))
        return false;
    if (repair_was_opened(task))
        return TASK_FAIL(task, "a broker has written to the store since the new one was built. Run "
                               "`amqtop repair --rollback`, and then repair again");
    return store_move_aside(task, &repair->files, repair_path(task, "old"), WHOLE_STORE);
}

/* Whether a broker that creates the index itself might give it another OpenWire version. */
static bool needs_first_index(Task *task, Number version)
{
    bool needs = version != OPENWIRE_DEFAULT_STORE;
    for (size_t broker = 0; broker < BROKER_COUNT(task->pair); broker++) {
        const Installation *installation = task_installation(task, broker);
        needs |= installation && installation->xml.store_version > 0 &&
                 installation->xml.store_version < version;
    }
    return needs && known(version);
}

static bool move_new_in(Task *task, void *unused)
{
    (void)unused;
    Repair *repair = task->state;
    if (!repair_list_files(task) ||
        !store_put_back(task, &repair->files, repair_path(task, "new"), FILES_JOURNAL) ||
        !repair_list_files(task))
        return false;
    Number version = procedure_get_number(task, NOTE_VERSION);
    FOR_EACH (const StorePart, part, repair->files.parts)
        if (part->kind != STORE_TRANSACTIONS && needs_first_index(task, version) &&
            !store_write_empty_index(task, &repair->files, part, version))
            return false;
    return store_protect_archive(task, &repair->files, repair_path(task, "old"));
}

static bool check_unopened(Task *task)
{
    if (!repair_list_files(task))
        return false;
    return !procedure_has_begun(task, "swap") || !repair_was_opened(task) ||
           TASK_FAIL(task,
                     "a broker has opened the new store, so a rollback would lose what clients "
                     "have done since. The old files stay in %s",
                     repair_path(task, "old"));
}

static bool put_old_back(Task *task, void *unused)
{
    (void)unused;
    Repair *repair = task->state;
    if (check_unopened(task))
        return store_put_back(task, &repair->files, repair_path(task, "old"), WHOLE_STORE) &&
               store_restore_archive(task, &repair->files, repair_path(task, "old"));
    if (procedure_has_begun(task, "swap") && repair_was_opened(task))
        procedure_end(task);
    return false;
}

static bool end_unchanged(Task *task, void *unused)
{
    (void)unused;
    step_note(task, TONE_PLAIN, "the store's files had not been moved");
    return true;
}

/* The other broker is stopped first, or it would take over. */
static bool plan_holds(Task *task, size_t survivor)
{
    size_t peer = PEER_OF(task->pair, survivor);
    return (peer == NO_BROKER || (plan_broker_hold(task, peer) && plan_broker_stop(task, peer))) &&
           plan_broker_hold(task, survivor);
}

static void plan_save(Task *task)
{
    const Repair *repair = task->state;
    Arena *arena = task->arena;
    const char *survivor = task_broker_name(task, repair->survivor);
    plan_step(
        task,
        (Step){"save", arena_printf(arena, "Browse %s, and back up its journals", survivor),
               "its memory is lost when it stops, and stopping writes and deletes journal files",
               store_back_up_command(arena, &repair->files, repair_last_copy(task)),
               .run = save_survivor});
    if (!procedure_has_done(task, "swap"))
        procedure_repeat(task, "save");
}

bool repair_plan_rollback(Task *task)
{
    Repair *repair = task->state;
    if (!procedure_is_resumed(task))
        return TASK_FAIL(task, "no repair is unfinished, so there is none to roll back");
    bool moved = procedure_has_begun(task, "aside");
    if (moved)
        plan_effect(task, "Stops %s, and puts the old store back", control_all_brokers(task));
    else
        plan_effect(task, "Ends the repair, which has moved no file yet");
    plan_confirmation(task, moved ? "put the old store back" : "end the repair");
    if (moved)
        plan_outage(task, UNKNOWN, "no broker serves until you repair the store or start one");
    else
        outage_plan_unchanged(task);
    plan_risk(task, TONE_WARNING, "after",
              "The store is as damaged as before the repair, and brokers that were stopped or held "
              "stay so");
    if (!moved) {
        plan_step(task, (Step){"give-up", "End the repair", .run = end_unchanged});
        return true;
    }
    if (!check_unopened(task) || !plan_holds(task, repair->survivor))
        return false;
    if (!procedure_has_begun(task, "swap"))
        plan_save(task);
    if (!plan_broker_stop(task, repair->survivor))
        return false;
    plan_store_unused_check(task);
    plan_step(task,
              (Step){"put-back", "Put the old store back",
                     .command = store_put_back_command(task->arena, &repair->files,
                                                       repair_path(task, "old"), WHOLE_STORE),
                     .check = "no broker has finished opening the new one", .run = put_old_back});
    return true;
}

bool repair_plan_swap(Task *task)
{
    Repair *repair = task->state;
    Arena *arena = task->arena;
    if (!plan_holds(task, repair->survivor))
        return false;
    plan_save(task);
    if (!plan_broker_stop(task, repair->survivor))
        return false;
    plan_store_unused_check(task);
    plan_step(
        task,
        (Step){"build", "Build the new store",
               "every source is read again, because clients have stayed active since the plan",
               repair_build_command(task),
               "the new store agrees with the broker's counts, its browse, and a scan of the old "
               "journals and of the new",
               .run = repair_build});
    plan_step(task, (Step){"aside", "Move the old store aside",
                           .command = store_move_command(arena, &repair->files,
                                                         repair_path(task, "old"), WHOLE_STORE),
                           .run = move_old_aside});
    plan_step(task, (Step){"swap", "Move the new store in",
                           .command = store_put_back_command(
                               arena, &repair->files, repair_path(task, "new"), FILES_JOURNAL),
                           .run = move_new_in});
    return true;
}
