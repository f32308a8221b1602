#include "actions/messages/undo.h"

#include <ctype.h>

#include "actions/common/broker_config.h"
#include "probes/base/buf.h"
#include "probes/base/str.h"

enum { NAME_LIMIT = 200 };

/* `value` is NULL for a flag. */
static void add_option(Buf *command, const char *name, const char *value)
{
    buf_printf(command, " %s", name);
    if (!value)
        return;
    buf_add_text(command, str_starts(value, "--") ? "=" : " ");
    buf_add_readable_word(command, value);
}

/* Starts a `restore` command. If this action overrode "unknown" or "contested", the same guard
 * would refuse the restore, so the command overrides it too. */
static Buf begin_command(const Task *task, const char *path)
{
    Buf command = {0};
    buf_printf(&command, "%s restore ", task->pair->command);
    buf_add_readable_word(&command, path);
    FOR_EACH (const char *, guard, task->request->overrides)
        if (str_equal(*guard, "unknown") || str_equal(*guard, "contested"))
            add_option(&command, "--override", *guard);
    return command;
}

static DestinationName queue_named(const char *name)
{
    return (DestinationName){DESTINATION_QUEUE, name};
}

/* `targets` are the queues that the command sends to. If the broker copies a send to any of them,
 * as with mirrored queues, or if that is unknown, the command has to override the guard
 * "copies". */
static void report_command(Task *task, const JmxBroker *broker, Buf *command, Strings targets)
{
    const char *why_override = NULL;
    FOR_EACH (const char *, queue, targets) {
        SendEffects effects = broker_send_effects(task, broker, queue_named(*queue));
        if (effects.copies.count)
            why_override = arena_printf(task->arena, "the broker copies what it sends to %s",
                                        str_join(task->arena, effects.copies, ", "));
        else if (!why_override && effects.unknown)
            why_override =
                arena_printf(task->arena, "the broker may copy what it sends: %s", effects.unknown);
    }
    if (why_override)
        add_option(command, "--override", "copies");
    report_note(task, TONE_PLAIN, "to undo", "%s", buf_finish(command, task->arena));
    if (why_override)
        report_note(task, TONE_WARNING, "", "The command overrides a guard, because %s.",
                    why_override);
}

static void warn_if_not_allowed(Task *task)
{
    if (!strings_contain(task->pair->allow, "restore"))
        report_note(task, TONE_WARNING, "", "First add restore to this pair's \"allow\".");
}

/* Returns a new queue name for the messages of `subject`, with no character that would make it a
 * list or a wildcard. */
static const char *spare_queue(Task *task, const char *subject)
{
    char *name = arena_printf(task->arena, "restored.%.*s", NAME_LIMIT, subject);
    for (char *at = name; *at; at++)
        if (!isascii(*at) || !(isalnum(*at) || *at == '-' || (*at == '.' && at[1] && at[1] != '.')))
            *at = '_';
    return name;
}

static bool is_better_sent_elsewhere(Task *task, const JmxBroker *broker, const char *queue)
{
    SendEffects own = broker_send_effects(task, broker, queue_named(queue));
    SendEffects spare = broker_send_effects(task, broker, queue_named(spare_queue(task, queue)));
    return !own.kept || spare.copies.count < own.copies.count;
}

static void report_copied_queue(Task *task, const JmxBroker *broker, const char *path,
                                const char *queue, bool only)
{
    const char *spare = spare_queue(task, queue);
    Buf command = begin_command(task, path);
    if (!only)
        add_option(&command, "--from", queue);
    add_option(&command, "--to", spare);
    report_command(task, broker, &command, (Strings){&spare, .count = 1});
    report_note(
        task, TONE_PLAIN, "",
        "That puts the messages on the queue %s, because the broker would pass a send to %s "
        "on to other destinations.",
        spare, queue);
}

void undo_report_queues(Task *task, const JmxBroker *broker, const char *path, Strings queues)
{
    Strings plain = {0}, copied = {0};
    FOR_EACH (const char *, queue, queues) {
        Strings *list = is_better_sent_elsewhere(task, broker, *queue) ? &copied : &plain;
        *ARRAY_PUSH(task->arena, *list) = *queue;
    }
    if (plain.count || !copied.count) {
        Buf command = begin_command(task, path);
        for (size_t i = 0; copied.count && i < plain.count; i++)
            add_option(&command, "--from", plain.items[i]);
        report_command(task, broker, &command, plain);
    }
    FOR_EACH (const char *, queue, copied)
        report_copied_queue(task, broker, path, *queue, queues.count == 1);
    warn_if_not_allowed(task);
}

/* The messages are restored to a queue. OpenWire can address a message to one consumer
 * (targetConsumerId), but a durable subscriber gets a new consumer id whenever it connects, and
 * would never receive that message from the store. */
void undo_report_subscription(Task *task, const JmxBroker *broker, const char *path,
                              const JmsSubscription *subscription, Number messages)
{
    const char *spare = spare_queue(
        task, arena_printf(task->arena, "%s.%s", subscription->client_id, subscription->name));
    Buf command = begin_command(task, path);
    if (messages) {
        add_option(&command, "--subscribe", NULL);
        add_option(&command, "--to", spare);
    }
    report_command(task, broker, &command, (Strings){&spare, .count = messages > 0});
    if (messages)
        report_note(
            task, TONE_PLAIN, "",
            "That creates the subscription again, empty, and puts its messages on the queue "
            "%s, because a broker cannot give a message to one subscriber alone. Without "
            "--subscribe and --to they are published again, to every subscriber.",
            spare);
    warn_if_not_allowed(task);
}
