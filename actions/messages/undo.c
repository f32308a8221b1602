#include "actions/messages/undo.h"

#include "actions/common/broker_config.h"
#include "probes/base/str.h"

/* If this action overrode "unknown" or "contested", the same guard would refuse the undo. */
Request undo_request(Task *task, const char *action, const char *operand)
{
    Request request = {.action = action_find(action)};
    request_add_operand(task->arena, &request, (Operand){.name = operand});
    FOR_EACH (const char *, guard, task->request->overrides)
        if (str_equal(*guard, "unknown") || str_equal(*guard, "contested"))
            *ARRAY_PUSH(task->arena, request.overrides) = *guard;
    return request;
}

/* Returns why the guard "copies" would refuse a send to one of the queues, or NULL. */
static const char *why_copied(Task *task, const JmxBroker *broker, Strings queues)
{
    const char *why = NULL;
    FOR_EACH (const char *, queue, queues) {
        SendEffects effects =
            broker_send_effects(task, broker, (DestinationName){DESTINATION_QUEUE, *queue});
        if (effects.copies.count)
            why = arena_printf(task->arena, "the broker copies what it sends to %s",
                               str_join(task->arena, effects.copies, ", "));
        else if (!why && effects.unknown)
            why =
                arena_printf(task->arena, "the broker may copy what it sends: %s", effects.unknown);
    }
    return why;
}

void undo_report(Task *task, const JmxBroker *broker, Request request, Strings queues,
                 const char *how)
{
    const char *why_override = why_copied(task, broker, queues);
    if (why_override)
        *ARRAY_PUSH(task->arena, request.overrides) = "copies";
    *report_next(task, request.action, "To undo this, %s", how) = request;
    report_note(task, TONE_PLAIN, "to undo", "%s %s", task->pair->command,
                request_command(task->arena, &request));
    if (why_override)
        report_note(task, TONE_WARNING, "", "The command overrides a guard, because %s.",
                    why_override);
    if (!strings_contain(task->pair->allow, request.action->name))
        report_note(task, TONE_WARNING, "", "First add %s to this pair's \"allow\".",
                    request.action->name);
}
