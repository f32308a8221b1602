/* Who survives a containment: shown and chosen in the plan, and noted for a later run. */
#ifndef AMQTOP_ACTIONS_CONTAIN_CONTAIN_SIDES_H
#define AMQTOP_ACTIONS_CONTAIN_CONTAIN_SIDES_H

#include "actions/contain/contain_state.h"

bool contain_plan_sides(Task *task);

#endif
