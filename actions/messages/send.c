/* `send`: sends one message that the operator has written, and verifies that it has arrived. */
#include "actions/common/connector.h"
#include "actions/engine/guards.h"
#include "actions/messages/message_input.h"
#include "actions/messages/messages.h"
#include "actions/messages/receiving_queue.h"
#include "actions/messages/selection.h"
#include "actions/messages/send_check.h"
#include "actions/messages/undo.h"
#include "probes/base/format.h"
#include "probes/openwire/client_write.h"
#include "probes/openwire/compose.h"

#define BYTES "--bytes"

enum { DEFAULT_PRIORITY = 4 };

typedef struct {
    const JmxBroker *broker;
    JmsMessage message;
    size_t size; /* of the body as it was given, in bytes */
    SendCheck check;
    const char *id; /* NULL unless the broker has, or may have, the message */
    bool committed;
} Send;

static bool parse(Task *task)
{
    if (!message_input_has_body(task))
        return TASK_FAIL(task, "send needs a body; give " BODY " TEXT or " BODY_FILE " FILE");
    task->confirmation = receiving_queue(task);
    return message_input_parse(task) && receiving_queue_parse(task);
}

/* A transaction makes the broker write the message to its journal even if a consumer takes it at
 * once. It also leaves no message behind if the broker blocks the send. */
static bool send_message(Task *task, void *argument)
{
    Send *send = argument;
    JmsMessage *message = &send->message;
    OpenWire *client = connector_open(task, send->broker->index);
    task->changed_nothing = !client;
    if (!client)
        return false;
    send_check_begin(&send->check);
    message_input_set_properties(task, task->arena, message);
    message->timestamp = clock_wall();
    Deadline deadline = task_timeout(task, CONNECTOR_LIMIT);
    openwire_begin(client);
    send->committed = openwire_send(client, message, deadline, &task->error) &&
                      openwire_commit(client, deadline, &task->error);
    task->changed_nothing = !send->committed && task->error.kind != ERROR_UNCERTAIN;
    if (task->changed_nothing)
        return error_wrap(&task->error, "the message was not sent: %s%s", task->error.text,
                          task->error.kind == ERROR_TIMEOUT
                              ? ". The queue may be at its memory limit, or the store may be full"
                              : "");
    send->id = jms_id_text(task->arena, &message->id);
    send_check_note(&send->check, message);
    return send->committed ||
           error_wrap(&task->error, "%s. Before you send it again, run amqtop find %s",
                      task->error.text, send->id);
}

static bool read_body(Task *task, Send *send)
{
    ByteSpan content;
    const char *name;
    if (!message_input_body(task, &content, &name))
        return false;
    bool bytes = request_has(task->request, BYTES) || compose_is_binary(content);
    send->size = content.length;
    return compose_body(task->arena, bytes ? JMS_BYTES : JMS_TEXT, content, &send->message,
                        &task->error) ||
           error_wrap(&task->error, "%s %s, or add " BYTES " to send it as it is", name,
                      task->error.text);
}

static bool plan(Task *task)
{
    Send *send = task->state;
    const char *queue = receiving_queue(task);
    send->message = (JmsMessage){
        .destination = jms_queue(queue), .persistent = true, .priority = DEFAULT_PRIORITY};
    if (!(send->broker = mbeans_open(task, active_broker(&task->now))) || !read_body(task, send))
        return false;
    message_input_set_properties(task, task->arena, &send->message);
    const char *kind = jms_kind_name(send->message.kind);
    plan_effect(task, "Sends one %s %s message of %s to %s",
                send->message.persistent ? "persistent" : "non-persistent", kind,
                format_bytes(task->arena, (double)send->size), queue);
    if (!send->size)
        plan_risk(task, TONE_WARNING, "empty", "The body is empty");
    plan_risk(task, TONE_PLAIN, "lost", "No other message is touched");
    plan_outage(task, 0, "producers and consumers carry on");
    plan_confirmation(task, "send one %s message to %s", kind, queue);
    receiving_queue_plan(task, send->broker, queue);
    message_input_plan_properties(task);
    plan_step(task,
              (Step){"send", "Send the message",
                     .command = arena_printf(
                         task->arena, "OpenWire: send to queue://%s, in a transaction", queue),
                     .check = "the broker commits the transaction", .run = send_message,
                     .argument = send});
    send->check = (SendCheck){task, .broker = send->broker->index};
    send_check_target(&send->check, send->message.destination);
    send_check_plan(&send->check);
    return true;
}

static void report(Task *task)
{
    const Send *send = task->state;
    const char *queue = receiving_queue(task);
    if (send->committed)
        report_result(task, task_succeeded(task) ? TONE_GOOD : TONE_WARNING,
                      "Sent one %s message to %s", jms_kind_name(send->message.kind), queue);
    json_put_text(&task->json, "message_id", send->id);
    json_put_text(&task->json, "kind", jms_kind_name(send->message.kind));
    json_put_number(&task->json, "bytes", (Number)send->size);
    send_check_report(&send->check);
    if (!send->id)
        return;
    report_note(task, TONE_PLAIN, "id", "%s", send->id);
    Request request = undo_request(task, "purge", queue);
    request_add_option(task->arena, &request, ID, send->id);
    undo_report(task, send->broker, request, (Strings){0}, "purge the message");
}

const Action ACTION_SEND = {
    .name = "send",
    .help = "Send one message to a queue",
    .example = "send orders --file order.json --property JMSCorrelationID=4711",
    .operand = OPERAND_QUEUE,
    .options =
        (const ActionOption[]){
            {BODY, "TEXT", "The message's body", .is_private = true},
            {BODY_FILE, "FILE|-", .help = "Read the body from this file, or from a pipe"},
            PROPERTY_OPTION,
            {BYTES, NULL,
             .help = "Send a bytes message (default: a text message, unless the file is binary)"},
            {0},
        },
    .guards = (const Guard *const[]){MESSAGE_GUARDS, &GUARD_RECEIVER_NAME, &GUARD_TRANSPORT,
                                     &GUARD_RECEIVER_COPIES, NULL},
    .state_size = sizeof(Send),
    .parse = parse,
    .plan = plan,
    .report = report,
};
