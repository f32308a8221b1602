#include "actions/messages/restore_file.h"

#include "actions/common/connector.h"
#include "actions/common/selector.h"
#include "probes/base/format.h"
#include "probes/base/str.h"

enum { IDS_A_BROWSE = 100 };

static bool count_read(void *context, const JmsMessage *message, Number number, Error *error)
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
    return message_file_read(task->arena, path, &restore->file, count_read, restore,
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
    if (!message_file_read(task->arena, planned->path, &now, count_read, restore, &task->error))
        return false;
    return (str_equal(now.id, planned->id) && now.count == planned->count) ||
           TASK_FAIL(task, "%s has changed since the plan; run this again", planned->path);
}

static void note_doubt(Restore *restore, const JmsMessage *message, Number number)
{
    Arena *arena = restore->task->arena;
    const RestoreDoubt *last =
        restore->doubts.count ? &restore->doubts.items[restore->doubts.count - 1] : NULL;
    const char *queue = last && str_equal(last->queue, message->destination.name)
                            ? last->queue
                            : arena_strdup(arena, message->destination.name);
    *ARRAY_PUSH(arena, restore->doubts) =
        (RestoreDoubt){number, queue, .id = jms_id_text(arena, &message->id)};
}

static bool tally(void *context, const JmsMessage *message, Number number, Error *error)
{
    Restore *restore = context;
    MessageStatus fate = message_file_status(&restore->file, number);
    restore->stayed += fate == MESSAGE_STAYED;
    if (number > restore->progress.through && restore_wants(restore, message, number)) {
        restore_target_of(restore, message)->planned++;
        restore->planned++;
        restore->expired += jms_has_expired(message, clock_wall());
        if (fate == MESSAGE_IN_DOUBT && message->destination.kind == JMS_QUEUE)
            note_doubt(restore, message, number);
    }
    return count_read(restore, message, number, error);
}

bool restore_survey(Restore *restore)
{
    Task *task = restore->task;
    return message_file_read(task->arena, restore->file.path, &(MessageFile){0}, tally, restore,
                             &task->error);
}

static void mark_stayed(Restore *restore, RestoreDoubt *doubts, size_t count, const char *id)
{
    for (RestoreDoubt *doubt = doubts; doubt < doubts + count; doubt++)
        if (!doubt->stayed && str_equal(doubt->id, id)) {
            doubt->stayed = true;
            restore->stayed++;
        }
}

/* A browse that fails or ends early only means that more are sent. */
static void look_for(Restore *restore, OpenWire *client, RestoreDoubt *doubts, size_t count)
{
    Arena *arena = arena_new();
    Strings ids = {0};
    for (size_t i = 0; i < count; i++)
        *ARRAY_PUSH(arena, ids) = doubts[i].id;
    Deadline deadline = task_deadline(restore->task, CONNECTOR_LIMIT);
    Error error;
    JmsMessage message;
    if (openwire_browse(client, doubts->queue, selector_in(arena, "JMSMessageID", ids), deadline,
                        &error))
        while (openwire_receive(client, &message, deadline, &error) == RECEIVE_MESSAGE)
            if (str_equal(message.destination.name, doubts->queue))
                mark_stayed(restore, doubts, count, jms_id_text(arena, &message.id));
    arena_free(arena);
}

static void say_doubts(Task *task, Number unsure, Number found, Number missing)
{
    if (unsure)
        step_note(task, TONE_WARNING,
                  "Sent, perhaps twice, as the purge may still have them in flight: %s",
                  format_plural(task->arena, unsure, "message"));
    if (found)
        step_note(task, TONE_PLAIN, "Left out, as the purge did not remove them: %s",
                  format_plural(task->arena, found, "message"));
    if (missing)
        step_note(task, TONE_WARNING, "Not found, so sent, though a consumer may have had them: %s",
                  format_plural(task->arena, missing, "message"));
}

static bool settle_doubts(Task *task, void *argument)
{
    Restore *restore = argument;
    size_t broker = restore->resending.broker;
    Number before = restore->stayed, unsure = 0;
    OpenWire *client = connector_open(task, broker);
    if (!client)
        return false;
    RestoreDoubt *end = restore->doubts.items + restore->doubts.count;
    for (RestoreDoubt *from = restore->doubts.items, *to = from; from < end; from = to) {
        while (to < end && to - from < IDS_A_BROWSE && to->queue == from->queue)
            to++;
        const DestinationRow *row = catalog_destination(task->now.snapshot->catalog, broker,
                                                        DESTINATION_QUEUE, from->queue);
        /* A browse also shows what the purge still holds, whose commit may be on a stalled link. */
        if (row && row->destination->in_flight != 0)
            unsure += to - from;
        else if (row)
            look_for(restore, client, from, (size_t)(to - from));
    }
    openwire_close(client);
    Number found = restore->stayed - before,
           missing = (Number)restore->doubts.count - found - unsure;
    say_doubts(task, unsure, found, missing);
    return !task_is_cancelled(task);
}

Step restore_doubt_step(Restore *restore)
{
    Arena *arena = restore->task->arena;
    return (Step){
        .id = "doubts",
        .title = arena_printf(arena, "Look for %s that may not have left",
                              format_plural(arena, (Number)restore->doubts.count, "message")),
        .why = "The purge was cut short; what is safely in its queue is not sent again",
        .command = "OpenWire: browse with JMSMessageID IN (...)",
        .run = settle_doubts,
        .argument = restore,
    };
}
