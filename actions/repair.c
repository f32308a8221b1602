/* `repair`: a new store, from all that is left of a contested or a torn one. */
#include "actions/repair.h"

#include <sys/statvfs.h>

#include "actions/canary.h"
#include "actions/control.h"
#include "actions/marks.h"
#include "actions/procedure.h"
#include "actions/repair_report.h"
#include "actions/script.h"
#include "actions/store_backup.h"
#include "probes/base/format.h"
#include "probes/base/path.h"
#include "probes/base/state.h"
#include "probes/base/str.h"

/* The new stores have no transaction for txStore to decide, and two writers tear it like the rest.
 */
enum { WHOLE_STORE = FILES_ALL | FILES_OF_TX_STORE };

enum { UPLOAD_LIMIT = 10 * MINUTE };

static const char *name_of(const Task *task, size_t broker)
{
    return task->pair->brokers[broker].name;
}

static size_t other_than(size_t broker)
{
    return PAIR_SIZE - 1 - broker;
}

const char *repair_path(Task *task, const char *name)
{
    return path_resolve(task->arena, ((Repair *)task->state)->folder, name);
}

/* A store that no filter leads to is left as it is. */
bool repair_list_files(Task *task)
{
    StoreFiles *files = &((Repair *)task->state)->files;
    if (!store_files_find(task, files->broker, NULL, files))
        return false;
    size_t count = 0;
    FOR_EACH (const StorePart, part, files->parts)
        if (!part->disused)
            files->parts.items[count++] = *part;
        else
            *ARRAY_PUSH(task->arena, ((Repair *)task->state)->disused) = part->directory;
    files->parts.count = count;
    return true;
}

static Keeping last_copy(Task *task)
{
    return (Keeping){repair_path(task, "before-stop"), FILES_JOURNAL | FILES_OF_TX_STORE,
                     NEVER_SHARED};
}

/* Steps */

static bool save_survivor(Task *task, void *unused)
{
    (void)unused;
    Repair *repair = task->state;
    Containment record;
    if (!task_look(task, LOOK_LISTS))
        return false;
    if (!task->now.snapshot->brokers[repair->survivor].holder) {
        step_say(task, TONE_PLAIN, "%s does not have the store open",
                 name_of(task, repair->survivor));
        return true;
    }
    if (!repair_browse(task, &record) ||
        !containment_put_export(task, &record.survivor, UPLOAD_LIMIT))
        return false;
    Keeping keeping = last_copy(task);
    keeping.folder = path_resolve(task->arena, keeping.folder, record.id);
    if (!repair_list_files(task) || !store_keep(task, &repair->files, keeping))
        return false;
    containment_add_kept(task, &record, repair->files.broker, keeping.folder);
    if (record.survivor.memory.broker_id) {
        /* A later browse is of another store than the one that the new was built from. */
        if (!procedure_has_begun(task, "aside"))
            procedure_set(task, "browse", record.id);
        step_say(task, TONE_PLAIN, "%s saved",
                 format_plural(task->arena, record.survivor.memory.saved, "message"));
    }
    return containment_save(task, &record);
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

static bool move_new_in(Task *task, void *unused)
{
    (void)unused;
    Repair *repair = task->state;
    return repair_list_files(task) &&
           store_put_back(task, &repair->files, repair_path(task, "new"), FILES_JOURNAL);
}

static bool compare(Task *task, void *unused)
{
    (void)unused;
    Repair *repair = task->state;
    /* The same sources give the same ruling, so a resumed run needs none to be saved. */
    repair->built = repair->built || repair_gather(task, GATHER_AFTER_SWAP);
    if (!repair->built || !repair_compare(task) || !repair_save_report(task))
        return false;
    procedure_set(task, "unverified", repair->unverified ? repair->unverified : "");
    return !repair->unverified || request_has(task->request, "--unverified") ||
           TASK_FAIL(task,
                     "not verified: %s. %s serves from the new store; `amqtop repair` compares "
                     "again, and with --unverified ends the repair as it is",
                     repair->unverified, name_of(task, repair->survivor));
}

static bool clear_mark(Task *task, void *unused)
{
    (void)unused;
    const Repair *repair = task->state;
    Containments records;
    if (!containments_load(task, &records))
        return false;
    if (records.count && (Number)records.count != procedure_get_number(task, NOTE_RECORDS_USED)) {
        procedure_end(task);
        return TASK_FAIL(task, "the new store lacks what has been saved since it was built, so no "
                               "mark was cleared. Run `amqtop repair` again");
    }
    if (!marks_clear_contested(task))
        return false;
    if (!repair->unverified)
        return true;
    procedure_end(task);
    return TASK_FAIL(task, "the repair is ended, and not verified: %s", repair->unverified);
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
        return store_put_back(task, &repair->files, repair_path(task, "old"), WHOLE_STORE);
    if (procedure_has_begun(task, "swap") && repair_was_opened(task))
        procedure_end(task);
    return false;
}

static bool give_up(Task *task, void *unused)
{
    (void)unused;
    step_say(task, TONE_PLAIN, "the store's files had not been moved");
    return true;
}

/* The plan */

static bool is_usable(const Task *task, size_t broker)
{
    return broker != NO_BROKER && task_host(task, broker) && !control_is_fenced(task, broker);
}

static size_t broker_called(const Task *task, const char *name)
{
    size_t broker = 0;
    while (broker < PAIR_SIZE && !str_equal(name_of(task, broker), name))
        broker++;
    return broker;
}

static size_t choose_survivor(Task *task)
{
    const ContestedMark *mark = task->now.snapshot->marks.contested;
    const size_t choices[] = {
        broker_called(task, procedure_get(task, "survivor")), sight_active(&task->now),
        mark ? broker_called(task, mark->survivor) : NO_BROKER, store_files_host(task)};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (is_usable(task, choices[i]))
            return choices[i];
    return NO_BROKER;
}

static void release_docket(void *repair)
{
    docket_free(((Repair *)repair)->docket);
}

/* A resumed run takes the first one's choices. */
static bool make_choices(Task *task)
{
    Repair *repair = task_defer(task, release_docket, task->state);
    repair->files.broker = repair->survivor = choose_survivor(task);
    if (repair->survivor == NO_BROKER)
        return TASK_FAIL(task,
                         "no host that sees the store can be reached; `amqtop doctor` says why");
    if (!repair_list_files(task))
        return false;
    if (repair->files.through_process)
        return TASK_FAIL(task,
                         "%s is reached only through the broker's process, which a repair stops. "
                         "Set `store` to its path on the host",
                         repair->files.root);
    repair->folder = procedure_get(task, "folder");
    if (!repair->folder && !(repair->folder = store_backup_name(task, &repair->files)))
        return false;
    repair->contested =
        task->now.snapshot->contested == YES || procedure_get_number(task, "contested") == 1;
    const char *unverified = procedure_get(task, "unverified");
    repair->unverified = !procedure_has_done(task, "compare") || !unverified
                             ? "the repair has not come to its comparison"
                         : *unverified ? unverified
                                       : NULL;
    procedure_set(task, "survivor", name_of(task, repair->survivor));
    procedure_set(task, "folder", repair->folder);
    procedure_set_number(task, "contested", repair->contested);
    return true;
}

/* The other goes first, or it would take over. */
static bool plan_holds(Task *task, size_t survivor)
{
    return control_plan_hold(task, other_than(survivor)) &&
           control_plan_stop(task, other_than(survivor)) && control_plan_hold(task, survivor);
}

static void plan_save(Task *task)
{
    const Repair *repair = task->state;
    Arena *arena = task->arena;
    const char *survivor = name_of(task, repair->survivor);
    plan_step(task,
              (Step){"save", arena_printf(arena, "Browse %s, and keep its journals", survivor),
                     "its memory goes when it stops, and its stop writes and deletes files",
                     store_keep_command(arena, &repair->files, last_copy(task)),
                     .run = save_survivor});
    if (!procedure_has_done(task, "swap"))
        procedure_repeat(task, "save");
}

static bool plan_rollback(Task *task)
{
    Repair *repair = task->state;
    if (!procedure_is_resumed(task))
        return TASK_FAIL(task, "no repair is unfinished, so there is none to roll back");
    plan_say(task, TONE_WARNING, "after",
             "the store is as it was before the repair, and brokers that "
             "were stopped or held stay so");
    if (!procedure_has_begun(task, "aside")) {
        plan_step(task, (Step){"give-up", "End the repair", .run = give_up});
        return true;
    }
    if (!check_unopened(task) || !plan_holds(task, repair->survivor))
        return false;
    if (!procedure_has_begun(task, "swap"))
        plan_save(task);
    if (!control_plan_stop(task, repair->survivor))
        return false;
    control_plan_vacant(task);
    plan_step(task,
              (Step){"put-back", "Put the old store back",
                     .command = store_put_back_command(task->arena, &repair->files,
                                                       repair_path(task, "old"), WHOLE_STORE),
                     .check = "no broker has finished opening the new one", .run = put_old_back});
    return true;
}

static bool plan_swap(Task *task)
{
    Repair *repair = task->state;
    Arena *arena = task->arena;
    if (!plan_holds(task, repair->survivor))
        return false;
    plan_save(task);
    if (!control_plan_stop(task, repair->survivor))
        return false;
    control_plan_vacant(task);
    plan_step(task, (Step){"build", "Build the new store",
                           "every source is read again, since clients have gone on since the plan",
                           repair_build_command(task),
                           "it reads back with the same messages, in the same order",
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

static bool plan_start(Task *task)
{
    const Repair *repair = task->state;
    if (!control_plan_start(task, repair->survivor, ROLE_ACTIVE))
        return false;
    plan_step(task, canary_step(task, repair->survivor));
    procedure_no_return_from(task, "canary");
    plan_step(task,
              (Step){"compare", "Compare with the plan, and write the report",
                     .check = "each queue and subscription was opened with what was put in it",
                     .run = compare});
    plan_step(task, (Step){"clear", "Clear the contested mark", .run = clear_mark});
    return true;
}

static bool plan(Task *task)
{
    Repair *repair = task->state;
    if (!make_choices(task))
        return false;
    plan_say(task, TONE_PLAIN, "store", "%s on %s", repair->files.root,
             name_of(task, repair->survivor));
    if (request_has(task->request, "--rollback"))
        return plan_rollback(task);
    /* Until the files move, a broker may have changed them since an earlier run. */
    if (!procedure_has_begun(task, "aside")) {
        procedure_repeat(task, "build");
        if (!repair_gather(task, GATHER_FOR_PLAN))
            return false;
        repair_tell_plan(task);
    }
    /* It refuses if a broker has made a store of its own in the emptied folder. */
    if (!procedure_has_begun(task, "swap"))
        procedure_repeat(task, "aside");
    plan_say(task, TONE_PLAIN, "old store", "goes to %s", repair_path(task, "old"));
    plan_say(task, TONE_WARNING, "service",
             "no broker serves until %s has replayed the new store; %s stays held",
             name_of(task, repair->survivor), name_of(task, other_than(repair->survivor)));
    return plan_swap(task) && plan_start(task);
}

static void report(Task *task)
{
    const Repair *repair = task->state;
    const char *other = name_of(task, other_than(repair->survivor));
    if (request_has(task->request, "--rollback"))
        return;
    repair_tell_result(task);
    if (procedure_has_done(task, "clear"))
        report_say(task, TONE_WARNING, "next", "%s is no standby until `amqtop start %s`%s", other,
                   other, repair->contested ? "; first mend what caused the split-brain" : "");
}

/* Guards. They judge the plan's gathering, so they hold if it needed none. */

static bool has_cause(Task *task)
{
    const Repair *repair = task->state;
    if (!repair->docket || repair->docket->contested || procedure_is_resumed(task))
        return true;
    FOR_EACH (Volume *const, volume, repair->docket->volumes)
        if (volume_damaged_between(*volume, 0, UINT64_MAX))
            return true;
    return TASK_FAIL(task,
                     "nothing to repair: the store is not contested, and its journals are whole. "
                     "For a damaged index, use `amqtop rebuild-index`");
}

static bool has_sources(Task *task)
{
    const Repair *repair = task->state;
    return !repair->unread.count ||
           TASK_FAIL(task, "%s. What only it has would be lost", repair->unread.items[0]);
}

static bool fits(Task *task, Number bytes, Number free_bytes, const char *place)
{
    return !known(free_bytes) || bytes <= free_bytes ||
           TASK_FAIL(task, "the repair needs about %s in %s, which has %s free. Make room there",
                     format_bytes(task->arena, figure_of(bytes)), place,
                     format_bytes(task->arena, figure_of(free_bytes)));
}

static bool has_room(Task *task)
{
    const Repair *repair = task->state;
    Room room;
    struct statvfs local;
    if (!repair->docket)
        return true;
    const char *state =
        path_parent(task->arena, state_path(task->arena, task->pair->name, "repair", &task->error));
    if (!state || !store_room(task, &repair->files, last_copy(task), &room))
        return false;
    Number bytes = repair->ruling.bytes, old = 0;
    FOR_EACH (const StorePart, part, repair->files.parts)
        old += room.same_filesystem ? 0 : part->journal_bytes + part->index_files_bytes;
    return fits(task, bytes + old + room.keep_bytes, room.backup_free,
                path_parent(task->arena, repair->folder)) &&
           fits(task, bytes,
                statvfs(state, &local) ? UNKNOWN : (Number)(local.f_bavail * local.f_frsize),
                state);
}

static const Guard GUARD_CAUSE = {"undamaged", GUARD_PLAN, has_cause, true};
static const Guard GUARD_SOURCES = {"sources", GUARD_PLAN, has_sources, true};
static const Guard GUARD_ROOM = {"room", GUARD_PLAN, has_room, true};

const Action ACTION_REPAIR = {
    .name = "repair",
    .help = "mend a store after a split-brain or journal damage",
    .example = "repair --dry-run",
    .options =
        (const ActionOption[]){
            {"--rollback", .help = "put the old store back, unless the new was opened"},
            {"--unverified", .help = "end the repair though its comparison fails"},
            FENCED_OPTION,
            KILL_OPTION,
            {0}},
    .guards =
        (const Guard *const[]){&GUARD_SSH, &GUARD_KAHADB, &GUARD_MARKS, &GUARD_NO_PROCEDURE,
                               &GUARD_NO_SPLIT_BRAIN, &GUARD_FENCED, &GUARD_CONTROL,
                               &GUARD_DELETES_ALL, &GUARD_CAUSE, &GUARD_SOURCES, &GUARD_ROOM, NULL},
    .bookmark = &PROCEDURE,
    .state_size = sizeof(Repair),
    .plan = plan,
    .report = report,
};
