/* The part of a `restore` that concerns topics. A message cannot be sent to one subscription: every
 * subscriber of its topic receives it. */
#ifndef AMQTOP_ACTIONS_MESSAGES_RESTORE_TOPICS_H
#define AMQTOP_ACTIONS_MESSAGES_RESTORE_TOPICS_H

#include "actions/messages/restore_state.h"

/* Adds a step that creates the file's subscription, if necessary. Asks for a second confirmation if
 * other subscribers would receive the messages too. */
bool restore_plan_topics(Restore *restore);

#endif
