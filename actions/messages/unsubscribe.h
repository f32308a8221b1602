/* What the files of `unsubscribe` share. */
#ifndef AMQTOP_ACTIONS_UNSUBSCRIBE_H
#define AMQTOP_ACTIONS_UNSUBSCRIBE_H

#include "actions/common/journals.h"
#include "actions/messages/backup.h"

/* unsubscribe_guards.c */

extern const Guard GUARD_OFFLINE; /* "offline": each subscription exists, and is offline */
extern const Guard GUARD_PENDING_NOT_GROWN; /* "grown" */

/* As the active broker listed it in that look. NULL sets the task's error. */
const Subscription *unsubscribe_row(Task *task, const Sight *sight, const Operand *operand);

/* unsubscribe_save.c */

/* How to create it again: from the journals if `ledger` has it, since JMX hides noLocal. */
JmsSubscription unsubscribe_definition(Arena *arena, const Subscription *row, Ledger *ledger,
                                       const char *tenant);

/* How many of its messages the journals have. */
Number unsubscribe_count_stored(const Ledger *ledger, const char *tenant);

/* Adds its pending messages to the open backup. If false it sets the task's error. */
bool unsubscribe_save_pending(Backup *backup, Ledger *ledger, const char *tenant);

#endif
