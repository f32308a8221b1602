/* What is kept of a durable subscription that is about to be removed. */
#ifndef AMQTOP_ACTIONS_UNSUBSCRIBE_SAVE_H
#define AMQTOP_ACTIONS_UNSUBSCRIBE_SAVE_H

#include "actions/backup.h"
#include "actions/journals.h"

/* How to create it again: from the journals if `ledger` has it, since JMX hides noLocal. */
JmsSubscription unsubscribe_definition(Arena *arena, const Subscription *row, Ledger *ledger,
                                       const char *tenant);

/* How many of its messages the journals have. */
Number unsubscribe_count_stored(const Ledger *ledger, const char *tenant);

/* Adds its pending messages to the open backup. If false it sets the task's error. */
bool unsubscribe_save_pending(Backup *backup, Ledger *ledger, const char *tenant);

#endif
