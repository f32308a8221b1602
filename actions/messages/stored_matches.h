/* Counts the matches in a queue by reading its store's journals, which also contain the messages
 * that the broker has no memory to page in. Nothing in this module changes the queue. */
#ifndef AMQTOP_ACTIONS_MESSAGES_STORED_MATCHES_H
#define AMQTOP_ACTIONS_MESSAGES_STORED_MATCHES_H

#include "actions/messages/queue_session.h"

typedef struct {
    Number certain;        /* messages that match */
    Number undecided;      /* messages on which only the broker can evaluate the selector */
    Number absent;         /* at most this many messages are in the queue, but in no journal */
    bool mixed_priorities; /* among all of the queue's messages */
} StoredMatches;

/* `selector` may be NULL. `cutoff` is the time of the confirmation on the broker's clock; later
 * arrivals do not match. On false, `error` says why the journals cannot be used, and the task's
 * error is unchanged. */
bool stored_matches_count(QueueSession *session, const char *selector, WallTime cutoff,
                          StoredMatches *matches, Error *error);

#endif
