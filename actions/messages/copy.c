/* `copy`: sends copies of a queue's messages to another queue, and leaves the originals untouched.
 *
 * Nothing is consumed, so no transaction can record which messages have been copied. The selected
 * messages are therefore saved to a file first, and that file is sent as `restore` would send it.
 * The file's name follows from the command. So the same command finds the file that an interrupted
 * run has left, and resumes without copying a message twice. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

#include "actions/common/connector.h"
#include "actions/common/queue_guards.h"
#include "actions/engine/guards.h"
#include "actions/messages/messages.h"
#include "actions/messages/queue_session.h"
#include "actions/messages/receiving_queue.h"
#include "actions/messages/resend.h"
#include "actions/messages/selection.h"
#include "actions/messages/send_memory.h"
#include "actions/messages/undo.h"
#include "probes/base/format.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/messages/reader.h"
#include "probes/messages/selector.h"
#include "probes/messages/selector_match.h"
#include "probes/model/names.h"

#define PARTIAL "--partial"

enum { TOP_PRIORITY = 9 };

typedef struct {
    Task *task;
    Selection selection;
    const JmxBroker *broker;
    ARRAY(JmxQueue) sources;

    const char *path;
    const char *kept;       /* where the file stays after the copy, or NULL */
    bool has_file, resumes; /* an earlier run has left the file; it has begun to send it */
    MessageWriter *writer;
    const JmxQueue *reading; /* the source whose messages are being saved */
    MessageFile file;
    Strings found;  /* the ids in the file, if the selection has ids */
    bool is_listed; /* `found` is complete */

    ResendOptions resend;
    ResendProgress progress;
    SendCheck check;
    Number sent; /* by this run */
} Copy;

static bool parse(Task *task)
{
    Copy *copy = task->state;
    copy->task = task;
    return selection_parse(task, &copy->selection) && receiving_queue_parse(task) &&
           (!copy->selection.selector || selector_check(copy->selection.selector, &task->error));
}

/* The file */

static const char *file_path(Task *task, const Selection *selection)
{
    Arena *arena = task->arena;
    const char *selector = selection_selector(arena, selection);
    Buf command = {0};
    FOR_EACH (const Operand, source, task->request->operands)
        buf_printf(&command, "%s,", source->name);
    buf_printf(&command, ">%s,%" PRId64 ",%" PRId64 ",%s", receiving_queue(task),
               selection->older_than, selection->count, selector ? selector : "");
    const char *name =
        arena_printf(arena, "copy-%.40s-%08lx.jsonl", task->request->operands.items->name,
                     crc32_z(0, (const Bytef *)command.data, command.length));
    buf_free(&command);
    return state_path(arena, task->pair->name, name, &task->error);
}

static bool note_message(void *context, const JmsMessage *message, Number number, Error *error)
{
    Copy *copy = context;
    Arena *arena = copy->task->arena;
    (void)error;
    send_memory_expect(copy->check.targets.items, message, number);
    if (copy->selection.ids.count)
        *ARRAY_PUSH(arena, copy->found) = jms_id_text(arena, &message->id);
    return !task_is_cancelled(copy->task);
}

static bool load_file(Copy *copy)
{
    Task *task = copy->task;
    copy->found = (Strings){0};
    return message_file_read(task->arena, copy->path, &copy->file, note_message, copy,
                             &task->error) &&
           resend_progress_load(task, &copy->resend, &copy->progress);
}

/* A file of which nothing was sent is out of date, and is made again. */
static bool find_earlier_run(Copy *copy)
{
    Task *task = copy->task;
    copy->has_file = access(copy->path, F_OK) == 0;
    if (!copy->has_file)
        return true;
    if (!load_file(copy))
        return error_wrap(&task->error, "an earlier run has left %s; remove it to start again: %s",
                          copy->path, task->error.text);
    copy->is_listed = copy->resumes = copy->progress.sent || copy->progress.in_doubt;
    return !copy->file.busy ||
           TASK_FAIL(task, "another amqtop is making this copy now; wait until it has ended");
}

/* The file goes before its progress, or else a kill in between would have it sent again. */
static void remove_file(Copy *copy)
{
    const char *progress = resend_progress_path(copy->task, &copy->resend);
    if (unlink(copy->path) == 0 && progress && state_sync_directory(copy->path))
        unlink(progress);
}

/* Reading */

static bool save_message(void *context, const JmsMessage *message, Number position, Error *error)
{
    Copy *copy = context;
    (void)position;
    step_progress(copy->task, message_writer_count(copy->writer), UNKNOWN, "messages");
    return message_writer_add(copy->writer, message, error);
}

/* An age is measured on the broker's clock, as it is for the other actions. */
static bool read_clock(Copy *copy, WallTime *now)
{
    Task *task = copy->task;
    *now = UNKNOWN;
    if (known(copy->selection.older_than)) {
        QueueSession session = {task, *copy->reading,
                                .client = connector_open(task, copy->broker->index)};
        if (!session.client || !queue_session_read_clock(&session, task->confirmed_at, now))
            return false;
        openwire_close(session.client);
    }
    *now = known(*now) ? *now : task->confirmed_at;
    return true;
}

static bool check_nothing_unseen(Copy *copy, const MessageSource *source, Number matched)
{
    Task *task = copy->task;
    const Selection *selection = &copy->selection;
    bool has_enough =
        matched == selection_limit(selection) && (selection->ids.count || source->lacks_newest);
    if (source->complete == YES || has_enough)
        return true;
    const char *why = str_join(task->arena, source->caveats, " ");
    if (!request_has(task->request, PARTIAL))
        return TASK_FAIL(task,
                         "nothing was copied, because some messages of %.200s may not have been "
                         "seen. %.600s " PARTIAL " copies the %s found",
                         copy->reading->name, why, task_messages(task, matched));
    step_note(task, TONE_WARNING, "Some messages may not have been seen. %s", why);
    step_fell_short(task);
    return true;
}

/* A reader lists the messages in the order of their arrival. The first ones of a prioritized queue
 * are the most urgent, so it is read once for each priority. */
static bool read_matches(Copy *copy, MessageReader *reader, const char *selector,
                         QueryResult *total)
{
    Task *task = copy->task;
    const Selection *selection = &copy->selection;
    Number limit = selection_ids_may_repeat(selection) ? UNKNOWN : selection_limit(selection);
    QueueStats stats = {0};
    if (known(selection->count) &&
        !mbeans_queue_stats(task, copy->reading, QUEUE_STATS_BASIC, &stats))
        return false;
    bool by_priority = known(selection->count) && stats.prioritized == YES;
    *total = (QueryResult){0};
    for (int priority = by_priority ? TOP_PRIORITY : 0; priority >= 0 && total->matched != limit;
         priority--) {
        const char *band =
            by_priority ? arena_printf(task->arena, "JMSPriority = %d", priority) : NULL;
        MessageQuery query = {.filter.selector = selector_and(task->arena, band, selector),
                              .limit = known(limit) ? limit - total->matched : 0};
        QueryResult result;
        if (!reader_read(reader, query, save_message, copy, &result, &task->error))
            return false;
        total->matched += result.matched;
        total->gone = MAX(result.gone, total->gone);
    }
    return selection_check_repeats(task, selection, copy->reading->name, total->matched);
}

static bool save_matches(Copy *copy, MessageReader *reader, WallTime now)
{
    Task *task = copy->task;
    const MessageSource *source = reader_source(reader);
    if (source->is_preview)
        return TASK_FAIL(task, "only JMX shows %.200s, and without whole messages. %.700s",
                         copy->reading->name, str_join(task->arena, source->caveats, " "));
    const char *unexpired =
        arena_printf(task->arena, "JMSExpiration <= 0 OR JMSExpiration >= %" PRId64, now);
    const char *selector = selector_and(
        task->arena, selection_selector_at(task->arena, &copy->selection, now), unexpired);
    QueryResult result;
    if (!read_matches(copy, reader, selector, &result))
        return false;
    step_note(task, TONE_PLAIN, "%s of %s, from %s", task_messages(task, result.matched),
              copy->reading->name, source->text);
    if (result.gone)
        step_note(task, TONE_WARNING, "%s left the queue before they could be read",
                  task_messages(task, result.gone));
    return check_nothing_unseen(copy, source, result.matched);
}

static bool save_source(Copy *copy)
{
    Task *task = copy->task;
    WallTime now;
    if (!read_clock(copy, &now))
        return false;
    PairAccess access = connector_access(task);
    MessageReader *reader =
        reader_open(&access, copy->broker->index, queue_address(task->arena, copy->reading->name),
                    &task->error);
    bool saved = reader && save_matches(copy, reader, now);
    reader_free(reader);
    return saved;
}

static bool read_messages(Task *task, void *argument)
{
    Copy *copy = argument;
    MessageOrigin origin = {"copy", task->pair->name, copy->broker->name,
                            .source = selection_queues(task)};
    if (copy->has_file)
        remove_file(copy);
    copy->writer = message_writer_open(copy->path, &origin, &task->error);
    bool saved = copy->writer != NULL;
    FOR_EACH (const JmxQueue, source, copy->sources) {
        copy->reading = source;
        saved = saved && save_source(copy);
    }
    saved = saved && message_writer_finish(copy->writer, NULL, &task->error);
    if (!saved && copy->writer)
        unlink(copy->path);
    message_writer_free(copy->writer);
    copy->is_listed = saved && load_file(copy);
    task->changed_nothing = !copy->is_listed;
    return copy->is_listed;
}

/* Sending */

static ResendChoice choose(void *context, Arena *scratch, JmsMessage *message, Number number)
{
    const Copy *copy = context;
    (void)scratch, (void)number;
    message->destination = jms_queue(receiving_queue(copy->task));
    message->redeliveries = 0;
    return jms_has_expired(message, clock_wall()) ? RESEND_DEFER : RESEND_SEND;
}

static bool send_copies(Task *task, void *argument)
{
    Copy *copy = argument;
    if (copy->file.count && !copy->progress.finished &&
        !resend_file(task, &copy->resend, &copy->progress, &copy->sent))
        return error_wrap(&task->error,
                          "stopped after %s; run the same command again to resume: %s",
                          task_messages(task, copy->progress.sent), task->error.text);
    return true;
}

/* The file stays if the broker may lose the copies, under a name that no later copy resumes. */
static void dispose_of_file(Task *task)
{
    Copy *copy = task->state;
    if (send_store_problem(task->arena, &copy->check.targets.items->evidence)) {
        const char *name = arena_printf(task->arena, "copied-%.12s.jsonl", copy->file.id);
        const char *path = state_path(task->arena, task->pair->name, name, &(Error){0});
        bool linked = path && link(copy->path, path) == 0;
        copy->kept = linked ? path : copy->path;
        if (!linked)
            return;
    }
    remove_file(copy);
}

static bool check_ids(Task *task, void *argument)
{
    const Copy *copy = argument;
    return selection_check_ids(task, &copy->selection, copy->found, HAS_LEFT_THE_QUEUE);
}

/* The plan and the report */

static void plan_summary(Copy *copy)
{
    Task *task = copy->task;
    Number depth = 0;
    FOR_EACH (const JmxQueue, source, copy->sources)
        depth = number_add(depth, source->row->depth);
    const char *which = copy->resumes ? arena_printf(task->arena, "the rest of %s",
                                                     task_messages(task, copy->file.count))
                                      : selection_title(task, &copy->selection, depth, false);
    const char *what = arena_printf(task->arena, "%s from %s to %s", which, selection_queues(task),
                                    receiving_queue(task));
    plan_effect(task, "Copies %s", what);
    if (copy->resumes)
        plan_risk(task, TONE_WARNING, "resumes",
                  "This finishes an interrupted copy, with the messages as they were on %s",
                  format_date(task->arena, copy->file.made_at));
    plan_risk(task, TONE_PLAIN, "lost",
              "Nothing is lost: the originals stay as they are. Each copy has a new id");
    plan_outage(task, 0, "producers and consumers carry on");
    plan_confirmation(task, "copy %s", what);
    plan_note(task, TONE_WARNING, "copies", "%s",
              selection_describe(task, &copy->selection, "message"));
    if (copy->resumes)
        plan_note(task, TONE_PLAIN, "file", "%s; remove it to start again instead", copy->path);
}

static bool plan(Task *task)
{
    Copy *copy = task->state;
    copy->broker = mbeans_open(task, active_broker(&task->now));
    if (!copy->broker || !(copy->path = file_path(task, &copy->selection)))
        return false;
    FOR_EACH (const Operand, operand, task->request->operands) {
        JmxQueue *source = ARRAY_PUSH(task->arena, copy->sources);
        if (!mbeans_open_queue(task, copy->broker, operand->name, source))
            return false;
        mbeans_plan_queue(task, source);
    }
    copy->check = (SendCheck){task, .broker = copy->broker->index, .ended = dispose_of_file};
    send_check_target(&copy->check, jms_queue(receiving_queue(task)));
    copy->resend = (ResendOptions){&copy->file,      copy->broker->index,   "copy",
                                   .choose = choose, .check = &copy->check, .context = copy};
    if (!find_earlier_run(copy))
        return false;
    plan_summary(copy);
    receiving_queue_plan(task, copy->broker, receiving_queue(task));
    if (!copy->resumes)
        plan_step(task,
                  (Step){"read", "Read the messages",
                         .command = arena_printf(task->arena,
                                                 "OpenWire: browse, or else read the journals\n"
                                                 "write %s",
                                                 copy->path),
                         .check = "the source shows every message of the queue",
                         .run = read_messages, .argument = copy});
    plan_step(task, (Step){"send", "Send the copies, in order",
                           .command = "OpenWire: send in transactions, each with a receipt to a "
                                      "queue " RECEIPT_QUEUE_PREFIX "ID\n"
                                      "remove that queue",
                           .check = "the broker commits each transaction", .run = send_copies,
                           .argument = copy});
    send_check_plan(&copy->check);
    if (copy->selection.ids.count)
        plan_step(task, (Step){"ids", "Check that every id was found", .run = check_ids,
                               .argument = copy});
    return true;
}

static void report(Task *task)
{
    const Copy *copy = task->state;
    const char *to = receiving_queue(task);
    Number earlier = copy->progress.sent - copy->sent;
    report_result(task, task_succeeded(task) ? TONE_GOOD : TONE_WARNING,
                  "Copied %s from %s to %s%s", task_messages(task, copy->sent),
                  selection_queues(task), to,
                  earlier ? arena_printf(task->arena, ", after the %s of an earlier run",
                                         task_count(task, earlier))
                          : "");
    if (copy->progress.deferred)
        report_note(task, TONE_WARNING, "expired", "%s expired before they could be copied",
                    task_messages(task, copy->progress.deferred));
    if (copy->kept) {
        report_note(task, TONE_WARNING, "saved", "%s has the messages, for `restore --to`",
                    copy->kept);
        json_put_text(&task->json, "saved", copy->kept);
    }
    json_put_text(&task->json, "to", to);
    json_put_number(&task->json, "copied", copy->sent);
    json_put_number(&task->json, "copied_before", earlier);
    json_put_number(&task->json, "expired", copy->progress.deferred);
    selection_report_ids(task, &copy->selection, copy->is_listed ? copy->found : (Strings){0});
    send_check_report(&copy->check);
    if (copy->progress.at && !copy->progress.finished) {
        Request *again = report_next(task, task->request->action, "Resume the copy");
        *again = request_copy(task->arena, task->request);
        again->confirm = NULL;
    }
    if (!copy->sent)
        return;
    Request request = undo_request(task, "purge", to);
    request_add_option(task->arena, &request, SELECTOR, send_check_selector(&copy->check));
    undo_report(task, copy->broker, request, (Strings){0},
                earlier ? "purge the copies of this run" : "purge the copies");
}

const Action ACTION_COPY = {
    .name = "copy",
    .help = "Copy messages to another queue",
    .example = "copy orders --to orders.debug --count 10",
    .operand = OPERAND_QUEUE,
    .many_operands = true,
    .options =
        (const ActionOption[]){
            {TO, "QUEUE", "The queue that receives the copies", .required = true},
            SELECTION_OPTIONS("Copy"),
            {PARTIAL, NULL,
             .help = "Copy the matches that can be read, even if part of the queue cannot be seen"},
            {0},
        },
    .guards =
        (const Guard *const[]){MESSAGE_GUARDS, &GUARD_REAL_NAME, &GUARD_RECEIVER_NAME,
                               &GUARD_TRANSPORT, &GUARD_RECEIVER_COPIES, &GUARD_NOT_GROWN, NULL},
    .state_size = sizeof(Copy),
    .parse = parse,
    .plan = plan,
    .report = report,
};
