/* `move`: sends messages to another queue, in the transactions that remove them from their own. */
#include "actions/messages/messages.h"
#include "actions/messages/take_plan.h"
#include "actions/messages/take_report.h"
#include "actions/messages/transfer.h"
#include "actions/messages/undo.h"
#include "probes/messages/selector.h"
#include "probes/openwire/properties.h"

#define MOVED_FROM_PROPERTY "amqtopMovedFrom"

typedef struct {
    Transfer transfer; /* must be first */
    Selection selection;
} Move;

static bool parse(Task *task)
{
    Move *move = task->state;
    return filtered_takes_parse(task, &move->selection) && receiving_queue_parse(task);
}

static bool note_source(Task *task, Arena *scratch, JmsMessage *message)
{
    (void)task;
    message->properties = properties_with_text(scratch, message->properties, MOVED_FROM_PROPERTY,
                                               message->destination.name);
    return true;
}

static bool plan(Task *task)
{
    Move *move = task->state;
    Transfer *transfer = &move->transfer;
    const char *to = receiving_queue(task);
    if (request_has(task->request, FINISH_ROTATION))
        return filtered_takes_plan_finish(task, &transfer->takes);
    if (!filtered_takes_open(task, (TakeFilter){move->selection, .sends = true}, &transfer->takes))
        return false;
    FOR_EACH (FilteredTake, take, transfer->takes)
        if (!filtered_take_plan(take))
            return false;
    filtered_takes_plan_summary(task, &transfer->takes, "Moves",
                                arena_printf(task->arena, " to %s", to));
    plan_note(task, TONE_WARNING, "moves", "%s",
              selection_describe(task, &move->selection, "message"));
    receiving_queue_plan(task, transfer->takes.items->session.queue.broker, to);
    plan_risk(task, TONE_PLAIN, "lost",
              "No message can be lost or doubled. Each gets a new id, and its redelivery count "
              "starts again");
    transfer->verifies = true;
    transfer->change = note_source;
    transfer_plan(task, "Move from", NULL);
    return true;
}

static void report_undo(Task *task, const FilteredTake *take)
{
    const Transfer *transfer = task->state;
    Arena *arena = task->arena;
    const char *source = take->session.queue.name,
               *selector = send_check_selector(&transfer->check);
    if (transfer->takes.count > 1)
        selector = arena_printf(arena, "%s AND " MOVED_FROM_PROPERTY " = %s", selector,
                                selector_literal(arena, source));
    Request request = undo_request(task, "move", receiving_queue(task));
    request_add_option(arena, &request, TO, source);
    request_add_option(arena, &request, SELECTOR, selector);
    undo_report(task, take->session.queue.broker, request, (Strings){&source, .count = 1},
                arena_printf(arena, "move them to the back of %s", source));
}

static void report(Task *task)
{
    const Transfer *transfer = task->state;
    const char *to = receiving_queue(task);
    filtered_takes_report(task, &transfer->takes, "moved", arena_printf(task->arena, " to %s", to));
    json_put_text(&task->json, "to", to);
    if (transfer->verifies)
        send_check_report(&transfer->check);
    FOR_EACH (const FilteredTake, take, transfer->takes)
        if (take->matches.taken || take->matches.in_doubt)
            report_undo(task, take);
}

const Action ACTION_MOVE = {
    .name = "move",
    .help = "Move messages to another queue",
    .example = "move orders --to orders.held --selector \"region = 'EU'\"",
    .operand = OPERAND_QUEUE,
    .many_operands = true,
    .options =
        (const ActionOption[]){
            {TO, "QUEUE", "The queue that receives the messages", .required = true},
            SELECTION_OPTIONS("Move"),
            ROTATION_OPTIONS,
            {0},
        },
    .guards = (const Guard *const[]){TRANSFER_GUARDS, &GUARD_NOT_GROWN, NULL},
    .state_size = sizeof(Move),
    .parse = parse,
    .plan = plan,
    .report = report,
};
