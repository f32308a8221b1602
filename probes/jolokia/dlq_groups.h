/* Dead letters that failed in the same way. */
#ifndef AMQTOP_JOLOKIA_DLQ_GROUPS_H
#define AMQTOP_JOLOKIA_DLQ_GROUPS_H

#include "probes/model/mbeans.h"

/* What a group has in place of an origin or a cause. */
#define DLQ_NO_ORIGIN "sent here directly"
#define DLQ_NO_CAUSE "no cause recorded"

/* The first line of a failure cause, with # for what differs from message to message. */
const char *dlq_normalize_cause(Arena *arena, const char *cause);

/* Fills `groups` from `messages`, which must not move afterwards. */
void dlq_group_messages(Arena *arena, Browse *browse);

#endif
