/* Verifies the new store after the survivor has started on it. */
#ifndef AMQTOP_ACTIONS_REPAIR_VERIFY_H
#define AMQTOP_ACTIONS_REPAIR_VERIFY_H

#include "actions/repair/state.h"

/* Compares the broker's queues and subscriptions with the merge, reads a message back from each
 * store, and sets `unverified`. */
bool repair_compare(Task *task);

#endif
