/* Parses one browsed message from the fields that JMX gives. */
#ifndef AMQTOP_JOLOKIA_MESSAGE_H
#define AMQTOP_JOLOKIA_MESSAGE_H

#include "probes/base/json.h"
#include "probes/model/mbeans.h"

enum { MESSAGE_BODY_LIMIT = 16 * 1024, MESSAGE_HEADER_LIMIT = 4 * 1024 }; /* bytes kept */

/* False if the fields are incomplete. Without `with_body`, the kind of body is unknown too. */
bool message_read(Arena *arena, const cJSON *fields, bool with_body, Message *message);

#endif
