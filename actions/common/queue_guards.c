#include "actions/common/queue_guards.h"

#include <string.h>

#include "actions/common/mbeans.h"
#include "probes/checks/mkahadb.h"
#include "probes/messages/selector.h"
#include "probes/model/names.h"
#include "probes/openwire/jms.h"

enum { SMALL_GROWTH = 50, BACK_TO_BACK = 10 * SECOND };

static const Destination *row_in(Task *task, const PairState *state, const Operand *queue)
{
    return mbeans_find_queue(task, mbeans_inventory(state, active_broker(state)), queue->name);
}

static bool have_real_names(Task *task)
{
    FOR_EACH (const Operand, queue, task->request->operands)
        if (!row_in(task, &task->now, queue))
            return false;
    return true;
}

static bool have_plain_names(Task *task)
{
    FOR_EACH (const Operand, queue, task->request->operands)
        if (!jms_check_name(queue->name, &task->error))
            return false;
    return true;
}

/* With --confirm, the two polls come right after each other. Any growth between them is ordinary
 * traffic, and no operator has read the planned depth. */
bool queue_has_not_grown(Task *task, const char *name, Number planned, Number now)
{
    bool at_once = task->request->confirm &&
                   task->now.snapshot->at - task->planned.snapshot->at < BACK_TO_BACK;
    if (at_once || !known(planned) || !known(now) || now - planned <= SMALL_GROWTH ||
        now - planned <= planned / 2)
        return true;
    return TASK_FAIL(
        task, "%.200s has grown from %s to %s since the plan; run the command again for a new plan",
        name, task_count(task, planned), task_messages(task, now));
}

static bool have_not_grown(Task *task)
{
    FOR_EACH (const Operand, queue, task->request->operands) {
        const Destination *planned = row_in(task, &task->planned, queue);
        const Destination *now = planned ? row_in(task, &task->now, queue) : NULL;
        if (!now || !queue_has_not_grown(task, queue->name, planned->depth, now->depth))
            return false;
    }
    return true;
}

const char *queue_wildcard_filter(Arena *arena, const Inventory *inventory, const char *name)
{
    const char *filter = NULL;
    FOR_EACH (const Destination, other, inventory->destinations) {
        if (other->kind != DESTINATION_QUEUE || !strpbrk(other->name, "*>") ||
            !mkahadb_matches(other->name, name))
            continue;
        const char *address = selector_literal(arena, queue_address(arena, other->name));
        filter = selector_and(arena, filter, arena_printf(arena, "JMSDestination <> %s", address));
    }
    return filter;
}

const Guard GUARD_REAL_NAME = {"real-name", GUARD_STATE, have_real_names, false};
const Guard GUARD_PLAIN_NAME = {"plain-name", GUARD_STATE, have_plain_names, false};
const Guard GUARD_NOT_GROWN = {"grown", GUARD_PLAN, have_not_grown, false};
