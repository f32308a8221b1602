/* The state of an `export`, and the file that it writes. */
#ifndef AMQTOP_ACTIONS_MESSAGES_EXPORT_FILE_H
#define AMQTOP_ACTIONS_MESSAGES_EXPORT_FILE_H

#include "actions/engine/task.h"
#include "probes/openwire/message_file.h"

typedef struct {
    const char *queue, *path;
    const char *broker; /* the broker to browse or compare with; NULL for the journals alone */
    const char *source; /* a description, for the file's header and the report */
    bool from_journals;
    MessageWriter *writer; /* NULL until export_begin() has succeeded */
    Number expected;       /* messages, or UNKNOWN */
    Number non_persistent; /* browsed in addition to the journals; UNKNOWN if not searched for */
    Number unchecked;      /* journal batches that have no checksum; UNKNOWN for a browse */
    bool complete;
} Export;

/* Creates the file, and replaces the file that this run may have begun from another source. Until
 * this has succeeded, a failure counts as a refusal. */
bool export_begin(Task *task);

bool export_add(Task *task, const JmsMessage *message, Error *error);

/* Finishes the file, and returns the step's result. Unless `complete`, the task's error must say
 * what is missing. */
bool export_end(Task *task, bool complete);

#endif
