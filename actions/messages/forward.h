/* A BatchSink that sends each message to another place in the transaction that removes it. At every
 * moment, the message is therefore in exactly one of the two places. */
#ifndef AMQTOP_ACTIONS_MESSAGES_FORWARD_H
#define AMQTOP_ACTIONS_MESSAGES_FORWARD_H

#include "actions/messages/consume_matches.h"

typedef struct {
    void *context;
    bool (*begin)(void *context); /* called before each batch is sent; may be NULL */
    bool (*send)(void *context, Arena *scratch, JmsMessage *message);
} ForwardOps;

BatchSink *forward_sink(Task *task, ForwardOps ops);

#endif
