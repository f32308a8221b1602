/* Turns a message from a broker or a journal into the plain Message that a view shows. */
#ifndef AMQTOP_MESSAGES_DESCRIBE_H
#define AMQTOP_MESSAGES_DESCRIBE_H

#include "probes/model/message.h"
#include "probes/openwire/jms.h"

/* The result is all in the arena. It has at most `body_limit` bytes of the body, decompressed. */
Message message_describe(Arena *arena, const JmsMessage *message, Number position,
                         size_t body_limit);

#endif
