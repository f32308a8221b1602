/* file */
#ifndef AMQTOP_ACTIONS_MESSAGES_EXPORT_FILE_H
#define AMQTOP_ACTIONS_MESSAGES_EXPORT_FILE_H

#include "actions/engine/task.h"
#include "probes/openwire/message_file.h"

/* The task's state. */
typedef struct {
    const char *queue, *path;
    const char *broker; /* that is browsed or compared with; NULL for the journals alone */
    const char *source; /* in words */
    bool from_journals;
    MessageWriter *writer; /* NULL until it has begun */
    Number expected;       /* messages, or UNKNOWN */
    Number non_persistent; /* that were added to the journals'; UNKNOWN if none were looked for */
    Number unchecked;      /* journal batches that have no checksum; UNKNOWN for a browse */
    bool complete;
} Export;

bool export_begin(Task *task);
bool export_add(Task *task, const JmsMessage *message, Error *error);
bool export_end(Task *task, bool whole);

#endif
