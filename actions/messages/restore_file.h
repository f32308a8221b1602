/* Validates the file of a `restore`, and finds out which of its messages are to be sent. */
#ifndef AMQTOP_ACTIONS_MESSAGES_RESTORE_FILE_H
#define AMQTOP_ACTIONS_MESSAGES_RESTORE_FILE_H

#include "actions/messages/restore_state.h"

/* Reads and validates the whole file, into `restore->file`. */
bool restore_check_file(Restore *restore, const char *path);

/* Checks that the file is still intact, and is still the file that was planned. */
bool restore_check_again(Restore *restore);

/* Reads the file again, to find the targets and to count the messages that have yet to be sent. */
bool restore_count_messages(Restore *restore);

/* Returns a step that browses for the messages in `restore->in_doubt`. Those that are still in
 * their queue are not sent. */
Step restore_in_doubt_step(Restore *restore);

#endif
