#include "actions/messages/receiving_queue.h"

#include <string.h>

#include "actions/common/broker_config.h"
#include "probes/base/format.h"
#include "probes/base/spelling.h"
#include "probes/base/str.h"
#include "probes/jolokia/hidden_queues.h"
#include "probes/jolokia/inventory_rows.h"
#include "probes/model/names.h"
#include "probes/openwire/jms.h"

static bool has_option(const Task *task)
{
    return action_option(task->request->action, TO);
}

const char *receiving_queue(const Task *task)
{
    const char *name =
        has_option(task) ? request_value(task->request, TO) : task->request->operands.items->name;
    return name && queue_in_address(name) ? queue_in_address(name) : name;
}

bool receiving_queue_parse(Task *task)
{
    const char *queue = receiving_queue(task);
    if (!queue)
        return true;
    if (!*queue || strstr(queue, "://"))
        return TASK_FAIL(task, "%s needs the name of a queue",
                         has_option(task) ? TO : task->request->action->name);
    FOR_EACH (const Operand, source, task->request->operands)
        if (has_option(task) && str_equal(source->name, queue))
            return TASK_FAIL(
                task, TO " names the queue that the messages are taken from; name another queue");
    return jms_check_name(queue, &task->error);
}

static void plan_new_queue(Task *task, const Inventory *inventory, const char *queue)
{
    Strings names = {0};
    const char *hint = NULL;
    FOR_EACH (const Destination, row, inventory->destinations)
        if (row->kind == DESTINATION_QUEUE)
            *ARRAY_PUSH(task->arena, names) = row->name;
        else if (str_equal(row->name, queue))
            hint = "the topic of that name gets nothing";
    hint = hint ? hint : spelling_suggestion(task->arena, queue, names, NULL);
    plan_risk(task, TONE_WARNING, "new queue", "The broker has no queue %s, and creates it%s%s",
              queue, hint ? "; " : "", hint ? hint : "");
}

void receiving_queue_plan(Task *task, const JmxBroker *broker, const char *queue)
{
    const Inventory *inventory = broker->inventory;
    const Destination *row = inventory ? inventory_find_queue(inventory, queue) : NULL;
    if (row)
        plan_note(task, TONE_PLAIN, "to", "%s: %s, %s%s", queue, task_messages(task, row->depth),
                  format_plural(task->arena, row->consumers, "consumer"),
                  row->paused == YES ? "; it stays paused" : "");
    else if (inventory && inventory->has_destinations)
        plan_new_queue(task, inventory, queue);
    if (row && row->consumers != 0 && row->paused != YES)
        plan_risk(task, TONE_WARNING, "consumed",
                  "%s has consumers, and what they process cannot be taken back", queue);
    broker_plan_header_changes(task, broker);
}

static bool makes_no_copies(Task *task)
{
    const JmxBroker *broker = mbeans_open(task, active_broker(&task->now));
    return broker && broker_check_send(task, broker,
                                       (DestinationName){DESTINATION_QUEUE, receiving_queue(task)});
}

/* Such a queue could not be seen or verified, and its removal would take the other's MBean. */
static bool has_own_mbean_name(Task *task)
{
    const Inventory *inventory = mbeans_inventory(&task->now, active_broker(&task->now));
    const char *queue = receiving_queue(task);
    if (!queue || !inventory)
        return true;
    FOR_EACH (const Destination, row, inventory->destinations)
        if (row->kind == DESTINATION_QUEUE && !str_equal(row->name, queue) &&
            queues_share_mbean_name(row->name, queue))
            return TASK_FAIL(task,
                             "%.200s has the same MBean name as the queue %.200s, so the broker "
                             "would not show the messages in it; name another queue",
                             queue, row->name);
    return true;
}

const Guard GUARD_RECEIVER_COPIES = {COPIES_GUARD, GUARD_PLAN, makes_no_copies, true};
const Guard GUARD_RECEIVER_NAME = {"real-name", GUARD_STATE, has_own_mbean_name, false};
