/* `export`: saves a queue's messages to a file, and takes none of them off the broker. */
#include "actions/messages/export.h"

#include <unistd.h>

#include "actions/common/browse_limits.h"
#include "probes/base/format.h"
#include "probes/base/output.h"

static void free_writer(void *export)
{
    message_writer_free(((Export *)export)->writer);
}

bool export_begin(Task *task)
{
    Export *export = task->state;
    MessageOrigin origin = {"export", task->pair ? task->pair->name : NULL, export->broker,
                            .source = export->source};
    if (export->writer)
        unlink(export->path);
    message_writer_free(export->writer);
    export->writer = message_writer_open(export->path, &origin, &task->error);
    task->changed_nothing = !export->writer;
    return export->writer != NULL;
}

bool export_add(Task *task, const JmsMessage *message, Error *error)
{
    const Export *export = task->state;
    step_progress(task, message_writer_count(export->writer), export->expected, "messages");
    JmsMessage held = browse_readdress(message, export->queue);
    return message_writer_add(export->writer, &held, error);
}

bool export_end(Task *task, bool whole)
{
    Export *export = task->state;
    Error cause = task->error;
    if (!message_writer_finish(export->writer, whole ? NULL : cause.text, &task->error) && whole)
        return false;
    export->complete = whole;
    return whole || FAIL(&task->error, cause.kind, "the export is incomplete: %s", cause.text);
}

static bool parse(Task *task)
{
    const Request *request = task->request;
    Export *export = task->state;
    *export = (Export){request->operands.items[0].name, request_value(request, "--output"),
                       .expected = UNKNOWN, .non_persistent = UNKNOWN, .unchecked = UNKNOWN};
    if (!export->path || !*export->path)
        return TASK_FAIL(task, "export needs a file to write; give --output FILE");
    int sources = request_has(request, "--store") + request_has(request, "--dir") +
                  request_has(request, "--broker");
    return sources <= 1 || TASK_FAIL(task, "give only one of --broker, --store and --dir");
}

static bool plan(Task *task)
{
    Export *export = task_defer(task, free_writer, task->state);
    if (!output_can_create(export->path, &task->error))
        return error_wrap(&task->error, "%s; name another file with --output", task->error.text);
    bool from_journals =
        request_has(task->request, "--store") || request_has(task->request, "--dir");
    if (!(from_journals ? export_plan_journals : export_plan_from_pair)(task))
        return false;
    plan_note(task, TONE_PLAIN, "file", "%s, which only you can read", export->path);
    plan_note(task, TONE_PLAIN, "lost", "nothing: every message stays where it is");
    return true;
}

static void report_source(Task *task)
{
    const Export *export = task->state;
    if (!export->from_journals) {
        report_note(task, TONE_PLAIN, "source", "a browse of %s", export->broker);
        return;
    }
    report_note(task, TONE_PLAIN, "source", "%s%s", export->source,
                known(export->non_persistent) ? "" : ", which have only persistent messages");
    if (export->non_persistent > 0)
        report_note(task, TONE_PLAIN, "", "and after those, from a browse of %s: %s",
                    export->broker,
                    format_plural(task->arena, export->non_persistent, "non-persistent message"));
    if (export->unchecked > 0)
        report_note(task, TONE_WARNING, "unchecked",
                    "journal batches without a checksum: %s. Damage inside them would not be "
                    "noticed; checksumJournalFiles=\"true\" gives new batches one",
                    format_count(task->arena, figure_of(export->unchecked)));
}

static void report(Task *task)
{
    const Export *export = task->state;
    if (!export->writer)
        return;
    Number count = message_writer_count(export->writer);
    report_note(task, export->complete ? TONE_GOOD : TONE_WARNING, "exported", "%s to %s",
                format_plural(task->arena, count, "message"), export->path);
    report_source(task);
    json_put_text(&task->json, "file", export->path);
    json_put_text(&task->json, "source", export->source);
    json_put_text(&task->json, "method", export->from_journals ? "journals" : "browse");
    json_put_text(&task->json, "broker", export->broker);
    json_put_number(&task->json, "exported", count);
    json_put_number(&task->json, "depth", export->expected);
    json_put_number(&task->json, "non_persistent", export->non_persistent);
    json_put_number(&task->json, "unchecked_batches", export->unchecked);
    json_put_flag(&task->json, "complete", tristate(export->complete));
}

static const ActionOption OPTIONS[] = {
    {"--output", "FILE", .help = "The file to write, which must not exist (required)"},
    {"--broker", "BROKER", .help = "Browse the queue on this broker, and do not read the journals"},
    {"--store", "STORE",
     .help =
         "Read the persistent messages from this store's journals over SSH, instead of browsing"},
    {"--dir", "PATH",
     "Read the persistent messages from the journals in this local directory, instead of browsing",
     .replaces_pair = true},
    {0},
};

const Action ACTION_EXPORT = {
    .name = "export",
    .help = "Copy a queue's messages to a file (read-only)",
    .example = "export orders --output orders.jsonl",
    .operand = OPERAND_QUEUE,
    .read_only = true,
    .options = OPTIONS,
    .state_size = sizeof(Export),
    .parse = parse,
    .plan = plan,
    .report = report,
};
