/* The step that asks the witnesses what became of the messages. It only ever browses: a consumer
 * would take messages, and would draw others over a network bridge. */
#ifndef AMQTOP_ACTIONS_MESSAGES_RESTORE_READ_BACK_H
#define AMQTOP_ACTIONS_MESSAGES_RESTORE_READ_BACK_H

#include "actions/messages/restore_state.h"

void restore_look_before(Restore *restore);
void restore_note_sent(void *context, const JmsMessage *message);
bool restore_read_back(Task *task, void *argument);

#endif
