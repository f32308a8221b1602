/* The calls to shared_state.sh that marks and procedures share. */
#ifndef AMQTOP_ACTIONS_MARKS_FOLDER_H
#define AMQTOP_ACTIONS_MARKS_FOLDER_H

#include "actions/common/script.h"

extern const Script SHARED_STATE_SCRIPT;

/* Runs `verb` on the first host where it works, and gives its output; or NULL, with the task's
 * error set. With `input`, the length of that goes before the arguments. */
char *shared_state_call(Task *task, const char *verb, Strings arguments, const char *input);

/* The store's owner; else the SSH user, who may have a group's rights to the folder. */
bool shared_state_user(Task *task, size_t broker, ExecUser *exec_user);

#endif
