/* Without Jolokia, a broker does not say which queues it holds whole in memory. It starts with the
 * cache of each backlog off, so the journals give a good guess: all but those. */
#ifndef AMQTOP_ACTIONS_SALVAGE_GUESS_H
#define AMQTOP_ACTIONS_SALVAGE_GUESS_H

#include "actions/task.h"

typedef struct {
    Strings queues;    /* that the journals have messages of */
    Strings inherited; /* those of them with a message from before the broker opened the store */
    bool known;
} Backlogs;

/* In the task's arena. It reads the journals only if that should take less than `limit`. */
Backlogs salvage_guess_backlogs(Task *task, WallTime opened_at, Millis limit);

#endif
