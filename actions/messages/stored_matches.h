/* Counts the matches that a queue still holds from its store's journals, which show the messages
 * that the broker has no memory to page in. It changes nothing. */
#ifndef AMQTOP_ACTIONS_STORED_MATCHES_H
#define AMQTOP_ACTIONS_STORED_MATCHES_H

#include "actions/messages/queue_session.h"

typedef struct {
    Number certain;        /* messages that match */
    Number undecided;      /* that only the broker could evaluate the selector on */
    Number absent;         /* at most: in the queue, and not in a journal */
    bool mixed_priorities; /* among all of the queue's messages */
} StoredMatches;

/* `selector` may be NULL. `cutoff` is the broker's time at the confirmation; what has arrived since
 * is no match. If false, `error` says why the journals cannot
 * be used; the task's error is left alone. */
bool stored_matches_count(QueueSession *session, const char *selector, WallTime cutoff,
                          StoredMatches *matches, Error *error);

#endif
