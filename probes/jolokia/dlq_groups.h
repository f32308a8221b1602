/* Groups dead letters by their original destination and their failure cause. */
#ifndef AMQTOP_JOLOKIA_DLQ_GROUPS_H
#define AMQTOP_JOLOKIA_DLQ_GROUPS_H

#include "probes/model/message.h"

/* The origin and the cause of messages that have none. */
#define DLQ_NO_ORIGIN "sent here directly"
#define DLQ_NO_CAUSE "no cause recorded"

/* Gives the first line of a failure cause, with # in place of ids and numbers, so that "order 17
 * failed" and "order 2300 failed" fall into one group. */
const char *dlq_normalize_cause(Arena *arena, const char *cause);

/* Fills in `browse->groups`, largest first. The groups point into `browse->messages`. */
void dlq_group_messages(Arena *arena, Browse *browse);

#endif
