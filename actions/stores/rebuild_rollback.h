/* `rebuild-index --rollback` puts the old index back, and starts the brokers that were running.
 * That works even after a broker has used the new index, as long as the old index can catch up. */
#ifndef AMQTOP_ACTIONS_STORES_REBUILD_ROLLBACK_H
#define AMQTOP_ACTIONS_STORES_REBUILD_ROLLBACK_H

#include "actions/engine/task.h"

bool rebuild_plan_rollback(Task *task);

/* Whether the old index can be put back even after a broker has used the new one. */
bool rebuild_can_roll_back_after_start(const Task *task);

#endif
