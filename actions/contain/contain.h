/* contain. */
#ifndef AMQTOP_ACTIONS_CONTAIN_CONTAIN_H
#define AMQTOP_ACTIONS_CONTAIN_CONTAIN_H

#include "actions/engine/action.h"

extern const Action ACTION_CONTAIN;

#endif
