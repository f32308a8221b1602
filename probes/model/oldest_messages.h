/* When the oldest message of each queue was sent. OldestMessages is a shared value. */
#ifndef AMQTOP_MODEL_OLDEST_MESSAGES_H
#define AMQTOP_MODEL_OLDEST_MESSAGES_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/error.h"

typedef struct {
    const char *queue;
    size_t broker;
    WallTime sent_at; /* of the oldest message; or UNKNOWN */
    WallTime read_at;
} OldestMessage;

typedef struct OldestMessages {
    Error error;                 /* why some queues are missing */
    ARRAY(OldestMessage) queues; /* sorted by oldest_messages_compare() */
    Millis read_at;
} OldestMessages;

int oldest_messages_compare(const void *a, const void *b);

/* NULL if the queue is not among them. `oldest` may be NULL. */
const OldestMessage *oldest_message_of(const OldestMessages *oldest, size_t broker,
                                       const char *queue);

#endif
