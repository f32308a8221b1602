#include "actions/messages/transfer.h"

#include <sys/param.h>

#include "actions/common/broker_config.h"
#include "actions/messages/forward.h"
#include "actions/messages/resend.h"
#include "actions/messages/send_memory.h"
#include "actions/messages/take_plan.h"
#include "actions/messages/take_report.h"
#include "probes/base/str.h"
#include "probes/jolokia/inventory_rows.h"
#include "probes/messages/browse_limits.h"
#include "probes/model/names.h"
#include "probes/openwire/client_write.h"
#include "probes/openwire/properties.h"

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

/* Shrinks the batches to fit the destinations' memory. Their bodies get a quarter of the allowance,
 * and so does their overhead, since the next batch is gathered before it is known where that goes.
 */
static bool fit_batches(void *context)
{
    Transfer *transfer = ((Task *)context)->state;
    Number share = send_memory_allowance(&transfer->check) / 4;
    transfer->sink->batch_bytes = MAX(MIN(TRANSACTION_BYTES, share), 1);
    transfer->sink->batch_messages =
        MAX(MIN(TRANSACTION_MESSAGES, share / BROWSE_MESSAGE_OVERHEAD), 1);
    return true;
}

static bool begin_batch(void *context)
{
    Transfer *transfer = ((Task *)context)->state;
    transfer->in_batch = 0;
    send_memory_next(&transfer->check);
    return fit_batches(context);
}

/* Whether the matches that the plan has counted are all: its browse showed the whole queue, and no
 * message has arrived or become old enough since. */
static bool has_seen_all(const FilteredTake *take)
{
    const QueueSession *session = &take->session;
    return known(take->seen) && take->before <= BROWSE_DEFAULT_PAGE &&
           session->stats.unpaged == 0 && session->enqueued_after == session->enqueued_before &&
           !known(take->filter.selection.older_than);
}

/* This is known only if the last queue has no further match, or the count is reached. */
static bool is_last_message(const Transfer *transfer)
{
    const FilteredTake *take = &transfer->takes.items[transfer->takes.count - 1];
    Number most = has_seen_all(take) ? MIN(take->seen, take->before) : take->before;
    if (known(take->matches.max_count))
        most = MIN(most, take->matches.max_count);
    return known(take->before) && take->matches.taken + transfer->in_batch == most;
}

/* A queue's largest message may be long gone, but those that it has are no larger than their sum.
 */
static Number largest_message(const Transfer *transfer)
{
    Number largest = 0;
    FOR_EACH (const FilteredTake, take, transfer->takes) {
        const QueueStats *stats = &take->session.stats;
        largest =
            MAX(largest, MIN(stats->largest_bytes, MAX(stats->stored_bytes, stats->memory_bytes)));
    }
    return largest;
}

static void add_target(Transfer *transfer, const char *address)
{
    if (queue_in_address(address))
        send_check_target(&transfer->check, jms_queue(queue_in_address(address)))->memory.largest =
            largest_message(transfer);
}

/* Only an MBean shows a queue's memory limit, so a new queue is created before the first send, by a
 * browse. If the broker refuses that, the send may still be allowed. */
static bool create_receiving_queue(Task *task)
{
    const char *to = receiving_queue(task);
    OpenWire *client = session_of(task)->client;
    Deadline deadline = task_timeout(task, CONNECTOR_LIMIT);
    const Inventory *inventory =
        mbeans_inventory(&task->now, session_of(task)->queue.broker->index);
    Error ignored;
    if (!to || (inventory && inventory_find_queue(inventory, to)) ||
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
    add_target(transfer, copy);
    return fit_batches(task);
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
    message->destination = to ? jms_queue(to) : message->original_destination;
    message->redeliveries = 0;
    if (transfer->retries) {
        message->original_destination = (JmsDestination){0};
        message->properties = properties_without(scratch, message->properties, CAUSE_PROPERTY);
    }
    transfer->in_batch++;
    return resend_message(&transfer->check, session_of(task)->client, scratch, message,
                          is_last_message(transfer));
}

static bool prepare_destinations(Task *task)
{
    Transfer *transfer = task->state;
    if (!create_receiving_queue(task))
        return false;
    Strings addresses = destinations(task);
    FOR_EACH (const char *, address, addresses)
        add_target(transfer, *address);
    if (transfer->verifies)
        send_check_begin(&transfer->check);
    return fit_batches(task);
}

static bool run(Task *task, void *take)
{
    Transfer *transfer = task->state;
    if ((take != transfer->takes.items || prepare_destinations(task)) &&
        filtered_take_run(take, transfer->sink)) {
        if (take == &transfer->takes.items[transfer->takes.count - 1])
            send_memory_finish(&transfer->check);
        return true;
    }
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
    transfer->sink = forward_sink(task, (ForwardOps){task, begin_batch, send_on});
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
    else
        send_check_plan_store(&transfer->check);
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
