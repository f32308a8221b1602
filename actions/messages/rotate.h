/* Reaches matches that lie past the broker's memory. Nothing pages in until what is ahead has left,
 * so each message that stays is saved, taken off the head and sent to the tail, in one transaction.
 * After a whole rotation they are in their old order. That re-sends messages which the operator did
 * not select, so it is done only when asked for. Whatever gives false sets the task's error. */
#ifndef AMQTOP_ACTIONS_ROTATE_H
#define AMQTOP_ACTIONS_ROTATE_H

#include "actions/messages/consume_matches.h"
#include "probes/openwire/message_file.h"

#define ROTATE "--rotate"
#define FINISH_ROTATION "--finish-rotation"

/* What the rotations of one queue did in this run. Starts zeroed. */
typedef struct {
    bool began;        /* the broker may have been changed */
    bool unfinished;   /* its mark is still there */
    bool had_consumer; /* one connected meanwhile */
    Number moved;      /* messages */
    Number renamed;    /* those of them that got a new id, at most */
    Number overtook;   /* new messages that are now ahead of older ones, at most; or UNKNOWN */
    const char *file;  /* the copy of those that were moved, or NULL */
    MessageWriter *writer;
    OpenWire *lock; /* keeps other runs from rotating the queue */
} Rotation;

/* Why the queue cannot be rotated now, as a clause with its remedy; or NULL. */
const char *rotation_obstacle(const QueueSession *session);

/* Goes on with `matches` as the queue rotates, and moves the grip's mark. */
bool rotation_run(QueueSession *session, MatchConsumer *matches, Rotation *rotation);

/* The mark of the queue's unfinished rotation, by the latest look and until the next; or NULL. One
 * that amqtop 0.2.0 left on this machine counts too. */
const RotationMarker *rotation_unfinished(Task *task, const char *queue);

/* Finishes that rotation, if there is one. `matches` may be NULL. */
bool rotation_finish(QueueSession *session, MatchConsumer *matches, Rotation *rotation);

/* Sets its settings back and removes its mark. The order stays as it is. */
bool rotation_abandon(QueueSession *session, Rotation *rotation);

const char *rotation_finish_command(Task *task, const char *queue); /* after "amqtop " */

#endif
