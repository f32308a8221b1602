/* Without Jolokia, a broker does not say which queues it holds whole in memory. The journals give a
 * good guess: all but those that had a backlog when it started, or are too large for its cache. */
#ifndef AMQTOP_ACTIONS_SALVAGE_GUESS_H
#define AMQTOP_ACTIONS_SALVAGE_GUESS_H

#include "actions/engine/task.h"

typedef struct {
    Strings queues;   /* that the journals have messages of */
    Strings uncached; /* those of them that the broker is likely to read from there */
    bool known;
} Backlogs;

/* In the task's arena. It reads the journals only if that should take less than `limit`. `process`
 * is NULL if the broker's host is not seen. */
Backlogs salvage_guess_backlogs(Task *task, size_t broker, const Process *process, Millis limit);

#endif
