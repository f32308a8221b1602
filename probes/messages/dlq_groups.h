/* Groups dead letters by their original destination and their failure cause. */
#ifndef AMQTOP_MESSAGES_DLQ_GROUPS_H
#define AMQTOP_MESSAGES_DLQ_GROUPS_H

#include "probes/model/message_page.h"
#include "probes/openwire/jms.h"

/* The origin and the cause of messages that have none. */
#define DLQ_NO_ORIGIN "sent here directly"
#define DLQ_NO_CAUSE "no cause recorded"

/* Gives the first line of a failure cause, with # in place of ids and numbers, so that "order 17
 * failed" and "order 2300 failed" fall into one group. */
const char *dlq_normalize_cause(Arena *arena, const char *cause);

bool dlq_is_in_group(const JmsMessage *message, const char *origin, const char *cause);

/* Counts messages one at a time, in memory that does not grow with their number. */
typedef struct DlqGroups DlqGroups;

DlqGroups *dlq_groups_new(void);
void dlq_groups_free(DlqGroups *groups); /* takes NULL */

void dlq_groups_add(DlqGroups *groups, const JmsMessage *message);

/* Counts a message that was added earlier as a match of a search. */
void dlq_groups_add_match(DlqGroups *groups, const JmsMessage *message);

/* Puts the groups so far into `list`, a shared value that is being built. */
void dlq_groups_copy(const DlqGroups *groups, MessagePage *list);

#endif
