/* What the files of `export` share. Those that give false set the task's error. */
#ifndef AMQTOP_ACTIONS_EXPORT_H
#define AMQTOP_ACTIONS_EXPORT_H

#include "actions/engine/task.h"
#include "probes/openwire/message_file.h"

/* The task's state. */
typedef struct {
    const char *queue, *path;
    const char *broker;    /* NULL for the journals */
    const char *source;    /* in words */
    MessageWriter *writer; /* NULL until it has begun */
    Number expected;       /* messages, or UNKNOWN */
    bool complete;
} Export;

bool export_plan_browse(Task *task);
bool export_plan_journals(Task *task);

/* Makes the file. A step that fails before this has worked could not begin. */
bool export_begin(Task *task);
bool export_add(Task *task, const JmsMessage *message, Error *error);

/* Ends the file, and gives the step's result. Unless `whole`, the task's error says why not. */
bool export_end(Task *task, bool whole);

#endif
