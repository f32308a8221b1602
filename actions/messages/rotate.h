/* Rotates a queue, to reach matches that lie deeper than the broker's memory.
 *
 * The broker pages in nothing more until messages at the head have left. So each message that is to
 * stay is saved to a file, consumed from the head, and sent to the back of the same queue in the
 * same transaction. For example, with memory for three messages, and a selector that matches X:
 *
 *   A B C | D X E     A, B and C are re-enqueued
 *   D X E | A B C     X is taken; D and E are re-enqueued
 *   A B C | D E       every old message has passed once, so the order is as it was
 *
 * A re-enqueued message gets a new time of arrival. The rotation moves only the messages that
 * arrived by its cutoff, and so it knows when to stop. The cutoff is saved in a marker file in
 * .amqtop/, together with the settings to restore, so that any operator can finish an interrupted
 * rotation.
 *
 * A rotation rewrites messages that the operator did not select, so it runs only with --rotate. */
#ifndef AMQTOP_ACTIONS_MESSAGES_ROTATE_H
#define AMQTOP_ACTIONS_MESSAGES_ROTATE_H

#include "actions/messages/consume_matches.h"
#include "probes/openwire/message_file.h"

#define ROTATE "--rotate"
#define FINISH_ROTATION "--finish-rotation"

/* What the rotations of one queue have done in this run. Starts zeroed. */
typedef struct {
    bool began;        /* the broker may have been changed */
    bool unfinished;   /* the marker file is still there */
    bool had_consumer; /* a consumer connected during a rotation */
    Number moved;      /* messages that were re-enqueued */
    Number renamed;    /* at most this many of those got a new id */
    Number overtook;   /* at most this many arrivals are now ahead of older messages; or UNKNOWN */
    const char *file;  /* the copy of the re-enqueued messages, or NULL */
    MessageWriter *writer;
    OpenWire *lock; /* a connection that keeps other runs from rotating the queue */
} Rotation;

/* Returns why the queue cannot be rotated now, as a clause with the fix, or NULL if it can. */
const char *rotation_why_not(const QueueSession *session);

/* Rotates the queue once, and takes `matches`, which may be NULL, as they come within reach. The
 * session's cutoff moves to the start of the rotation. */
bool rotation_run(QueueSession *session, MatchConsumer *matches, Rotation *rotation);

/* Returns the marker of the queue's unfinished rotation, or NULL if there is none. The marker lasts
 * until the next refresh. A file that amqtop 0.2.0 left on this machine counts too. */
const RotationMarker *rotation_unfinished(Task *task, const char *queue);

/* Finishes the unfinished rotation, if there is one. `matches` may be NULL. */
bool rotation_finish(QueueSession *session, MatchConsumer *matches, Rotation *rotation);

/* Restores the queue's settings and removes the marker. The messages keep their current order. */
bool rotation_abandon(QueueSession *session, Rotation *rotation);

/* The request that finishes a rotation, and the same as a command without the leading "amqtop ". */
Request rotation_finish_request(Task *task, const char *queue);
const char *rotation_finish_command(Task *task, const char *queue);

#endif
