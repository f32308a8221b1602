#include "actions/messages/transfer.h"

#include <sys/param.h>

#include "actions/common/broker_config.h"
#include "actions/messages/forward.h"
#include "actions/messages/resend.h"
#include "actions/messages/retry_selector.h"
#include "probes/base/str.h"
#include "probes/jolokia/inventory_rows.h"
#include "probes/messages/browse_limits.h"
#include "probes/model/names.h"
#include "probes/openwire/client_write.h"
#include "probes/openwire/properties.h"

enum { BATCH_PERCENT = 5 }; /* of a memory limit for the bodies, and as much for overhead */

static const QueueSession *session_of(const Task *task)
{
    return &((const Transfer *)task->state)->takes.items->session;
}

/* The addresses that the messages are known to go to. */
static Strings destinations(Task *task)
{
    const char *to = receiving_queue(task);
    if (!to)
        return ((const Transfer *)task->state)->origins;
    Strings only = {0};
    *ARRAY_PUSH(task->arena, only) = queue_address(task->arena, to);
    return only;
}

static bool check_send(Task *task, const char *address)
{
    const char *queue = queue_in_address(address);
    DestinationName destination = {queue ? DESTINATION_QUEUE : DESTINATION_TOPIC,
                                   queue ? queue : str_after(address, "topic://")};
    return broker_check_send(task, session_of(task)->queue.broker, destination);
}

static const Destination *find_queue(const Task *task, const char *name)
{
    const Inventory *inventory =
        mbeans_inventory(&task->now, session_of(task)->queue.broker->index);
    return inventory ? inventory_find_queue(inventory, name) : NULL;
}

/* Shrinks the batches to fit the destination's memory. Messages sent in a transaction count against
 * the queue's memory limit until the commit, and a backlog may already use most of the limit. A
 * batch that filled the rest would wait for its own commit. */
static bool fit_batches_to(Task *task, const char *address)
{
    const char *name = queue_in_address(address);
    const Destination *row = name ? find_queue(task, name) : NULL;
    QueueStats stats = {0};
    if (row &&
        !mbeans_queue_stats(task, &(JmxQueue){row->name, session_of(task)->queue.broker, row},
                            QUEUE_STATS_BASIC, &stats))
        return false;
    if (stats.memory_limit > 0) {
        BatchSink *sink = ((Transfer *)task->state)->sink;
        Number free_bytes = stats.memory_limit - MAX(stats.memory_bytes, 0);
        Number share = MIN(stats.memory_limit / 100 * BATCH_PERCENT, free_bytes / 3);
        sink->batch_bytes = MAX(MIN(sink->batch_bytes, share), 1);
        sink->batch_messages = MAX(MIN(sink->batch_messages, share / BROWSE_MESSAGE_OVERHEAD), 1);
    }
    return true;
}

/* Only an MBean shows a queue's memory limit, so a new queue is created before the first send, by a
 * browse. If the broker refuses that, the send may still be allowed. */
static bool create_receiving_queue(Task *task)
{
    const char *to = receiving_queue(task);
    OpenWire *client = session_of(task)->client;
    Deadline deadline = task_timeout(task, CONNECTOR_LIMIT);
    Error ignored;
    if (!to || find_queue(task, to) ||
        !openwire_browse_with_prefetch(client, to, "FALSE", 0, deadline, &ignored))
        return true;
    return openwire_stop_consumer(client, deadline, &task->error) &&
           task_refresh(task, REFRESH_LISTS);
}

/* The plan could see only the origins of the messages in the broker's memory. So the guard "copies"
 * is also applied to each further origin as it turns up. */
static bool check_origin(Task *task, const char *origin)
{
    Transfer *transfer = task->state;
    if (strings_contain(transfer->origins, origin))
        return true;
    const char *copy = arena_strdup(task->arena, origin);
    if (!strings_contain(task->request->overrides, COPIES_GUARD) && !check_send(task, copy))
        return error_wrap(&task->error,
                          "the remaining messages are still in the DLQ, because %s. To continue "
                          "anyway: --override " COPIES_GUARD,
                          task->error.text);
    *ARRAY_PUSH(task->arena, transfer->origins) = copy;
    return fit_batches_to(task, copy);
}

/* The redelivery count starts again, or else a client might dead-letter the message on receipt. */
static bool send_on(void *context, Arena *scratch, JmsMessage *message)
{
    Task *task = context;
    Transfer *transfer = task->state;
    const char *to = receiving_queue(task);
    if ((!to &&
         !check_origin(task, jms_destination_text(scratch, message->original_destination))) ||
        (transfer->change && !transfer->change(task, scratch, message)))
        return false;
    resend_prepare(scratch, message, to ? jms_queue(to) : message->original_destination);
    message->redeliveries = 0;
    if (transfer->retries) {
        message->original_destination = (JmsDestination){0};
        message->properties = properties_without(scratch, message->properties, CAUSE_PROPERTY);
    }
    if (!openwire_send(session_of(task)->client, message, task_timeout(task, CONNECTOR_LIMIT),
                       &task->error))
        return false;
    if (transfer->verifies)
        send_check_note(&transfer->check, message);
    return true;
}

static bool prepare_destinations(Task *task)
{
    Transfer *transfer = task->state;
    if (!create_receiving_queue(task))
        return false;
    Strings addresses = destinations(task);
    FOR_EACH (const char *, address, addresses) {
        if (!fit_batches_to(task, *address))
            return false;
        if (transfer->verifies)
            send_check_target(&transfer->check, jms_queue(queue_in_address(*address)));
    }
    if (transfer->verifies)
        send_check_begin(&transfer->check);
    return true;
}

static bool run(Task *task, void *take)
{
    const Transfer *transfer = task->state;
    if ((take != transfer->takes.items || prepare_destinations(task)) &&
        filtered_take_run(take, transfer->sink))
        return true;
    if (task->error.kind == ERROR_TIMEOUT)
        (void)error_wrap(&task->error,
                         "%s. A destination may be at its memory limit, or the store may be full; "
                         "the remaining messages are still in %.200s",
                         task->error.text, selection_queues(task));
    return filtered_takes_fail(task, &transfer->takes);
}

void transfer_plan(Task *task, const char *title, const char *why_missing)
{
    Transfer *transfer = task->state;
    Arena *arena = task->arena;
    const char *to = receiving_queue(task);
    transfer->sink = forward_sink(task, (ForwardOps){task, .send = send_on});
    transfer->check = (SendCheck){task, .broker = session_of(task)->queue.broker->index};
    FOR_EACH (FilteredTake, take, transfer->takes) {
        const char *name = take->session.queue.name;
        const char *command =
            arena_printf(arena, "%s\nOpenWire send each to %s, in the transaction that removes it",
                         filtered_take_command(take), to ? to : "its origin");
        plan_step(task, (Step){arena_printf(arena, "%s %s", task->request->action->name, name),
                               arena_printf(arena, "%s %s", title, name), .command = command,
                               .run = run, .argument = take});
    }
    if (transfer->verifies)
        send_check_plan(&transfer->check);
    filtered_takes_plan_check(task, &transfer->takes, why_missing);
}

static bool is_not_paused(Task *task)
{
    const Inventory *inventory = mbeans_inventory(&task->now, active_broker(&task->now));
    FOR_EACH (const Operand, operand, task->request->operands) {
        const Destination *queue = mbeans_find_queue(task, inventory, operand->name);
        if (!queue)
            return false;
        Request resume = {.action = action_find("resume")};
        request_add_operand(task->arena, &resume, *operand);
        if (queue->paused == YES)
            return TASK_FAIL(task,
                             "%.200s is paused, so it delivers no messages; run `%s %s` first. Or "
                             "purge the messages, and restore the backup with --to QUEUE",
                             queue->name, task->pair->command,
                             request_command(task->arena, &resume));
    }
    return true;
}

static bool makes_no_copies(Task *task)
{
    Strings addresses = destinations(task);
    FOR_EACH (const char *, address, addresses)
        if (!check_send(task, *address))
            return error_wrap(&task->error, "%s%s", task->error.text,
                              addresses.count > 1 ? ". --origin takes one origin at a time" : "");
    return true;
}

const Guard GUARD_NOT_PAUSED = {"paused", GUARD_STATE, is_not_paused, false};
const Guard GUARD_TRANSFER_COPIES = {COPIES_GUARD, GUARD_PLAN, makes_no_copies, true};
