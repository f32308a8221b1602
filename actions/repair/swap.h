/* Plans the steps that stop the brokers and replace the old store, and those that undo this. */
#ifndef AMQTOP_ACTIONS_REPAIR_SWAP_H
#define AMQTOP_ACTIONS_REPAIR_SWAP_H

#include "actions/repair/state.h"

bool repair_plan_swap(Task *task);
bool repair_plan_rollback(Task *task);

/* The backup of the journal files that is made just before the survivor stops. */
BackupSpec repair_last_copy(Task *task);

#endif
