/* Puts the kept messages in the order in which the new journal gets them. */
#ifndef AMQTOP_ACTIONS_REPAIR_ORDERING_H
#define AMQTOP_ACTIONS_REPAIR_ORDERING_H

#include "actions/repair/merge_result.h"

/* Sorts `messages` and `prepared`. */
void order_messages(MergeResult *merge);

#endif
