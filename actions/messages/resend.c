#include "actions/messages/resend.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "actions/common/connector.h"
#include "actions/messages/send_memory.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/base/versioned.h"
#include "probes/messages/browse_limits.h"
#include "probes/messages/selector.h"
#include "probes/openwire/client_write.h"
#include "probes/openwire/java_text.h"
#include "probes/openwire/properties.h"

/* Progress and receipts */

enum { PROGRESS_VERSION = 1, PROGRESS_LIMIT = 4096 };

static const char *key_of(Task *task, const ResendOptions *resend)
{
    uLong sum = crc32_z(0, (const Bytef *)resend->name, strlen(resend->name));
    return arena_printf(task->arena, "%.12s-%08lx", resend->file->id, sum);
}

const char *resend_progress_path(Task *task, const ResendOptions *resend)
{
    const char *name = arena_printf(task->arena, "restore-%s.json", key_of(task, resend));
    return state_path(task->arena, task->pair->name, name, &task->error);
}

bool resend_progress_save(const char *path, ResendProgress *progress, Error *error)
{
    progress->at = clock_wall();
    JsonOut out = {0};
    versioned_begin(&out, PROGRESS_VERSION);
    json_put_number(&out, "round", progress->round);
    json_put_number(&out, "through", progress->through);
    json_put_number(&out, "sent", progress->sent);
    json_put_number(&out, "held", progress->deferred);
    json_put_flag(&out, "finished", tristate(progress->finished));
    json_put_flag(&out, "unverified", tristate(progress->unverified));
    json_put_flag(&out, "in_doubt", tristate(progress->in_doubt));
    json_put_number(&out, "at", progress->at);
    return versioned_save(&out, path, error);
}

static bool load_progress(Arena *arena, const char *path, ResendProgress *progress)
{
    const cJSON *saved = versioned_load(arena, path, PROGRESS_LIMIT, PROGRESS_VERSION).root;
    *progress = (ResendProgress){
        .round = json_get_number(saved, "round"),
        .through = json_get_number(saved, "through"),
        .sent = json_get_number(saved, "sent"),
        .deferred = json_get_number(saved, "held"),
        .finished = json_get_flag(saved, "finished") == YES,
        .in_doubt = json_get_flag(saved, "in_doubt") != NO,
        .at = json_get_number(saved, "at"),
    };
    return progress->round >= 0 && progress->through >= 0 && progress->sent >= 0 &&
           progress->deferred >= 0;
}

bool resend_progress_load(Task *task, const ResendOptions *resend, ResendProgress *progress)
{
    *progress = (ResendProgress){0};
    const char *path = resend_progress_path(task, resend);
    return path &&
           (access(path, F_OK) != 0 || load_progress(task->arena, path, progress) ||
            TASK_FAIL(task,
                      "cannot tell how much was restored before: %s is damaged, or was written by "
                      "a newer amqtop. Remove it to continue, at the risk of duplicates",
                      path));
}

static const char *receipt_queue(Task *task, const ResendOptions *resend)
{
    return arena_printf(task->arena, RECEIPT_QUEUE_PREFIX "%s-%" PRId64, key_of(task, resend),
                        resend->round);
}

static void apply_receipt(ByteSpan map, ResendProgress *progress)
{
    Number through = properties_number(map, "through");
    if (properties_number(map, "version") != PROGRESS_VERSION || through < progress->through)
        return;
    progress->through = through;
    progress->sent = properties_number(map, "sent");
    progress->deferred = properties_number(map, "held");
    progress->in_doubt = false;
}

/* Advances `progress` to the latest receipt, which also settles a commit that was in doubt. */
static bool read_receipts(OpenWire *client, const char *queue, ResendProgress *progress,
                          Deadline deadline, Error *error)
{
    Arena *arena = arena_new();
    const char *own = arena_printf(arena, "amqtopReceipt = %s", selector_literal(arena, queue));
    ReceiveResult result =
        openwire_browse(client, queue, own, deadline, error) ? RECEIVE_MESSAGE : RECEIVE_FAILED;
    arena_free(arena);
    JmsMessage receipt;
    while (result == RECEIVE_MESSAGE &&
           (result = openwire_receive(client, &receipt, deadline, error)) == RECEIVE_MESSAGE)
        apply_receipt(receipt.properties, progress);
    if (result == RECEIVE_TIMEOUT)
        return FAIL(error, ERROR_TIMEOUT, "the broker did not show the receipts in %s", queue);
    return result == RECEIVE_END && openwire_stop_consumer(client, deadline, error);
}

/* Sending */

#define JOB_ID_PROPERTY "scheduledJobId"

enum {
    MAX_RECEIPTS = 150,         /* a browse is certain to show this many */
    LOCK_TIMEOUT = 45 * SECOND, /* longer than a broker keeps a dead connection */
    LOCK_POLL = 250,
};

void resend_bypass_scheduler(Task *task, size_t broker, Arena *scratch, JmsMessage *message)
{
    const BrokerXml *xml = &task_installation(task, broker)->xml;
    if (!message->broker_in || !(xml->has_scheduler || xml->adapter == ADAPTER_UNKNOWN))
        return;
    bool is_scheduled = false;
    for (PropertyWalk walk = properties_walk(message->properties); properties_next(&walk);)
        is_scheduled |= str_starts(java_text_read(scratch, walk.at.name), "AMQ_SCHEDULED_");
    if (is_scheduled && !properties_text(scratch, message->properties, JOB_ID_PROPERTY))
        message->properties = properties_with_text(scratch, message->properties, JOB_ID_PROPERTY,
                                                   jms_id_text(scratch, &message->id));
}

bool resend_message(SendCheck *check, OpenWire *client, Arena *scratch, JmsMessage *message,
                    bool is_last)
{
    Task *task = check->task;
    ByteSpan *map = &message->properties;
    const char *earlier = properties_text(scratch, *map, ORIGINAL_ID_PROPERTY);
    if (earlier && !properties_text(scratch, *map, FIRST_ID_PROPERTY))
        *map = properties_with_text(scratch, *map, FIRST_ID_PROPERTY, earlier);
    *map = properties_with_text(scratch, *map, ORIGINAL_ID_PROPERTY,
                                jms_id_text(scratch, &message->id));
    resend_bypass_scheduler(task, check->broker, scratch, message);
    message->broker_path = message->cluster = (ByteSpan){0};
    message->arrival = message->broker_in = message->broker_out = 0;
    message->first_of_group = false;
    send_memory_add(check, message, is_last);
    if (!openwire_send(client, message, task_timeout(task, CONNECTOR_LIMIT), &task->error))
        return false;
    send_check_note(check, message);
    return true;
}

typedef struct {
    Task *task;
    const ResendOptions *resend;
    const char *path, *queue; /* the progress file, and the queue of receipts */
    OpenWire *client;
    bool has_receipts;
    int receipts;

    ResendProgress *done; /* what has been committed */
    ResendProgress next;  /* `done` plus the open transaction */
    size_t bytes;         /* sent in the open transaction */
    Number allowance;     /* bytes of the broker's memory that the open transaction may use */
    Number *sent;
    MessageFile reread;
} Sender;

static Deadline reply_deadline(const Sender *sender)
{
    return task_timeout(sender->task, CONNECTOR_LIMIT);
}

/* Connects with the receipt queue's name as the client id. A broker allows one connection with a
 * given client id at a time. So no two runs overlap, and the last commit of a killed run is over
 * before the next run reads the receipts. */
static bool connect_exclusively(Sender *sender)
{
    Task *task = sender->task;
    Deadline deadline = task_timeout(task, LOCK_TIMEOUT);
    while (!(sender->client = connector_open_as(task, sender->resend->broker, sender->queue))) {
        if (!strstr(task->error.text, "already connected"))
            return false;
        if (!deadline_left(deadline))
            return TASK_FAIL(task, "another amqtop is sending this file; wait until it has ended");
        step_status(task, "Waiting for the connection of an earlier run to close");
        wait_for(-1, 0, task_deadline(task, LOCK_POLL));
        if (task_is_cancelled(task))
            return false;
    }
    return true;
}

static bool send_receipt(Sender *sender, const ResendProgress *progress)
{
    sender->receipts++;
    Arena *arena = arena_new();
    ByteSpan map = properties_with_text(arena, (ByteSpan){0}, "amqtopReceipt", sender->queue);
    map = properties_with_long(arena, map, "version", PROGRESS_VERSION);
    map = properties_with_long(arena, map, "through", progress->through);
    map = properties_with_long(arena, map, "sent", progress->sent);
    map = properties_with_long(arena, map, "held", progress->deferred);
    JmsMessage receipt = {JMS_PLAIN, .destination = jms_queue(sender->queue), .persistent = true,
                          .timestamp = clock_wall(), .properties = map};
    bool sent =
        openwire_send(sender->client, &receipt, reply_deadline(sender), &sender->task->error);
    arena_free(arena);
    return sent;
}

/* Removes the queue of receipts, after syncing the progress file that replaces them. */
static bool clear_receipts(Sender *sender, Error *error)
{
    sender->receipts = 0;
    return state_sync(sender->path, error) &&
           openwire_remove_queue(sender->client, sender->queue,
                                 deadline_in(task_limit(sender->task, CONNECTOR_LIMIT), NULL),
                                 error);
}

/* Continues without receipts, since a site may forbid their queue, or have no store for it. This
 * fails only if the task was cancelled or the connection is lost. ERROR_UNCERTAIN is dropped on
 * purpose: only a receipt is in doubt, not a message. */
static bool do_without_receipts(Sender *sender)
{
    Task *task = sender->task;
    if (task->error.kind == ERROR_CANCELLED || !openwire_is_open(sender->client))
        return FAIL(&task->error,
                    task->error.kind == ERROR_UNCERTAIN ? ERROR_FAILED : task->error.kind, "%s",
                    task->error.text);
    step_note(task, TONE_WARNING,
              "Without receipts, an interruption may duplicate up to %d messages: %s",
              TRANSACTION_MESSAGES, task->error.text);
    sender->has_receipts = false;
    return true;
}

static bool renew_receipts(Sender *sender)
{
    return (clear_receipts(sender, &sender->task->error) && send_receipt(sender, sender->done)) ||
           do_without_receipts(sender);
}

static bool find_resume_point(Sender *sender)
{
    Task *task = sender->task;
    ResendProgress *done = sender->done;
    if (!resend_progress_load(task, sender->resend, done))
        return false;
    if (done->round != sender->resend->round)
        *done = (ResendProgress){.round = sender->resend->round};
    if (done->finished)
        return TASK_FAIL(task, "another amqtop has sent this file meanwhile");
    sender->has_receipts = true;
    if (!read_receipts(sender->client, sender->queue, done, reply_deadline(sender), &task->error) &&
        !do_without_receipts(sender))
        return false;
    if (done->in_doubt)
        step_note(task, TONE_WARNING,
                  "The last run left no receipt: up to %d messages after number %" PRId64
                  " may arrive twice",
                  TRANSACTION_MESSAGES, done->through);
    bool resumed = done->at || done->through;
    done->in_doubt = true;
    sender->next = *done;
    return resend_progress_save(sender->path, done, &task->error) &&
           (!sender->has_receipts ||
            (resumed ? renew_receipts(sender)
                     : send_receipt(sender, done) || do_without_receipts(sender)));
}

static bool commit(Sender *sender)
{
    Task *task = sender->task;
    if (sender->next.sent > sender->done->sent &&
        ((sender->has_receipts && !send_receipt(sender, &sender->next)) ||
         !openwire_commit(sender->client, reply_deadline(sender), &task->error)))
        return false;
    *sender->sent += sender->next.sent - sender->done->sent;
    *sender->done = sender->next;
    sender->bytes = 0;
    return resend_progress_save(sender->path, sender->done, &task->error) &&
           (!sender->has_receipts || sender->receipts < MAX_RECEIPTS || renew_receipts(sender));
}

static bool send_one(Sender *sender, Arena *scratch, JmsMessage *message, Number number)
{
    SendCheck *check = sender->resend->check;
    if (sender->next.sent++ == sender->done->sent) {
        send_memory_next(check);
        sender->allowance = send_memory_allowance(check);
        openwire_begin(sender->client);
    }
    sender->bytes += message->body.length + message->properties.length;
    bool is_last = number == send_check_target(check, message->destination)->memory.last_number;
    return resend_message(check, sender->client, scratch, message, is_last);
}

static bool is_full(const Sender *sender)
{
    Number count = sender->next.sent - sender->done->sent;
    return count >= TRANSACTION_MESSAGES || sender->bytes >= TRANSACTION_BYTES ||
           (count && (Number)sender->bytes + count * BROWSE_MESSAGE_OVERHEAD >= sender->allowance);
}

static bool visit(void *context, const JmsMessage *saved, Number number, Error *error)
{
    Sender *sender = context;
    const ResendOptions *resend = sender->resend;
    if (!str_equal(sender->reread.id, resend->file->id) || number > resend->file->count)
        return FAIL(error, ERROR_FAILED, "%s has changed since the plan", resend->file->path);
    if (number <= sender->done->through)
        return true;
    Arena *scratch = arena_new();
    JmsMessage message = *saved;
    ResendChoice choice = resend->choose(resend->context, scratch, &message, number);
    bool ok = choice != RESEND_SEND || send_one(sender, scratch, &message, number);
    arena_free(scratch);
    sender->next.through = number;
    sender->next.deferred += choice == RESEND_DEFER;
    step_progress(sender->task, number, resend->file->count, "messages");
    return ok && (!is_full(sender) || commit(sender));
}

/* Saves the final progress. The receipts are kept only if they may be ahead of the file. */
static void finish_sending(Sender *sender, bool finished)
{
    Task *task = sender->task;
    Error error;
    sender->done->finished = sender->done->unverified = finished;
    sender->done->in_doubt = !finished && task->error.kind == ERROR_UNCERTAIN;
    openwire_rollback(sender->client, deadline_in(task_limit(task, CONNECTOR_LIMIT), NULL), &error);
    if (!resend_progress_save(sender->path, sender->done, &error))
        step_note(task, TONE_WARNING, "The progress was not saved: %s", error.text);
    else if (!sender->done->in_doubt && !clear_receipts(sender, &error) && sender->has_receipts)
        step_note(task, TONE_WARNING, "The queue %s is still there%s: %s", sender->queue,
                  finished ? ", and can be deleted" : ", until the next run ends", error.text);
}

static bool send_all(Sender *sender)
{
    Task *task = sender->task;
    bool finished = message_file_read(task->arena, sender->resend->file->path, &sender->reread,
                                      visit, sender, &task->error) &&
                    commit(sender);
    if (!finished && task->error.kind == ERROR_TIMEOUT)
        (void)error_wrap(
            &task->error,
            "the broker stopped accepting messages: its memory or store may be full (%s)",
            task->error.text);
    if (finished)
        send_memory_finish(sender->resend->check);
    finish_sending(sender, finished);
    return finished;
}

bool resend_file(Task *task, const ResendOptions *resend, ResendProgress *progress, Number *sent)
{
    Sender sender = {task,
                     resend,
                     resend_progress_path(task, resend),
                     receipt_queue(task, resend),
                     .done = progress,
                     .sent = sent};
    *sent = 0;
    send_check_begin(resend->check);
    bool finished = sender.path && connect_exclusively(&sender) && find_resume_point(&sender) &&
                    (!resend->begin || resend->begin(resend->context)) && send_all(&sender);
    if (sender.client)
        openwire_close(sender.client);
    return finished;
}

const char *resend_command(Task *task, const ResendOptions *resend)
{
    return arena_printf(task->arena,
                        "OpenWire: send in transactions of %d at most, each with a receipt to\n"
                        "%s; then remove that queue",
                        TRANSACTION_MESSAGES, receipt_queue(task, resend));
}
