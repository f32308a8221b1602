/* A taker that sends each message on, in the transaction that removes it: it is always in exactly
 * one of the two places. */
#ifndef AMQTOP_ACTIONS_FORWARD_H
#define AMQTOP_ACTIONS_FORWARD_H

#include "actions/messages/consume_matches.h"

typedef struct {
    void *context;
    bool (*begin)(void *context); /* before a batch is sent; may be NULL */
    bool (*send)(void *context, Arena *scratch, JmsMessage *message);
} ForwardOps;

/* It lasts as long as the task. */
BatchSink *forward_sink(Task *task, ForwardOps forwarding);

#endif
