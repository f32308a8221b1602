/* The queue that an action sends to: the one that --to names, or else the operand of an action that
 * has no such option. The broker creates the queue if it does not exist. */
#ifndef AMQTOP_ACTIONS_MESSAGES_RECEIVING_QUEUE_H
#define AMQTOP_ACTIONS_MESSAGES_RECEIVING_QUEUE_H

#include "actions/common/mbeans.h"

#define TO "--to"
#define COPIES_GUARD "copies"

/* Returns the queue's name, without any queue://. NULL if an optional --to was not given. */
const char *receiving_queue(const Task *task);

bool receiving_queue_parse(Task *task);

/* Adds to the plan what the queue contains, or that it is new. */
void receiving_queue_plan(Task *task, const JmxBroker *broker, const char *queue);

/* "copies", overridable: the broker keeps the messages in that queue, and copies them nowhere. */
extern const Guard GUARD_RECEIVER_COPIES;
/* "real-name": the queue does not share its MBean's name with another queue. */
extern const Guard GUARD_RECEIVER_NAME;

#endif
