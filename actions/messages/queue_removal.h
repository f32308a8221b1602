/* Removes a queue that has been emptied, without losing a message that arrives at the last moment.
 *
 * A broker cannot be asked to remove a queue only if it is empty: it purges whatever is there. So
 * the queue is checked first, and two things watch the time from that check to the removal:
 *
 *   - A consumer is sent every message that arrives. The broker removes no queue that has a
 *     consumer, so its end and the removal travel in one packet, and no delay can come between.
 *   - The journal has every persistent message, also one that the broker had no time to dispatch.
 *
 * What either of them finds is added to the backup. */
#ifndef AMQTOP_ACTIONS_MESSAGES_QUEUE_REMOVAL_H
#define AMQTOP_ACTIONS_MESSAGES_QUEUE_REMOVAL_H

#include "actions/messages/backup.h"

#define UNCOMMITTED_GUARD "uncommitted"

typedef struct {
    QueueSession *session;
    Backup *backup;  /* open */
    WallTime cutoff; /* on the broker's clock; the earlier messages have been taken already */

    Tristate removed;
    Strings late; /* the keys of the messages that were saved at the last moment */
} QueueRemoval;

/* The test of the guard "uncommitted". A message that was sent in an open transaction is not in the
 * queue's depth, but uses its memory. */
bool queue_has_no_open_sends(const QueueSession *session);

/* Returns true if the queue was removed, even if messages were late. It cannot be cancelled. */
bool queue_removal_run(QueueRemoval *removal);

#endif
