#include "probes/model/oldest_messages.h"

#include <sys/param.h>

#include "probes/base/sort.h"

enum {
    /* The index shows a change only after the broker's next checkpoint, by default within 5 s. */
    CHECKPOINT_WAIT = 20 * SECOND,
    /* The counters cannot show a later checkpoint, or a queue that was deleted and filled again. */
    LOOKUP_MAX_AGE = 10 * MINUTE,
};

int oldest_messages_compare(const void *a, const void *b)
{
    const OldestMessage *left = a, *right = b;
    return left->broker == right->broker ? name_compare(a, b) : ORDER(left->broker, right->broker);
}

const OldestMessage *oldest_message_of(const OldestMessages *oldest, size_t broker,
                                       const char *queue)
{
    OldestMessage key = {queue, .broker = broker};
    return oldest ? FIND(&key, oldest->queues, oldest_messages_compare) : NULL;
}

OldestMessage oldest_message_carry_over(const OldestMessages *earlier, const QueueListing *list,
                                        const Destination *queue)
{
    OldestMessage next = {queue->name, list->broker, UNKNOWN, .depth = queue->depth,
                          .unchanged_since = list->reading.answered};
    next.movements = number_add(number_add(queue->enqueued, queue->dequeued), queue->expired);
    const OldestMessage *last = oldest_message_of(earlier, list->broker, queue->name);
    if (!last || !known(next.movements) || next.movements != last->movements ||
        next.depth != last->depth || !list->active_since ||
        last->unchanged_since < list->active_since)
        return next;
    next.unchanged_since = last->unchanged_since;
    if (last->looked_up_at - last->unchanged_since >= CHECKPOINT_WAIT &&
        list->reading.asked - last->looked_up_at < LOOKUP_MAX_AGE) {
        next.sent_at = last->sent_at;
        next.read_at = MAX(last->read_at, list->asked_at);
        next.looked_up_at = last->looked_up_at;
    }
    return next;
}
