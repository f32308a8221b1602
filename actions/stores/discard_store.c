/* `amqtop discard-store [STORE]` is the last resort for a store that cannot be repaired. It moves
 * the journal and index files to a backup, so that the next broker starts with an empty store. */
#include "actions/brokers/control.h"
#include "actions/brokers/step_hold.h"
#include "actions/common/broker_config.h"
#include "actions/common/procedure.h"
#include "actions/common/shared_state.h"
#include "actions/stores/store_work.h"
#include "probes/base/format.h"

enum { DESTINATIONS_SHOWN = 10 };

typedef struct {
    StoreWork work;
    bool done; /* The files have been moved aside, or back with --rollback. */
} Discard;

typedef struct {
    Number messages, queues, subscriptions;
    size_t shown;
    bool counted; /* Every store was read, and is undamaged. */
} Losses;

static bool are_both_down(Task *task)
{
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++) {
        const Broker *broker = task_broker(task, i);
        if (broker->role != ROLE_DOWN && task->pair->single)
            return TASK_FAIL(task, "%s must be down, and is %s. Run `amqtop stop %s --hold`",
                             broker->name, role_name(broker->role), broker->name);
        if (broker->role != ROLE_DOWN && !control_is_fenced(task, i))
            return TASK_FAIL(task,
                             "both brokers must be down, and %s is %s. Run `amqtop stop BROKER "
                             "--hold` for each, the standby first",
                             broker->name, role_name(broker->role));
    }
    return true;
}

static const Guard GUARD_BOTH_DOWN = {"running", GUARD_STATE, are_both_down, false};

static void add_destination(Task *task, Losses *losses, const ScannedDestination *destination)
{
    if (destination->kind == SCANNED_TOPIC)
        return;
    losses->messages = number_add(losses->messages, destination->pending);
    *(destination->kind == SCANNED_QUEUE ? &losses->queues : &losses->subscriptions) += 1;
    json_begin_object(&task->json, NULL);
    json_put_text(&task->json, "name", destination->name);
    json_put_number(&task->json, "pending", destination->pending);
    json_end_object(&task->json);
    if ((destination->pending || destination->kind == SCANNED_SUBSCRIPTION) &&
        ++losses->shown <= DESTINATIONS_SHOWN)
        plan_note(task, TONE_WARNING, losses->shown == 1 ? "at stake" : "", "%s: %s",
                  destination->name, task_messages(task, destination->pending));
}

static void add_store(Task *task, Losses *losses, const StoreFiles *files, const StorePart *part)
{
    Error error = {0};
    const StoreScan *scan = store_scan(task, files, part, &error);
    losses->counted = losses->counted && scan && !scan->damage.count;
    if (!scan) {
        plan_note(task, TONE_CRITICAL, "not known", "what %s contains: %s", part->path, error.text);
        return;
    }
    FOR_EACH (const ScannedDestination, destination, scan->destinations)
        add_destination(task, losses, destination);
    FOR_EACH (const OpenTransaction, transaction, scan->transactions)
        if (transaction->prepared)
            plan_note(task, TONE_WARNING, "prepared", "the XA transaction %s", transaction->name);
}

static void note_losses(Task *task, const StoreFiles *files)
{
    Arena *arena = task->arena;
    Losses losses = {.counted = true};
    json_begin_array(&task->json, "at_stake");
    FOR_EACH_STORE (part, *files)
        if (part->journals.count)
            add_store(task, &losses, files, part);
    json_end_array(&task->json);
    note_left_out(task, plan_note, TONE_WARNING, losses.shown, DESTINATIONS_SHOWN);
    plan_risk(task, TONE_CRITICAL, "loses", "%s %s %s, %s and %s",
              losses.counted ? "The" : "As far as the journals can be read, the",
              task->pair->single ? "broker loses" : "brokers lose",
              task_messages(task, losses.messages), format_plural(arena, losses.queues, "queue"),
              format_plural(arena, losses.subscriptions, "durable subscription"));
    plan_note(task, TONE_PLAIN, "instead",
              "`amqtop rebuild-index` fixes an index, and `amqtop repair` fixes a journal. Both "
              "keep the messages");
}

static bool has_space(Task *task, const StoreWork *work)
{
    FreeSpace space;
    if (!store_free_space(task, &work->files, (BackupSpec){work->backup, FILES_ALL, NEVER_SHARED},
                          &space))
        return false;
    if (space.same_filesystem || !known(space.backup_free) ||
        space.backup_free >= space.backup_bytes)
        return true;
    return TASK_FAIL(task,
                     "not enough free space: %s has %s free, and %s is needed; set `backup_dir` to "
                     "a larger disk, or to the store's own disk",
                     work->backup, format_bytes(task->arena, (double)space.backup_free),
                     format_bytes(task->arena, figure_of(space.backup_bytes)));
}

/* The contested marker applies to the old files, and would block a start on the empty store. */
static bool clears_contested_marker(const Task *task)
{
    return task->now.snapshot->contested == YES && !task->request->operands.count;
}

static bool move_aside(Task *task, void *argument)
{
    Discard *discard = argument;
    StoreWork *work = &discard->work;
    if (!store_move_aside(task, &work->files, work->backup, FILES_ALL) ||
        !store_protect_archive(task, &work->files, work->backup) ||
        !store_work_list_again(task, work))
        return false;
    FOR_EACH_STORE (part, work->files)
        if (part->journals.count || known(part->index_bytes)) {
            procedure_end(task);
            return TASK_FAIL(task,
                             "the old files are in %s, but a broker has since created new ones in "
                             "%s, which are left as they are",
                             work->backup, part->path);
        }
    discard->done = true;
    if (clears_contested_marker(task))
        return shared_state_clear_contested(task, false);
    /* A later repair would merge what an unfinished one has saved of the discarded messages. */
    return task->request->operands.count || shared_state_forget_saved(task);
}

static bool put_back(Task *task, void *argument)
{
    Discard *discard = argument;
    discard->done = store_put_back(task, &discard->work.files, discard->work.backup, FILES_ALL) &&
                    store_restore_archive(task, &discard->work.files, discard->work.backup);
    return discard->done;
}

static bool plan_discard(Task *task, Discard *discard)
{
    Arena *arena = task->arena;
    const StoreWork *work = &discard->work;
    Number journals = 0, bytes = 0;
    FOR_EACH_STORE (part, work->files) {
        journals += (Number)part->journals.count;
        bytes = number_add(number_add(bytes, part->journal_bytes),
                           number_add(part->index_files_bytes, part->temp_bytes));
    }
    if (!journals && !bytes && !procedure_is_resumed(task))
        return TASK_FAIL(task, "there is nothing to discard: %s has no journal and no index",
                         store_work_name(arena, work));
    plan_note(task, TONE_CRITICAL, "discards", "%s in %s: %s, %s in all",
              store_work_name(arena, work), work->files.root,
              format_plural(arena, journals, "journal file"),
              format_bytes(arena, figure_of(bytes)));
    plan_effect(task,
                "Moves the files of %s to a backup, so that the next broker starts without them",
                store_work_name(arena, work));
    plan_confirmation(task, "discard %s with all its messages", store_work_name(arena, work));
    note_losses(task, &work->files);
    plan_note(task, TONE_PLAIN, "files go to", "%s on %s; nothing is deleted", work->backup,
              task_broker_name(task, work->files.broker));
    store_plan_archive(task, &work->files, work->backup);
    if (clears_contested_marker(task))
        plan_risk(task, TONE_WARNING, "contested",
                  "The contested marker is removed, which gives up the chance of a repair");
    plan_step(task, (Step){"move", "Move the journals and the index aside",
                           "A broker that finds neither starts with an empty store.",
                           store_move_command(arena, &work->files, work->backup, FILES_ALL),
                           "The store has no journal and no index left.", move_aside, discard});
    return !task_is_cancelled(task) && has_space(task, work) &&
           store_plan_other_index(task, &work->files, work->backup);
}

/* A hold that existed before this procedure is left as it is. */
static bool needs_hold(Task *task, size_t broker)
{
    const char *step = arena_printf(task->arena, "hold:%s", task_broker_name(task, broker));
    return !task_hold(task, broker) || procedure_has_begun(task, step);
}

static bool plan(Task *task)
{
    Discard *discard = task->state;
    if (!store_work_choose(task, store_files_host(task), &discard->work))
        return false;
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++)
        if (needs_hold(task, i) && !plan_broker_hold(task, i))
            return false;
    plan_store_unused_check(task);
    plan_outage(task, UNKNOWN,
                task->pair->single ? "the broker is down, and stays so until you start it"
                                   : "both brokers are down, and stay so until you start one");
    if (!procedure_rolls_back(task))
        return plan_discard(task, discard);
    const StoreWork *work = &discard->work;
    plan_effect(task, "Puts the files of %s back from the backup",
                store_work_name(task->arena, work));
    plan_confirmation(task, "put the old files back");
    plan_risk(task, TONE_PLAIN, "lost",
              "Nothing is deleted: files created since are moved to the backup");
    plan_step(task,
              (Step){"put-back", "Put the journals and the index back",
                     "Any file that has been created since goes to the backup's displaced/.",
                     store_put_back_command(task->arena, &work->files, work->backup, FILES_ALL),
                     "The files are in place, and synced.", put_back, discard});
    return true;
}

static void report(Task *task)
{
    const Discard *discard = task->state;
    const StoreWork *work = &discard->work;
    const char *host = task_broker_name(task, work->files.broker);
    bool aside =
        procedure_has_begun(task, "move") && !(procedure_rolls_back(task) && discard->done);
    if (task_succeeded(task))
        report_result(
            task, TONE_PLAIN,
            procedure_rolls_back(task)
                ? "The old files are back in the store"
                : "The old files are in a backup, and a broker will start without their messages");
    json_put_text(&task->json, "backup", aside ? work->backup : NULL);
    if (!aside)
        report_note(task, TONE_PLAIN, "files", "are all in the store");
    else
        report_note(task, discard->done ? TONE_PLAIN : TONE_WARNING, "files", "%s in %s on %s",
                    discard->done ? "are" : "some may be", work->backup, host);
    if (aside && discard->done)
        report_note(task, TONE_PLAIN, "", "`amqtop export QUEUE --dir` still reads their messages");
    store_work_report_pair(task);
}

const Action ACTION_DISCARD_STORE = {
    .name = "discard-store",
    .help = "Move a store aside and start empty (last resort)",
    .example = "discard-store --dry-run",
    .operand = OPERAND_STORE,
    .not_in_all = true,
    .options = (const ActionOption[]){ROLLBACK_OPTION, FENCED_OPTION, NO_PEER_OPTION, {0}},
    .guards =
        (const Guard *const[]){&GUARD_SSH, &GUARD_KAHADB, &GUARD_NO_PEER, &GUARD_FENCED,
                               &GUARD_BOTH_DOWN, &GUARD_SHARED_STATE, &GUARD_NO_PROCEDURE,
                               &GUARD_OTHER_INDEX, &GUARD_SESSIONS, &GUARD_KNOWN_SETTINGS, NULL},
    .resume = &PROCEDURE,
    .state_size = sizeof(Discard),
    .plan = plan,
    .report = report,
};
