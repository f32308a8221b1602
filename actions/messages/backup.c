#include "actions/messages/backup.h"

#include <unistd.h>

#include "actions/messages/undo.h"
#include "probes/base/format.h"
#include "probes/base/output.h"
#include "probes/base/path.h"
#include "probes/base/state.h"
#include "probes/base/str.h"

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
        plan_note(task, TONE_WARNING, "",
                  "the backup's disk has %s free, and the backup may need %s. If the disk fills, "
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

void backup_report(Task *task, Backup *backup)
{
    json_put_text(&task->json, "backup", backup->writer ? backup->path : NULL);
    if (!backup->writer)
        return;
    if (backup->subscription.client_id)
        undo_report_subscription(task, backup->broker, backup->path, &backup->subscription,
                                 message_writer_count(backup->writer));
    else if (message_writer_count(backup->writer))
        undo_report_queues(task, backup->broker, backup->path, backup->queues);
    if (!backup_close(backup))
        report_note(task, TONE_WARNING, "backup",
                    "the file is usable, but could not be marked as finished: %s",
                    task->error.text);
}
