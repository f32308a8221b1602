/* When the oldest message of each queue was sent. OldestMessages is a shared value. */
#ifndef AMQTOP_MODEL_OLDEST_MESSAGES_H
#define AMQTOP_MODEL_OLDEST_MESSAGES_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/error.h"
#include "probes/model/mbeans.h"

typedef struct {
    const char *queue;
    size_t broker;
    WallTime sent_at; /* of the oldest message; or UNKNOWN */
    WallTime read_at; /* when that was last known to hold */

    Number depth, movements; /* the queue's; the second is the sum of its counters */
    Millis unchanged_since;  /* when a list first had those two figures */
    Millis looked_up_at;     /* when the lookup that gave `sent_at` began */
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

/* A list of the queues of one active broker. */
typedef struct {
    size_t broker;
    Millis active_since; /* as in its BrokerStats; 0 if that is unknown */
    Reading reading;
    WallTime asked_at; /* the same moment as `reading.asked` */
} QueueListing;

/* Begins the next entry of a queue, whose name it borrows. `sent_at` is UNKNOWN unless the list
 * shows that the entry in `earlier` still holds. `earlier` may be NULL. */
OldestMessage oldest_message_carry_over(const OldestMessages *earlier, const QueueListing *list,
                                        const Destination *queue);

#endif
