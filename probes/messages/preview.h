/* Builds a message from the fields that a JMX browse shows of it. That is less than the message:
 * times are in whole seconds, a BytesMessage has only its first 255 bytes, a map is one text, and
 * an object or a stream has no body. */
#ifndef AMQTOP_MESSAGES_PREVIEW_H
#define AMQTOP_MESSAGES_PREVIEW_H

#include "probes/base/json.h"
#include "probes/openwire/jms.h"

/* The message is in the arena, or borrows `fields`. False if the agent has left fields out. */
bool preview_read(Arena *arena, const cJSON *fields, JmsMessage *message);

#endif
