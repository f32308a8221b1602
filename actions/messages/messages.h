/* The message actions. */
#ifndef AMQTOP_ACTIONS_MESSAGES_MESSAGES_H
#define AMQTOP_ACTIONS_MESSAGES_MESSAGES_H

#include "actions/engine/action.h"

extern const Action ACTION_EXPORT, ACTION_PURGE, ACTION_RETRY, ACTION_RESTORE, ACTION_UNSUBSCRIBE;

#endif
