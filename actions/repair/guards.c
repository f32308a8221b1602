/* The guards that only `repair` has. They judge the plan's gathering, so hold if it needed none. */
#include "actions/common/procedure.h"
#include "actions/repair/repair.h"
#include "probes/base/format.h"
#include "probes/base/output.h"
#include "probes/base/path.h"
#include "probes/base/state.h"

bool repair_has_cause(const RecordIndex *index)
{
    FOR_EACH (RepairStore *const, store, index->stores)
        if (store_damaged_between(*store, 0, UINT64_MAX))
            return true;
    return index->contested;
}

static bool has_cause(Task *task)
{
    const Repair *repair = task->state;
    if (!repair->index || repair_has_cause(repair->index) || procedure_is_resumed(task))
        return true;
    return TASK_FAIL(task,
                     "nothing to repair: the store is not contested, and its journals are whole. "
                     "For a damaged index, use `amqtop rebuild-index`");
}

static bool has_sources(Task *task)
{
    const Repair *repair = task->state;
    return !repair->unreadable.count ||
           TASK_FAIL(task, "%s. What only it has would be lost", repair->unreadable.items[0]);
}

static bool has_no_shortfall(Task *task)
{
    return !((const Repair *)task->state)->index || repair_check_shortfalls(task);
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
    FreeSpace room;
    if (!repair->index)
        return true;
    const char *state =
        path_parent(task->arena, state_path(task->arena, task->pair->name, "repair", &task->error));
    if (!state || !store_free_space(task, &repair->files, repair_last_copy(task), &room))
        return false;
    Number bytes = repair->merge.bytes, old = 0;
    FOR_EACH (const StorePart, part, repair->files.parts)
        old += room.same_filesystem ? 0 : part->journal_bytes + part->index_files_bytes;
    return fits(task, bytes + old + room.backup_bytes, room.backup_free,
                path_parent(task->arena, repair->directory)) &&
           fits(task, bytes, output_free_bytes(state), state);
}

const Guard GUARD_REPAIR_CAUSE = {"undamaged", GUARD_PLAN, has_cause, true};
const Guard GUARD_REPAIR_SOURCES = {"sources", GUARD_PLAN, has_sources, true};
const Guard GUARD_REPAIR_SHORTFALL = {"shortfall", GUARD_PLAN, has_no_shortfall, false};
const Guard GUARD_REPAIR_ROOM = {"room", GUARD_PLAN, has_room, true};
