/* Gathers the evidence from which restore_verify.h decides whether a restore has worked. It only
 * browses: a consumer would take messages, and would draw others over a network bridge. */
#ifndef AMQTOP_ACTIONS_MESSAGES_RESTORE_READ_BACK_H
#define AMQTOP_ACTIONS_MESSAGES_RESTORE_READ_BACK_H

#include "actions/messages/restore_state.h"

/* Call this before the sending. Reads the counters, and lists the journal files. */
void restore_take_baseline(Restore *restore);

/* For ResendOptions.note_sent. `context` is the Restore. */
void restore_note_sent(void *context, const JmsMessage *message);

/* The step that verifies the restore. `argument` is the Restore. */
bool restore_read_back(Task *task, void *argument);

#endif
