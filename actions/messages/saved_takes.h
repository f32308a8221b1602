/* What `purge` and `delete` share: taking messages off each operand, into one backup. */
#ifndef AMQTOP_ACTIONS_MESSAGES_SAVED_TAKES_H
#define AMQTOP_ACTIONS_MESSAGES_SAVED_TAKES_H

#include "actions/messages/backup.h"
#include "actions/messages/filtered_take.h"

/* The action's state must begin with this. */
typedef struct {
    FilteredTakes takes; /* must be first, for the rotation guards */
    Backup backup;
    BatchSink sink;
    bool stays_open; /* later steps add to the backup */
} SavedTakes;

/* Plans each take and the backup, and adds a step for each queue. */
bool saved_takes_plan(Task *task, Selection selection);

#endif
