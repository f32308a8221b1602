#include "actions/messages/restore_state.h"

#include "actions/common/connector.h"
#include "actions/messages/send_memory.h"
#include "probes/base/format.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/messages/selector.h"

SendTarget *restore_target_of(Restore *restore, const JmsMessage *message)
{
    return send_check_target(&restore->check,
                             restore->to ? jms_queue(restore->to) : message->destination);
}

static int compare_with_in_doubt(const void *number, const void *item)
{
    return ORDER(*(const Number *)number, ((const InDoubtMessage *)item)->number);
}

bool restore_selects(const Restore *restore, const JmsMessage *message, Number number)
{
    const InDoubtMessage *entry = FIND(&number, restore->in_doubt, compare_with_in_doubt);
    if (restore->from.count && !(message->destination.kind == JMS_QUEUE &&
                                 strings_contain(restore->from, message->destination.name)))
        return false;
    return message_file_status(&restore->file, number) != MESSAGE_STAYED &&
           !(entry && entry->stayed) &&
           (!restore->first.finished || jms_has_expired(message, restore->first.at));
}

/* Reading the file */

enum { IDS_PER_BROWSE = 100 };

static bool show_progress(void *context, const JmsMessage *message, Number number, Error *error)
{
    Restore *restore = context;
    (void)message, (void)error;
    step_progress(restore->task, number, restore->file.count, "messages");
    return !task_is_cancelled(restore->task);
}

bool restore_check_file(Restore *restore, const char *path)
{
    Task *task = restore->task;
    step_status(task, "Checking the file");
    return message_file_read(task->arena, path, &restore->file, show_progress, restore,
                             &task->error) &&
           (!restore->file.busy ||
            TASK_FAIL(task, "%s is still being written; wait until that has ended", path));
}

bool restore_check_again(Restore *restore)
{
    Task *task = restore->task;
    const MessageFile *planned = &restore->file;
    MessageFile now;
    step_status(task, "Checking the file again");
    if (!message_file_read(task->arena, planned->path, &now, show_progress, restore, &task->error))
        return false;
    return (str_equal(now.id, planned->id) && now.count == planned->count) ||
           TASK_FAIL(task, "%s has changed since the plan; run this again", planned->path);
}

static void add_in_doubt(Restore *restore, const JmsMessage *message, Number number)
{
    Arena *arena = restore->task->arena;
    const InDoubtMessage *last =
        restore->in_doubt.count ? &restore->in_doubt.items[restore->in_doubt.count - 1] : NULL;
    const char *queue = last && str_equal(last->queue, message->destination.name)
                            ? last->queue
                            : arena_strdup(arena, message->destination.name);
    *ARRAY_PUSH(arena, restore->in_doubt) =
        (InDoubtMessage){number, queue, .id = jms_id_text(arena, &message->id)};
}

static bool count_message(void *context, const JmsMessage *message, Number number, Error *error)
{
    Restore *restore = context;
    MessageStatus status = message_file_status(&restore->file, number);
    restore->stayed += status == MESSAGE_STAYED;
    if (number > restore->progress.through && restore_selects(restore, message, number)) {
        SendTarget *target = restore_target_of(restore, message);
        send_memory_expect(target, message, number);
        target->planned++;
        restore->planned++;
        restore->expired += jms_has_expired(message, clock_wall());
        if (status == MESSAGE_IN_DOUBT && message->destination.kind == JMS_QUEUE)
            add_in_doubt(restore, message, number);
    }
    return show_progress(restore, message, number, error);
}

bool restore_count_messages(Restore *restore)
{
    Task *task = restore->task;
    return message_file_read(task->arena, restore->file.path, &(MessageFile){0}, count_message,
                             restore, &task->error);
}

static void mark_stayed(Restore *restore, InDoubtMessage *in_doubt, size_t count, const char *id)
{
    for (InDoubtMessage *entry = in_doubt; entry < in_doubt + count; entry++)
        if (!entry->stayed && str_equal(entry->id, id)) {
            entry->stayed = true;
            restore->stayed++;
        }
}

/* If the browse fails or ends early, the messages that it missed are sent. That risks a duplicate,
 * never a loss. */
static void browse_for(Restore *restore, OpenWire *client, InDoubtMessage *in_doubt, size_t count)
{
    Arena *arena = arena_new();
    Strings ids = {0};
    for (size_t i = 0; i < count; i++)
        *ARRAY_PUSH(arena, ids) = in_doubt[i].id;
    Deadline deadline = task_timeout(restore->task, CONNECTOR_LIMIT);
    Error error;
    JmsMessage message;
    if (openwire_browse(client, in_doubt->queue, selector_in(arena, "JMSMessageID", ids), deadline,
                        &error))
        while (openwire_receive(client, &message, deadline, &error) == RECEIVE_MESSAGE)
            if (str_equal(message.destination.name, in_doubt->queue))
                mark_stayed(restore, in_doubt, count, jms_id_text(arena, &message.id));
    arena_free(arena);
}

static bool resolve_in_doubt(Task *task, void *argument)
{
    Restore *restore = argument;
    size_t broker = restore->resend.broker;
    Number before = restore->stayed, unsure = 0;
    OpenWire *client = connector_open(task, broker);
    if (!client)
        return false;
    InDoubtMessage *end = restore->in_doubt.items + restore->in_doubt.count;
    for (InDoubtMessage *from = restore->in_doubt.items, *to = from; from < end; from = to) {
        while (to < end && to - from < IDS_PER_BROWSE && to->queue == from->queue)
            to++;
        const DestinationRow *row = catalog_destination(task->now.snapshot->catalog, broker,
                                                        DESTINATION_QUEUE, from->queue);
        /* A browse also shows messages in flight to the purge, whose commit may still be on its way
         * over a stalled connection. Finding those would prove nothing. */
        if (row && row->destination->in_flight != 0)
            unsure += to - from;
        else if (row)
            browse_for(restore, client, from, (size_t)(to - from));
    }
    openwire_close(client);
    Number found = restore->stayed - before,
           missing = (Number)restore->in_doubt.count - found - unsure;
    if (unsure)
        step_note(
            task, TONE_WARNING,
            "Sent, and perhaps duplicated, because the purge may still have them in flight: %s",
            task_messages(task, unsure));
    if (found)
        step_note(task, TONE_PLAIN, "Left out, because the purge did not remove them: %s",
                  task_messages(task, found));
    if (missing)
        step_note(task, TONE_WARNING, "Not found, so sent, though a consumer may have had them: %s",
                  task_messages(task, missing));
    return !task_is_cancelled(task);
}

Step restore_in_doubt_step(Restore *restore)
{
    Arena *arena = restore->task->arena;
    return (Step){
        .id = "doubts",
        .title = arena_printf(arena, "Search for %s that may still be in the queue",
                              format_plural(arena, (Number)restore->in_doubt.count, "message")),
        .why = "The purge was interrupted. A message that is still in its queue is not sent again",
        .command = "OpenWire: browse with JMSMessageID IN (...)",
        .run = resolve_in_doubt,
        .argument = restore,
    };
}
