/* Chooses the survivor and the loser, and saves the choice in the procedure's notes. */
#ifndef AMQTOP_ACTIONS_CONTAIN_CONTAIN_SIDES_H
#define AMQTOP_ACTIONS_CONTAIN_CONTAIN_SIDES_H

#include "actions/contain/contain_state.h"

/* Chooses the two sides, or loads them from an interrupted run, and adds them to the plan. */
bool contain_plan_sides(Task *task);

#endif
