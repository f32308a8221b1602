/* The report of `rebuild-index`, and of its rollback. */
#ifndef AMQTOP_ACTIONS_STORES_REBUILD_REPORT_H
#define AMQTOP_ACTIONS_STORES_REBUILD_REPORT_H

#include "actions/engine/task.h"

void rebuild_report(Task *task);

#endif
