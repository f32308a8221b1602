/* `export`: saves a queue's messages to a file, and takes none of them off the broker. */
#include "actions/messages/export.h"

#include "actions/common/browsing.h"
#include "probes/base/format.h"
#include "probes/base/output.h"

static void free_writer(void *writer)
{
    message_writer_free(writer);
}

bool export_begin(Task *task)
{
    Export *export = task->state;
    MessageOrigin origin = {"export", task->pair ? task->pair->name : NULL, export->broker,
                            .source = export->source};
    export->writer = message_writer_open(export->path, &origin, &task->error);
    task->changed_nothing = !export->writer;
    return export->writer && task_defer(task, free_writer, export->writer);
}

bool export_add(Task *task, const JmsMessage *message, Error *error)
{
    const Export *export = task->state;
    step_progress(task, message_writer_count(export->writer), export->expected, "messages");
    JmsMessage held = browse_as_held(message, export->queue);
    return message_writer_add(export->writer, &held, error);
}

bool export_end(Task *task, bool whole)
{
    Export *export = task->state;
    Error cause = task->error;
    if (!message_writer_finish(export->writer, whole ? NULL : cause.text, &task->error) && whole)
        return false;
    export->complete = whole;
    return whole || TASK_FAIL(task, "the export is incomplete: %s", cause.text);
}

static bool parse(Task *task)
{
    const Request *request = task->request;
    Export *export = task->state;
    *export = (Export){request->operands.items[0].name, request_value(request, "--output"),
                       .expected = UNKNOWN};
    if (!export->path || !*export->path)
        return TASK_FAIL(task, "export needs a file to write; give --output FILE");
    int sources = request_has(request, "--store") + request_has(request, "--dir") +
                  request_has(request, "--broker");
    return sources <= 1 || TASK_FAIL(task, "give only one of --broker, --store and --dir");
}

static bool plan(Task *task)
{
    const Export *export = task->state;
    if (!output_is_free(export->path, &task->error))
        return TASK_FAIL(task, "%s; name another file with --output", task->error.text);
    bool from_journals =
        request_has(task->request, "--store") || request_has(task->request, "--dir");
    if (!(from_journals ? export_plan_journals : export_plan_browse)(task))
        return false;
    plan_say(task, TONE_PLAIN, "file", "%s, which only you can read", export->path);
    plan_say(task, TONE_PLAIN, "lost", "nothing: every message stays where it is");
    return true;
}

static void report(Task *task)
{
    const Export *export = task->state;
    if (!export->writer)
        return;
    Number count = message_writer_count(export->writer);
    report_say(task, export->complete ? TONE_GOOD : TONE_WARNING, "exported", "%s to %s",
               format_plural(task->arena, count, "message"), export->path);
    json_put_text(&task->json, "file", export->path);
    json_put_text(&task->json, "source", export->source);
    json_put_text(&task->json, "broker", export->broker);
    json_put_number(&task->json, "exported", count);
    json_put_number(&task->json, "depth", export->expected);
    json_put_flag(&task->json, "complete", seen(export->complete));
}

static const ActionOption OPTIONS[] = {
    {"--output", "FILE", .help = "the file to write; it must not exist"},
    {"--broker", "BROKER", .help = "which one to browse, in a split-brain"},
    {"--store", "STORE", .help = "read this store's journals over SSH instead"},
    {"--dir", "PATH", "read the journals in this local folder instead", .replaces_pair = true},
    {0},
};

const Action ACTION_EXPORT = {
    .name = "export",
    .help = "save a queue's messages to a file, consuming none",
    .example = "export orders --output orders.jsonl",
    .operand = OPERAND_QUEUE,
    .only_looks = true,
    .options = OPTIONS,
    .state_size = sizeof(Export),
    .parse = parse,
    .plan = plan,
    .report = report,
};
