/* Reaches matches that lie past the broker's memory. Nothing pages in until what is ahead has left,
 * so each message that stays is taken off the head and put on the tail, in one transaction. After
 * one whole turn they are in their old order. Whatever gives false sets the task's error. */
#ifndef AMQTOP_ACTIONS_TURN_H
#define AMQTOP_ACTIONS_TURN_H

#include "actions/messages/sweep.h"

typedef struct {
    bool began;     /* the broker may have been changed */
    Number turned;  /* messages */
    Number renamed; /* those of them that got a new id, at most */
} TurnTally;

/* Why the queue cannot be turned now, as a clause with its mend; or NULL. */
const char *turn_obstacle(const QueueGauge *gauge);

/* Goes on with `matches` as the queue turns, and moves the grip's mark. */
bool turn_queue(QueueGrip *grip, Sweep *matches, TurnTally *tally);

/* Whether a turn by this user was cut short; and finishing it, if so. */
bool turn_is_unfinished(Task *task, const char *queue);
bool turn_finish(QueueGrip *grip, Sweep *matches, TurnTally *tally);

#endif
