/* The `repair` action: its plan, its last steps and its guards. state.h describes the whole. */
#include "actions/brokers/control.h"
#include "actions/brokers/outage.h"
#include "actions/brokers/step_start.h"
#include "actions/common/broker_config.h"
#include "actions/common/canary.h"
#include "actions/common/procedure.h"
#include "actions/common/shared_state.h"
#include "actions/repair/scans.h"
#include "actions/repair/sources.h"
#include "actions/repair/summary.h"
#include "actions/repair/swap.h"
#include "actions/repair/verify.h"
#include "actions/stores/store_backup.h"
#include "probes/base/format.h"
#include "probes/base/output.h"
#include "probes/base/path.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/checks/timeline/overlap.h"

static bool compare(Task *task, void *unused)
{
    (void)unused;
    Repair *repair = task->state;
    /* The same sources give the same merge, so a resumed run need not have saved it. */
    repair->built = repair->built || repair_read_and_merge(task, READ_AFTER_SWAP);
    if (!repair->built || !repair_compare(task) || !repair_save_report(task))
        return false;
    procedure_set(task, "unverified", repair->unverified ? repair->unverified : "");
    if (repair->unverified)
        step_fell_short(task);
    return !repair->unverified || request_has(task->request, "--unverified") ||
           TASK_FAIL(task,
                     "not verified: %s. %s is active on the new store. Run `amqtop repair` to "
                     "compare again, or run it with --unverified to end the repair as it is",
                     repair->unverified, task_broker_name(task, repair->survivor));
}

static bool clear_marker(Task *task, void *unused)
{
    (void)unused;
    const Repair *repair = task->state;
    ContainRecords records;
    if (!contain_records_load(task, &records))
        return false;
    if (records.count && (Number)records.count != procedure_get_number(task, NOTE_RECORDS_USED)) {
        procedure_end(task);
        return TASK_FAIL(task, "the new store lacks what has been saved since it was built, so the "
                               "contested marker was not cleared. Run `amqtop repair` again");
    }
    if (!shared_state_clear_contested(task, !repair->unverified && !task->request->overrides.count))
        return false;
    if (!repair->unverified)
        return true;
    procedure_end(task);
    return TASK_FAIL(task, "the repair has ended, but is not verified: %s", repair->unverified);
}

static bool is_usable(const Task *task, size_t broker)
{
    return broker != NO_BROKER && task_host(task, broker) && !control_is_fenced(task, broker);
}

static size_t broker_called(const Task *task, const char *name)
{
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++)
        if (str_equal(task_broker_name(task, i), name))
            return i;
    return NO_BROKER;
}

static size_t choose_survivor(Task *task)
{
    const ContestedMarker *marker = task->now.snapshot->markers.contested;
    const size_t choices[] = {
        broker_called(task, procedure_get(task, "survivor")), broker_with_clients(&task->now),
        marker ? broker_called(task, marker->survivor) : NO_BROKER, store_files_host(task)};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (is_usable(task, choices[i]))
            return choices[i];
    return NO_BROKER;
}

static void free_state(void *repair)
{
    repair_free_scans(repair);
    record_index_free(((Repair *)repair)->index);
}

/* A resumed run takes over the choices of the first run. */
static bool make_choices(Task *task)
{
    Repair *repair = task_defer(task, free_state, task->state);
    repair->files.broker = repair->survivor = choose_survivor(task);
    if (repair->survivor == NO_BROKER)
        return TASK_FAIL(
            task,
            "no host with access to the store can be reached; run `amqtop doctor` to see why");
    if (!repair_list_files(task))
        return false;
    if (repair->files.through_process)
        return TASK_FAIL(task,
                         "%s is reached only through the broker's process, which a repair stops. "
                         "Set `store` to its path on the host",
                         repair->files.root);
    repair->directory = procedure_get(task, "folder");
    if (!repair->directory && !(repair->directory = store_backup_name(task, &repair->files)))
        return false;
    repair->contested =
        task->now.snapshot->contested == YES || procedure_get_number(task, "contested") == 1;
    const char *unverified = procedure_get(task, "unverified");
    repair->unverified = !procedure_has_done(task, "compare") || !unverified
                             ? "the repair has not reached its comparison step"
                         : *unverified ? unverified
                                       : NULL;
    if (!known(procedure_get_number(task, NOTE_SPLIT_AT)))
        procedure_set_number(task, NOTE_SPLIT_AT,
                             overlap_find(task->pair, task->now.snapshot).from);
    procedure_set(task, "survivor", task_broker_name(task, repair->survivor));
    procedure_set(task, "folder", repair->directory);
    procedure_set_number(task, "contested", repair->contested);
    return true;
}

static bool plan_start(Task *task)
{
    const Repair *repair = task->state;
    if (!plan_broker_start(task, repair->survivor, ROLE_ACTIVE))
        return false;
    plan_step(task, canary_step(task, repair->survivor));
    procedure_no_rollback_from(task, "canary");
    plan_step(task, (Step){"compare", "Compare with the plan, and write the report",
                           .check = "each queue and subscription starts with the planned number of "
                                    "messages, and a message of each store can be read",
                           .run = compare});
    plan_step(task, (Step){"clear", "Clear the contested marker", .run = clear_marker});
    return true;
}

/* `reading` is how long the plan took to read the sources.
 * With both brokers down, the build reads them again, writes the new store, and scans that. */
static void plan_summary(Task *task, Millis reading)
{
    enum { PASSES = 3 };
    const Repair *repair = task->state;
    const char *survivor = task_broker_name(task, repair->survivor);
    bool serves = broker_with_clients(&task->now) != NO_BROKER;
    if (!repair->index)
        plan_effect(task, "Finishes the repair, with the new store that an earlier run built");
    if (serves && procedure_has_done(task, "swap")) {
        plan_confirmation(task, "finish the repair");
        outage_plan_unchanged(task);
    } else {
        plan_confirmation(
            task, serves ? "stop %s and restart it on a new store" : "start %s on a new store",
            survivor);
        Number bytes = 0;
        FOR_EACH (const StorePart, part, repair->files.parts)
            bytes = number_add(bytes, part->journal_bytes);
        outage_plan_restart(task, repair->survivor,
                            (Restart){repair->index ? repair->merge.bytes : bytes,
                                      (Number)repair->merge.messages.count, PASSES * reading});
    }
    const Broker *peer = snapshot_peer(task->now.snapshot, repair->survivor);
    if (peer)
        plan_risk(task, TONE_WARNING, "service", "The pair has no standby until you start %s",
                  peer->name);
    else
        plan_risk(task, serves ? TONE_WARNING : TONE_PLAIN, "service",
                  "Clients have no service until the repair has started %s", survivor);
}

static bool plan(Task *task)
{
    Repair *repair = task->state;
    if (!make_choices(task))
        return false;
    plan_note(task, TONE_PLAIN, "store", "%s on %s", repair->files.root,
              task_broker_name(task, repair->survivor));
    if (procedure_rolls_back(task))
        return repair_plan_rollback(task);
    /* Until the files are moved, a broker may have changed them since an earlier run. */
    Millis began = clock_now();
    if (!procedure_has_begun(task, "aside")) {
        procedure_repeat(task, "build");
        if (!repair_read_and_merge(task, READ_FOR_PLAN))
            return false;
        repair_summarize_plan(task);
    }
    plan_summary(task, clock_now() - began);
    /* That step refuses if a broker has made a store of its own in the emptied directory. */
    if (!procedure_has_begun(task, "swap"))
        procedure_repeat(task, "aside");
    if (!procedure_has_done(task, "swap") && broker_with_clients(&task->now) == repair->survivor)
        memory_export_plan_filler(task);
    plan_note(task, TONE_PLAIN, "old store", "goes to %s", repair_path(task, "old"));
    store_plan_archive(task, &repair->files, repair_path(task, "old"));
    return store_plan_other_index(task, &repair->files, repair_path(task, "old")) &&
           repair_plan_swap(task) && plan_start(task);
}

static void report(Task *task)
{
    const Repair *repair = task->state;
    if (!procedure_rolls_back(task))
        repair_summarize_result(task);
    else if (task_succeeded(task))
        report_result(task, TONE_WARNING,
                      "The repair is undone, and the store is as it was before");
    if (!task->pair->single && !procedure_rolls_back(task) && procedure_has_done(task, "clear")) {
        const char *other = task_broker_name(task, PEER_OF(task->pair, repair->survivor));
        Request *start = report_next(
            task, action_find("start"), "%s %s as the standby",
            repair->contested ? "Fix what caused the split-brain, and then start" : "Start", other);
        request_add_operand(task->arena, start, (Operand){other, NULL});
    }
    control_report_next(task);
}

/* Guards. They check what the plan has read, so they pass if the plan had nothing to read. */

static bool has_cause(Task *task)
{
    const Repair *repair = task->state;
    if (!repair->index || repair_has_cause(repair->index) || procedure_is_resumed(task))
        return true;
    return TASK_FAIL(task, "nothing to repair: the store is not contested, and its journals are "
                           "intact. For a damaged index, use `amqtop rebuild-index`");
}

static bool has_sources(Task *task)
{
    const Repair *repair = task->state;
    return !repair->unreadable.count ||
           TASK_FAIL(task, "%s. Any message that is only in that source would be lost",
                     repair->unreadable.items[0]);
}

static bool has_no_shortfall(Task *task)
{
    return !((const Repair *)task->state)->index || repair_check_shortfalls(task);
}

static bool fits(Task *task, Number bytes, Number free_bytes, const char *place)
{
    return !known(free_bytes) || bytes <= free_bytes ||
           TASK_FAIL(task,
                     "the repair needs about %s in %s, which has %s free. Free some space there",
                     format_bytes(task->arena, figure_of(bytes)), place,
                     format_bytes(task->arena, figure_of(free_bytes)));
}

static bool has_free_space(Task *task)
{
    const Repair *repair = task->state;
    FreeSpace space;
    if (!repair->index)
        return true;
    const char *state =
        path_parent(task->arena, state_path(task->arena, task->pair->name, "repair", &task->error));
    if (!state || !store_free_space(task, &repair->files, repair_last_copy(task), &space))
        return false;
    Number bytes = repair->merge.bytes, old = 0;
    FOR_EACH (const StorePart, part, repair->files.parts)
        old += space.same_filesystem ? 0 : part->journal_bytes + part->index_files_bytes;
    return fits(task, bytes + old + space.backup_bytes, space.backup_free,
                path_parent(task->arena, repair->directory)) &&
           fits(task, bytes, output_free_bytes(state), state);
}

static const Guard GUARD_REPAIR_CAUSE = {"undamaged", GUARD_PLAN, has_cause, true};
static const Guard GUARD_REPAIR_SOURCES = {"sources", GUARD_PLAN, has_sources, true};
static const Guard GUARD_REPAIR_SHORTFALL = {"shortfall", GUARD_PLAN, has_no_shortfall, false};
static const Guard GUARD_REPAIR_ROOM = {"room", GUARD_PLAN, has_free_space, true};

const Action ACTION_REPAIR = {
    .name = "repair",
    .help = "Repair a store after a split-brain or corruption",
    .example = "repair --dry-run",
    .options =
        (const ActionOption[]){
            {"--rollback", .help = "Restore the old store. Not possible once a broker has finished "
                                   "starting on the new store"},
            {"--unverified", .help = "Continue even if the cross-checks count more messages than "
                                     "the repair would keep. The exit code is then 1"},
            FENCED_OPTION,
            NO_PEER_OPTION,
            KILL_OPTION,
            {0}},
    .guards = (const Guard *const[]){&GUARD_SSH, &GUARD_KAHADB, &GUARD_NOT_PROCESS_1,
                                     &GUARD_CONTAINER, &GUARD_SHARED_STATE, &GUARD_NO_PROCEDURE,
                                     &GUARD_NO_SPLIT_BRAIN, &GUARD_NO_PEER, &GUARD_FENCED,
                                     &GUARD_CONTROL, &GUARD_DELETES_ALL, RESTART_GUARDS,
                                     &GUARD_REPAIR_CAUSE, &GUARD_REPAIR_SOURCES, &GUARD_REPAIR_ROOM,
                                     &GUARD_REPAIR_SHORTFALL, &GUARD_OTHER_INDEX, NULL},
    .resume = &PROCEDURE,
    .state_size = sizeof(Repair),
    .plan = plan,
    .report = report,
};
