#include "actions/messages/export_file.h"

#include <unistd.h>

#include "actions/common/browse_limits.h"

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
    JmsMessage in_queue = browse_readdress(message, export->queue);
    return message_writer_add(export->writer, &in_queue, error);
}

bool export_end(Task *task, bool complete)
{
    Export *export = task->state;
    Error cause = task->error;
    if (!message_writer_finish(export->writer, complete ? NULL : cause.text, &task->error) &&
        complete)
        return false;
    export->complete = complete;
    return complete || FAIL(&task->error, cause.kind, "the export is incomplete: %s", cause.text);
}
