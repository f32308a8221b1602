/* The guards that only `rebuild-index` has. */
#include "actions/stores/rebuild_index.h"

#include "probes/base/str.h"

static bool has_no(Task *task, const char *objection)
{
    return !objection || TASK_FAIL(task, "%s", objection);
}

static const Objections *objections_of(const Task *task)
{
    return &((const Rebuild *)task->state)->objections;
}

static bool journals_were_read(Task *task)
{
    return has_no(task, objections_of(task)->unscanned);
}

static bool replay_would_work(Task *task)
{
    return has_no(task, objections_of(task)->journal);
}

static bool loses_nothing(Task *task)
{
    return has_no(task, objections_of(task)->loss);
}

static bool has_room(Task *task)
{
    return has_no(task, objections_of(task)->room);
}

const Guard GUARD_REBUILD_UNSCANNED = {"unscanned", GUARD_PLAN, journals_were_read, true};
const Guard GUARD_REBUILD_JOURNAL = {"journal", GUARD_PLAN, replay_would_work, false};
const Guard GUARD_REBUILD_LOSS = {"loss", GUARD_PLAN, loses_nothing, true};
const Guard GUARD_REBUILD_ROOM = {"room", GUARD_PLAN, has_room, true};

const char *rebuild_objection(const Task *task)
{
    const Objections *objections = objections_of(task);
    Strings overridden = task->request->overrides;
    if (objections->journal)
        return objections->journal;
    if (objections->unscanned && !strings_contain(overridden, GUARD_REBUILD_UNSCANNED.name))
        return objections->unscanned;
    return strings_contain(overridden, GUARD_REBUILD_LOSS.name) ? NULL : objections->loss;
}
