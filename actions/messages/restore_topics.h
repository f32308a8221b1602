/* A message cannot be sent to one subscription: whoever listens to its topic gets it. */
#ifndef AMQTOP_ACTIONS_MESSAGES_RESTORE_TOPICS_H
#define AMQTOP_ACTIONS_MESSAGES_RESTORE_TOPICS_H

#include "actions/messages/restore_state.h"

bool restore_plan_topics(Restore *restore);

#endif
