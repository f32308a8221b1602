/* The steps of `contain` that back up the store, and save both brokers' memory and a bundle. */
#ifndef AMQTOP_ACTIONS_CONTAIN_CONTAIN_SAVE_H
#define AMQTOP_ACTIONS_CONTAIN_CONTAIN_SAVE_H

#include "actions/contain/contain_state.h"

/* Adds the steps that run before the loser is stopped. */
bool contain_plan_saving(Task *task);

/* Adds the step that runs after the loser has stopped. */
void contain_plan_saving_again(Task *task);

#endif
