#include "probes/model/oldest_messages.h"

#include "probes/base/sort.h"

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
