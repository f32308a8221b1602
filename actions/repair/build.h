/* The step that builds the new store next to the old one, and scans the result. */
#ifndef AMQTOP_ACTIONS_REPAIR_BUILD_H
#define AMQTOP_ACTIONS_REPAIR_BUILD_H

#include "actions/repair/state.h"

bool repair_build(Task *task, void *unused);
const char *repair_build_command(Task *task); /* for the plan; in the task's arena */

/* Whether a broker has finished opening a store since the build, by the latest listing. */
bool repair_was_opened(const Task *task);

#endif
