#include "actions/messages/backup.h"

#include <ctype.h>
#include <unistd.h>

#include "actions/common/broker_config.h"
#include "actions/common/mbeans.h"
#include "actions/messages/undo.h"
#include "probes/base/format.h"
#include "probes/base/output.h"
#include "probes/base/path.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/model/names.h"
#include "probes/openwire/jms.h"

enum { BATCH_MESSAGES = 2000, BATCH_BYTES = 4 * 1024 * 1024, SUBJECT_LENGTH = 40 };

static bool backup_is_made_or_waived(Task *task)
{
    return !request_has(task->request, NO_BACKUP) || task_allows(task, "no-backup");
}

const Guard GUARD_NO_BACKUP = {"no-backup", GUARD_PLAN, backup_is_made_or_waived, false};

/* Returns a name such as purge-orders-20260302T091240Z-PID.jsonl. */
static const char *file_name(Task *task, const char *subject)
{
    return arena_printf(task->arena, "%s-%.*s-%s-%d.jsonl", task->request->action->name,
                        SUBJECT_LENGTH, subject, output_timestamp(task->arena, clock_wall()),
                        getpid());
}

static void warn_if_disk_is_full(Task *task, const char *path, Number bytes)
{
    double free_bytes = figure_of(output_free_bytes(path_parent(task->arena, path)));
    double needed = figure_of(bytes) * 4 / 3; /* the file holds them in base64 */
    if (free_bytes < needed)
        plan_risk(task, TONE_WARNING, "disk",
                  "The backup's disk has %s free, and the backup may need %s. If the disk fills, "
                  "the action stops and no message is lost",
                  format_bytes(task->arena, free_bytes), format_bytes(task->arena, needed));
}

bool backup_plan(Task *task, const char *subject, Number bytes, Backup *backup)
{
    const char *name = file_name(task, subject);
    *backup = (Backup){task, .path = state_path(task->arena, task->pair->name, name, &task->error)};
    if (!backup->path)
        return false;
    plan_note(task, TONE_PLAIN, "backup", "%s", backup->path);
    warn_if_disk_is_full(task, backup->path, bytes);
    return true;
}

static void free_writer(void *writer)
{
    message_writer_free(writer);
}

bool backup_open(Backup *backup, MessageOrigin origin)
{
    Task *task = backup->task;
    origin.made_by = task->request->action->name;
    origin.pair = task->pair->name;
    origin.removes = true;
    backup->subscription = origin.subscription;
    backup->broker = mbeans_open(task, active_broker(&task->now));
    if (!backup->broker)
        return false;
    backup->writer =
        task_defer(task, free_writer, message_writer_open(backup->path, &origin, &task->error));
    return backup->writer != NULL;
}

bool backup_open_for_queues(Backup *backup, const JmxBroker *broker)
{
    Task *task = backup->task;
    Strings sources = {0};
    FOR_EACH (const Operand, queue, task->request->operands)
        *ARRAY_PUSH(task->arena, sources) = queue_address(task->arena, queue->name);
    return backup->writer ||
           backup_open(backup, (MessageOrigin){.broker = broker->name,
                                               .source = str_join(task->arena, sources, ", ")});
}

/* The file marks all messages up to some point as settled. So after a batch that is in doubt, no
 * later batch can be marked. */
void backup_settle(Backup *backup, BatchOutcome outcome)
{
    Number count = message_writer_count(backup->writer);
    backup->has_batch_in_doubt |= outcome == BATCH_IN_DOUBT;
    if (backup->has_batch_in_doubt || count == backup->settled)
        return;
    if (outcome == BATCH_STAYED)
        message_writer_stayed(backup->writer, backup->settled + 1, count - backup->settled);
    message_writer_settle(backup->writer, count);
    backup->settled = count;
}

bool backup_add(Backup *backup, const JmsMessage *message)
{
    Arena *arena = backup->task->arena;
    const char *name = message->destination.name;
    if (message->destination.kind == JMS_QUEUE && !strings_contain(backup->queues, name))
        *ARRAY_PUSH(arena, backup->queues) = arena_strdup(arena, name);
    if (message->destination.kind == JMS_TOPIC && !backup->topic)
        backup->topic = arena_strdup(arena, name);
    return message_writer_add(backup->writer, message, &backup->task->error);
}

static bool add_to_batch(void *backup, JmsMessage *message)
{
    return backup_add(backup, message);
}

static bool sync_batch(void *context)
{
    Backup *backup = context;
    return message_writer_sync(backup->writer, &backup->task->error);
}

static void end_batch(void *backup, BatchOutcome outcome)
{
    backup_settle(backup, outcome);
}

BatchSink backup_sink(Backup *backup)
{
    return (BatchSink){backup,     BATCH_MESSAGES, BATCH_BYTES,   add_to_batch,
                       sync_batch, end_batch,      .sends = false};
}

bool backup_close(Backup *backup)
{
    if (backup->writer && !backup->closed)
        backup->closed = message_writer_finish(backup->writer, NULL, &backup->task->error);
    return !backup->writer || backup->closed;
}

void backup_discard(Backup *backup)
{
    if (backup->writer)
        unlink(backup->path);
    backup->writer = NULL;
}

/* The `restore` commands that undo the action. Each sends messages only to destinations that lost
 * them. */

enum { NAME_LIMIT = 200 };

static SendEffects effects_on(Task *task, const JmxBroker *broker, const char *queue)
{
    return broker_send_effects(task, broker, (DestinationName){DESTINATION_QUEUE, queue});
}

/* A new queue name for the messages of `subject`, which is neither a list nor a wildcard. */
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
    SendEffects own = effects_on(task, broker, queue);
    SendEffects spare = effects_on(task, broker, spare_queue(task, queue));
    return !own.kept || spare.copies.count < own.copies.count;
}

static void report_copied_queue(Task *task, const JmxBroker *broker, const char *path,
                                const char *queue, bool only)
{
    const char *spare = spare_queue(task, queue);
    Request request = undo_request(task, "restore", path);
    if (!only)
        request_add_option(task->arena, &request, "--from", queue);
    request_add_option(task->arena, &request, "--to", spare);
    undo_report(task, broker, request, (Strings){&spare, .count = 1}, "restore the backup");
    report_note(task, TONE_PLAIN, "",
                "That puts the messages on the queue %s, because the broker would pass a send to "
                "%s on to other destinations.",
                spare, queue);
}

/* `queues` are the queues that the file has messages of. */
static void undo_report_queues(Task *task, const JmxBroker *broker, const char *path,
                               Strings queues)
{
    Strings plain = {0}, copied = {0};
    FOR_EACH (const char *, queue, queues) {
        Strings *list = is_better_sent_elsewhere(task, broker, *queue) ? &copied : &plain;
        *ARRAY_PUSH(task->arena, *list) = *queue;
    }
    if (plain.count || !copied.count) {
        Request request = undo_request(task, "restore", path);
        for (size_t i = 0; copied.count && i < plain.count; i++)
            request_add_option(task->arena, &request, "--from", plain.items[i]);
        undo_report(task, broker, request, plain, "restore the backup");
    }
    FOR_EACH (const char *, queue, copied)
        report_copied_queue(task, broker, path, *queue, queues.count == 1);
}

/* The messages are restored to a queue. OpenWire can address a message to one consumer
 * (targetConsumerId), but a durable subscriber gets a new consumer id whenever it connects, and
 * would never receive that message from the store. */
static void undo_report_subscription(Task *task, const JmxBroker *broker, const char *path,
                                     const JmsSubscription *subscription, Number messages)
{
    const char *spare = spare_queue(
        task, arena_printf(task->arena, "%s.%s", subscription->client_id, subscription->name));
    Request request = undo_request(task, "restore", path);
    if (messages) {
        request_add_option(task->arena, &request, "--subscribe", "");
        request_add_option(task->arena, &request, "--to", spare);
    }
    undo_report(task, broker, request, (Strings){&spare, .count = messages > 0},
                "restore the backup");
    if (messages)
        report_note(task, TONE_PLAIN, "",
                    "That creates the subscription again, empty, and puts its messages on the "
                    "queue %s, because a broker cannot give a message to one subscriber alone. "
                    "Without --subscribe and --to they are published again, to every subscriber.",
                    spare);
}

/* For a file that has only messages of topics, and no subscription. */
static void undo_report_topics(Task *task, const Backup *backup)
{
    const char *spare = spare_queue(task, backup->topic);
    Request request = undo_request(task, "restore", backup->path);
    request_add_option(task->arena, &request, backup->unpublished ? "--publish" : "--to",
                       backup->unpublished ? "" : spare);
    undo_report(task, backup->broker, request, (Strings){&spare, .count = !backup->unpublished},
                "restore the backup");
    if (!backup->unpublished)
        report_note(
            task, TONE_PLAIN, "",
            "That puts the messages on the queue %s, because a broker cannot give a message "
            "to one subscriber alone.",
            spare);
}

void backup_report(Task *task, Backup *backup)
{
    json_put_text(&task->json, "backup", backup->writer ? backup->path : NULL);
    if (!backup->writer)
        return;
    Number saved = message_writer_count(backup->writer);
    if (backup->subscription.client_id)
        undo_report_subscription(task, backup->broker, backup->path, &backup->subscription, saved);
    else if (saved && backup->topic && !backup->queues.count)
        undo_report_topics(task, backup);
    else if (saved)
        undo_report_queues(task, backup->broker, backup->path, backup->queues);
    if (!backup_close(backup))
        report_note(task, TONE_WARNING, "backup",
                    "the file is usable, but could not be marked as finished: %s",
                    task->error.text);
}
