/* `edit`: retries one dead letter with a body that the operator has changed. The original is synced
 * to a backup, and is then removed in the transaction that sends the new message. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "actions/messages/backup.h"
#include "actions/messages/message_input.h"
#include "actions/messages/messages.h"
#include "actions/messages/take_plan.h"
#include "actions/messages/take_report.h"
#include "actions/messages/transfer.h"
#include "actions/messages/undo.h"
#include "probes/base/format.h"
#include "probes/base/output.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/messages/describe.h"
#include "probes/messages/reader.h"
#include "probes/model/names.h"
#include "probes/openwire/compose.h"

typedef struct {
    Transfer transfer; /* must be first */
    Selection selection;
    const char *to; /* the queue that gets the new message */
    JmsMessage original;
    ByteSpan before, after; /* the body, as the operator sees it */
    JmsMessage edited;      /* has only the new body */
    Backup backup;
} Edit;

static bool parse(Task *task)
{
    Edit *edit = task->state;
    return filtered_takes_parse(task, &edit->selection) && receiving_queue_parse(task) &&
           message_input_parse(task);
}

/* The original */

static bool find_original(Task *task, Edit *edit)
{
    const JmxQueue *queue = &edit->transfer.takes.items->session.queue;
    const char *id = edit->selection.ids.items[0];
    PairAccess access = connector_access(task);
    MessageReader *reader = reader_open(&access, queue->broker->index,
                                        queue_address(task->arena, queue->name), &task->error);
    bool found =
        reader && reader_get(reader, task->arena, id, &edit->original, &task->error) &&
        (!reader_source(reader)->is_preview ||
         TASK_FAIL(task, "only JMX shows %.200s, and without whole messages. %.700s", queue->name,
                   str_join(task->arena, reader_source(reader)->caveats, " ")));
    reader_free(reader);
    return found;
}

static bool decode_original(Task *task, Edit *edit)
{
    JmsBodyKind kind = edit->original.kind;
    if (kind != JMS_TEXT && kind != JMS_BYTES)
        return TASK_FAIL(task,
                         "only text and bytes messages can be edited, and this message's type is "
                         "%s; amqtop retry sends it unchanged",
                         jms_kind_name(kind));
    Message shown = message_describe(task->arena, &edit->original, 0, MAX_BODY_BYTES);
    edit->before = (ByteSpan){(const unsigned char *)(shown.body ? shown.body : ""),
                              shown.body ? shown.body_length : 0};
    return !shown.body_cut ||
           TASK_FAIL(task, "the body is damaged, or is over %d MiB, the most that amqtop edits",
                     MAX_BODY_MIB);
}

static bool choose_destination(Task *task, Edit *edit)
{
    JmsDestination origin = edit->original.original_destination;
    if ((edit->to = receiving_queue(task)))
        return true;
    if (!origin.name || origin.kind != JMS_QUEUE || !jms_check_name(origin.name, &(Error){0}) ||
        str_equal(origin.name, task->request->operands.items->name))
        return TASK_FAIL(task, "the message did not come from one other queue; name the queue that "
                               "is to get it with " TO);
    edit->to = origin.name;
    *ARRAY_PUSH(task->arena, edit->transfer.origins) = queue_address(task->arena, origin.name);
    return true;
}

/* The editor */

/* The file has a directory of its own, so that the editor's swap and backup files go too. */
static void remove_directory(const char *path)
{
    DIR *directory = opendir(path);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        unlinkat(dirfd(directory), entry->d_name, 0);
    if (directory)
        closedir(directory);
    rmdir(path);
}

/* An editor chooses its highlighting by the file's name. */
static const char *extension_of(ByteSpan body)
{
    const char *text = (const char *)body.data;
    char first = text[strspn(text, " \t\r\n")];
    return first == '{' || first == '[' ? "json" : first == '<' ? "xml" : "txt";
}

static bool write_file(const char *path, ByteSpan bytes, Error *error)
{
    FILE *file = fopen(path, "wxe");
    bool written = file && fwrite(bytes.data, 1, bytes.length, file) == bytes.length;
    return (file && fclose(file) == 0 && written) || output_fail(path, error);
}

static bool run_editor(Task *task, Edit *edit)
{
    char *directory = state_path(task->arena, task->pair->name, "edit-XXXXXX", &task->error);
    if (!directory || !(mkdtemp(directory) || output_fail(directory, &task->error)))
        return false;
    const char *path =
        arena_printf(task->arena, "%s/body.%s", directory, extension_of(edit->before));
    bool edited = write_file(path, edit->before, &task->error) && task_edit(task, path) &&
                  message_input_read(task, path, &edit->after);
    remove_directory(directory);
    if (edited && !compose_is_binary(edit->before))
        edit->after = compose_without_editor_marks(edit->before, edit->after);
    return edited && (edit->after.length || !edit->before.length ||
                      TASK_FAIL(task, "the edited body is empty, so nothing was sent; to send an "
                                      "empty body, give " BODY " ''"));
}

/* The engine checks these guards only after the plan. A refusal then would waste the edit. */
static bool check_guards_early(Task *task)
{
    for (const Guard *const *guard = task->request->action->guards; *guard; guard++)
        if ((*guard)->kind == GUARD_PLAN &&
            !strings_contain(task->request->overrides, (*guard)->name) && !(*guard)->passes(task))
            return (*guard)->overridable &&
                   error_wrap(&task->error, "%s. To proceed anyway: --override %s",
                              task->error.text, (*guard)->name);
    return true;
}

static bool is_unchanged(ByteSpan before, ByteSpan after)
{
    return before.length == after.length && (!before.length || bytes_equal(before, after));
}

static bool get_new_body(Task *task, Edit *edit)
{
    const char *name = "the edited body";
    bool sets_properties = request_has(task->request, PROPERTY);
    if (message_input_has_body(task)) {
        if (!message_input_body(task, &edit->after, &name))
            return false;
    } else if (task->request->interactive) {
        if (!check_guards_early(task) || !run_editor(task, edit))
            return false;
    } else if (sets_properties) {
        edit->after = edit->before;
    } else {
        return TASK_FAIL(task, "there is no terminal for an editor; give the new body with " BODY
                               " or " BODY_FILE);
    }
    if (is_unchanged(edit->before, edit->after)) {
        edit->edited = edit->original;
        return sets_properties || TASK_FAIL(task, "the body is unchanged, so nothing was sent; "
                                                  "amqtop retry sends a message as it is");
    }
    return compose_edited_body(task->arena, edit->original.kind, edit->before, edit->after,
                               &edit->edited, &task->error) ||
           error_wrap(&task->error, "%s %s", name, task->error.text);
}

/* The action */

static bool save_and_change(Task *task, Arena *scratch, JmsMessage *message)
{
    Edit *edit = task->state;
    if (!is_unchanged(message->body, edit->original.body) ||
        !jms_same_destination(message->original_destination, edit->original.original_destination))
        return TASK_FAIL(task, "the message with this id is not the one that was edited, so "
                               "nothing was sent");
    if (!backup_open_for_queues(&edit->backup, edit->transfer.takes.items->session.queue.broker) ||
        !backup_add(&edit->backup, message) ||
        !message_writer_sync(edit->backup.writer, &task->error))
        return false;
    message->body = edit->edited.body;
    message->compressed = edit->edited.compressed;
    message_input_set_properties(task, scratch, message);
    return true;
}

static const char *describe_change(Task *task, const Edit *edit)
{
    ByteSpan before = edit->before, after = edit->after;
    if (is_unchanged(before, after))
        return "unchanged";
    size_t line = 1;
    for (size_t i = 0; i < before.length && i < after.length && before.data[i] == after.data[i];
         i++)
        line += before.data[i] == '\n';
    return arena_printf(task->arena, "%s before, %s now; the first change is in line %zu",
                        format_bytes(task->arena, (double)before.length),
                        format_bytes(task->arena, (double)after.length), line);
}

static bool plan(Task *task)
{
    Edit *edit = task->state;
    Transfer *transfer = &edit->transfer;
    const char *dlq = task->request->operands.items->name;
    if (!filtered_takes_open(task, (TakeFilter){edit->selection, .sends = true},
                             &transfer->takes) ||
        !find_original(task, edit) || !decode_original(task, edit) ||
        !choose_destination(task, edit) || !get_new_body(task, edit) ||
        !filtered_take_plan(transfer->takes.items))
        return false;
    plan_effect(task, "Sends the edited message to %s, and removes the original from %s", edit->to,
                dlq);
    plan_risk(task, TONE_PLAIN, "lost",
              "Nothing is lost: the original is saved, and is removed in the transaction that "
              "sends the new message");
    plan_outage(task, 0, "producers and consumers carry on");
    plan_confirmation(task, "send the edited message to %s", edit->to);
    plan_note(task, TONE_PLAIN, "message", "%s", edit->selection.ids.items[0]);
    plan_note(task, TONE_WARNING, "body", "%s", describe_change(task, edit));
    message_input_plan_properties(task);
    receiving_queue_plan(task, transfer->takes.items->session.queue.broker, edit->to);
    transfer->retries = transfer->verifies = true;
    transfer->change = save_and_change;
    transfer_plan(task, "Save, and send the edited message from", NULL);
    return backup_plan(task, dlq, (Number)edit->original.body.length, &edit->backup);
}

static void report(Task *task)
{
    Edit *edit = task->state;
    const Transfer *transfer = &edit->transfer;
    const FilteredTake *take = transfer->takes.items;
    bool sent = take->matches.taken || take->matches.in_doubt;
    const char *id = sent ? transfer->check.targets.items->first_id : NULL;
    filtered_takes_report(task, &transfer->takes, "sent",
                          arena_printf(task->arena, " to %s, edited", edit->to));
    json_put_text(&task->json, "to", edit->to);
    json_put_text(&task->json, "message_id", id);
    send_check_report(&transfer->check);
    if (sent) {
        Request request = undo_request(task, "purge", edit->to);
        request_add_option(task->arena, &request, ID, id);
        undo_report(task, take->session.queue.broker, request, (Strings){0},
                    "purge the new message, and then restore the backup");
        backup_settle(&edit->backup, take->matches.taken ? BATCH_REMOVED : BATCH_IN_DOUBT);
    } else {
        backup_discard(&edit->backup);
    }
    backup_report(task, &edit->backup);
}

const Action ACTION_EDIT = {
    .name = "edit",
    .help = "Edit a dead letter in $EDITOR, and send it again",
    .example = "edit ActiveMQ.DLQ --id ID:shop-1-40021-1772442760000-1:1:1:1:7",
    .operand = OPERAND_DLQ,
    .options =
        (const ActionOption[]){
            {ID, "ID", "The id of the dead letter", .required = true},
            {TO, "QUEUE", .help = "Send it to this queue (default: its original destination)"},
            {BODY, "TEXT", "The new body, in place of the editor", .is_private = true,
             .answers_prompt = true},
            {BODY_FILE, "FILE|-", "Read the new body from this file, in place of the editor",
             .answers_prompt = true},
            PROPERTY_OPTION,
            ROTATE_OPTION,
            {0},
        },
    .guards = (const Guard *const[]){TRANSFER_GUARDS, NULL},
    .state_size = sizeof(Edit),
    .parse = parse,
    .plan = plan,
    .report = report,
};
