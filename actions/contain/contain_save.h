/* The steps of `contain` that save things: a bundle, the store, and both brokers' memory. */
#ifndef AMQTOP_ACTIONS_CONTAIN_CONTAIN_SAVE_H
#define AMQTOP_ACTIONS_CONTAIN_CONTAIN_SAVE_H

#include "actions/contain/contain_state.h"

bool contain_plan_saving(Task *task);
void contain_plan_saving_again(Task *task);

#endif
