/* What a file holds, and which of that is to be sent. */
#ifndef AMQTOP_ACTIONS_MESSAGES_RESTORE_FILE_H
#define AMQTOP_ACTIONS_MESSAGES_RESTORE_FILE_H

#include "actions/messages/restore_state.h"

bool restore_check_file(Restore *restore, const char *path);
bool restore_check_again(Restore *restore);
bool restore_survey(Restore *restore);
Step restore_doubt_step(Restore *restore);

#endif
