#include "actions/messages/resend.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "actions/common/browse_limits.h"
#include "actions/common/connector.h"
#include "actions/common/selector.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/base/versioned.h"
#include "probes/openwire/client.h"
#include "probes/openwire/client_write.h"
#include "probes/openwire/properties.h"

/* Progress and receipts */

enum { PROGRESS_VERSION = 1, PROGRESS_LIMIT = 4096 };

static const char *key_of(Task *task, const ResendOptions *resending)
{
    uLong sum = crc32_z(0, (const Bytef *)resending->name, strlen(resending->name));
    return arena_printf(task->arena, "%.12s-%08lx", resending->file->id, sum);
}

const char *resend_progress_path(Task *task, const ResendOptions *resending)
{
    const char *name = arena_printf(task->arena, "restore-%s.json", key_of(task, resending));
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
    json_put_number(&out, "held", progress->held);
    json_put_flag(&out, "finished", tristate(progress->finished));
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
        .held = json_get_number(saved, "held"),
        .finished = json_get_flag(saved, "finished") == YES,
        .in_doubt = json_get_flag(saved, "in_doubt") != NO,
        .at = json_get_number(saved, "at"),
    };
    return progress->round >= 0 && progress->through >= 0 && progress->sent >= 0 &&
           progress->held >= 0;
}

bool resend_recall(Task *task, const ResendOptions *resending, ResendProgress *progress)
{
    *progress = (ResendProgress){0};
    const char *path = resend_progress_path(task, resending);
    return path && (access(path, F_OK) != 0 || load_progress(task->arena, path, progress) ||
                    TASK_FAIL(task,
                              "cannot tell how much was restored before: %s is damaged or of a "
                              "newer amqtop. Remove it to go on, at the risk of duplicates",
                              path));
}

static const char *resend_receipt_queue(Task *task, const ResendOptions *resending)
{
    return arena_printf(task->arena, RECEIPT_QUEUE_PREFIX "%s-%" PRId64, key_of(task, resending),
                        resending->round);
}

static bool resend_receipt_send(OpenWire *client, const char *queue, const ResendProgress *progress,
                                Deadline deadline, Error *error)
{
    Arena *arena = arena_new();
    ByteSpan map = properties_with_text(arena, (ByteSpan){0}, "amqtopReceipt", queue);
    map = properties_with_long(arena, map, "version", PROGRESS_VERSION);
    map = properties_with_long(arena, map, "through", progress->through);
    map = properties_with_long(arena, map, "sent", progress->sent);
    map = properties_with_long(arena, map, "held", progress->held);
    JmsMessage receipt = {JMS_PLAIN, .destination = jms_queue(queue), .persistent = true,
                          .timestamp = clock_wall(), .properties = map};
    bool sent = openwire_send(client, &receipt, deadline, error);
    arena_free(arena);
    return sent;
}

static void heed_receipt(ByteSpan map, ResendProgress *progress)
{
    Number through = properties_number(map, "through");
    if (properties_number(map, "version") != PROGRESS_VERSION || through < progress->through)
        return;
    progress->through = through;
    progress->sent = properties_number(map, "sent");
    progress->held = properties_number(map, "held");
    progress->in_doubt = false;
}

static bool resend_receipts_read(OpenWire *client, const char *queue, ResendProgress *progress,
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
        heed_receipt(receipt.properties, progress);
    if (result == RECEIVE_TIMEOUT)
        return FAIL(error, ERROR_TIMEOUT, "the broker did not show the receipts in %s", queue);
    return result == RECEIVE_END && openwire_stop_consumer(client, deadline, error);
}

/* Sending */

enum {
    MOST_RECEIPTS = 150,      /* a browse is sure to show so many */
    TURN_LIMIT = 45 * SECOND, /* past the time that a broker keeps a dead connection */
    TURN_POLL = 250,
};

void resend_prepare(Arena *arena, JmsMessage *message, JmsDestination to)
{
    const char *earlier = properties_text(arena, message->properties, ORIGINAL_ID_PROPERTY);
    if (earlier && !properties_text(arena, message->properties, "amqtopFirstId"))
        message->properties =
            properties_with_text(arena, message->properties, "amqtopFirstId", earlier);
    message->properties = properties_with_text(arena, message->properties, ORIGINAL_ID_PROPERTY,
                                               jms_id_text(arena, &message->id));
    message->destination = to;
    message->broker_path = message->cluster = (ByteSpan){0};
    message->arrival = message->broker_in = message->broker_out = 0;
    message->first_of_group = message->bridged = false;
}

typedef struct {
    Task *task;
    const ResendOptions *resending;
    const char *path, *queue; /* of the progress, and of the receipts */
    OpenWire *client;
    bool has_receipts;
    int receipts;

    ResendProgress *done; /* what has been committed */
    ResendProgress next;  /* with the open transaction */
    size_t bytes;         /* in that */
    Number allowance;     /* bytes of the broker's memory, for that */
    Number *sent;
    MessageFile reread;
} Sender;

static Deadline in_time(const Sender *sender)
{
    return task_deadline(sender->task, CONNECTOR_LIMIT);
}

/* A broker takes one connection with a client id at a time. So no two runs overlap, and the last
 * commit of one that was killed is over before the next looks for its receipt. */
static bool take_turn(Sender *sender)
{
    Task *task = sender->task;
    Deadline patience = task_deadline(task, TURN_LIMIT);
    while (!(sender->client = connector_open_as(task, sender->resending->broker, sender->queue))) {
        if (!strstr(task->error.text, "already connected"))
            return false;
        if (!deadline_left(patience))
            return TASK_FAIL(task, "another amqtop is sending this file; wait until it has ended");
        step_status(task, "Waiting for an earlier run to let go");
        wait_for(-1, 0, task_deadline(task, TURN_POLL));
        if (task_is_cancelled(task))
            return false;
    }
    return true;
}

static bool send_receipt(Sender *sender, const ResendProgress *progress)
{
    sender->receipts++;
    return resend_receipt_send(sender->client, sender->queue, progress, in_time(sender),
                               &sender->task->error);
}

/* Once the file has what they say. */
static bool clear_receipts(Sender *sender, Error *error)
{
    sender->receipts = 0;
    return state_sync(sender->path, error) &&
           openwire_remove_queue(sender->client, sender->queue, deadline_in(CONNECTOR_LIMIT, NULL),
                                 error);
}

/* A site may allow no such queue, or have no store for it. Sending goes on all the same. */
static bool do_without_receipts(Sender *sender)
{
    Task *task = sender->task;
    if (task->error.kind == ERROR_CANCELLED || !openwire_is_open(sender->client))
        return FAIL(&task->error,
                    task->error.kind == ERROR_UNCERTAIN ? ERROR_FAILED : task->error.kind, "%s",
                    task->error.text);
    step_note(task, TONE_WARNING,
              "With no receipts, an interruption may double up to %d messages: %s",
              TRANSACTION_MESSAGES, task->error.text);
    sender->has_receipts = false;
    return true;
}

static bool renew_receipts(Sender *sender)
{
    return (clear_receipts(sender, &sender->task->error) && send_receipt(sender, sender->done)) ||
           do_without_receipts(sender);
}

static bool find_place(Sender *sender)
{
    Task *task = sender->task;
    ResendProgress *done = sender->done;
    if (!resend_recall(task, sender->resending, done))
        return false;
    if (done->round != sender->resending->round)
        *done = (ResendProgress){.round = sender->resending->round};
    if (done->finished)
        return TASK_FAIL(task, "another amqtop has sent this file meanwhile");
    sender->has_receipts = true;
    if (!resend_receipts_read(sender->client, sender->queue, done, in_time(sender), &task->error) &&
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
         !openwire_commit(sender->client, in_time(sender), &task->error)))
        return false;
    *sender->sent += sender->next.sent - sender->done->sent;
    *sender->done = sender->next;
    sender->bytes = 0;
    return resend_progress_save(sender->path, sender->done, &task->error) &&
           (!sender->has_receipts || sender->receipts < MOST_RECEIPTS || renew_receipts(sender));
}

static bool send_one(Sender *sender, Arena *scratch, JmsMessage *message)
{
    if (sender->next.sent++ == sender->done->sent) {
        sender->allowance = sender->resending->memory_allowance(sender->resending->context);
        openwire_begin(sender->client);
    }
    sender->bytes += message->body.length + message->properties.length;
    resend_prepare(scratch, message, message->destination);
    if (!openwire_send(sender->client, message, in_time(sender), &sender->task->error))
        return false;
    sender->resending->note_sent(sender->resending->context, message);
    return true;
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
    const ResendOptions *resending = sender->resending;
    if (!str_equal(sender->reread.id, resending->file->id) || number > resending->file->count)
        return FAIL(error, ERROR_FAILED, "%s has changed since the plan", resending->file->path);
    if (number <= sender->done->through)
        return true;
    Arena *scratch = arena_new();
    JmsMessage message = *saved;
    ResendChoice choice = resending->choose(resending->context, scratch, &message, number);
    bool going = choice != RESEND_SEND || send_one(sender, scratch, &message);
    arena_free(scratch);
    sender->next.through = number;
    sender->next.held += choice == RESEND_HOLD;
    step_progress(sender->task, number, resending->file->count, "messages");
    return going && (!is_full(sender) || commit(sender));
}

/* The receipts stay only while they know more than the file. */
static void wind_up(Sender *sender, bool finished)
{
    Task *task = sender->task;
    Error error;
    sender->done->finished = finished;
    sender->done->in_doubt = !finished && task->error.kind == ERROR_UNCERTAIN;
    openwire_rollback(sender->client, deadline_in(CONNECTOR_LIMIT, NULL), &error);
    if (!resend_progress_save(sender->path, sender->done, &error))
        step_note(task, TONE_WARNING, "The progress was not saved: %s", error.text);
    else if (!sender->done->in_doubt && !clear_receipts(sender, &error) && sender->has_receipts)
        step_note(task, TONE_WARNING, "The queue %s is still there%s: %s", sender->queue,
                  finished ? ", and can be deleted" : ", until the next run ends", error.text);
}

static bool send_all(Sender *sender)
{
    Task *task = sender->task;
    bool finished = message_file_read(task->arena, sender->resending->file->path, &sender->reread,
                                      visit, sender, &task->error) &&
                    commit(sender);
    if (!finished && task->error.kind == ERROR_TIMEOUT)
        error_set(&task->error, ERROR_TIMEOUT,
                  "the broker stopped taking messages: its memory or store may be full (%s)",
                  task->error.text);
    wind_up(sender, finished);
    return finished;
}

bool resend_file(Task *task, const ResendOptions *resending, ResendProgress *progress, Number *sent)
{
    Sender sender = {task,
                     resending,
                     resend_progress_path(task, resending),
                     resend_receipt_queue(task, resending),
                     .done = progress,
                     .sent = sent};
    *sent = 0;
    bool finished = sender.path && take_turn(&sender) && find_place(&sender) &&
                    resending->begin(resending->context) && send_all(&sender);
    if (sender.client)
        openwire_close(sender.client);
    return finished;
}

const char *resend_command(Task *task, const ResendOptions *resending)
{
    return arena_printf(task->arena,
                        "OpenWire: send in transactions of %d at most, each with a receipt to\n"
                        "%s; then remove that queue",
                        TRANSACTION_MESSAGES, resend_receipt_queue(task, resending));
}
