/* Writing `.amqtop/`; `task->now.snapshot->marks` has what the watch reads there. Each call goes
 * through whichever host can reach the store, and replaces a file in one step. Those that give
 * false set the task's error. */
#ifndef AMQTOP_ACTIONS_COMMON_SHARED_STATE_H
#define AMQTOP_ACTIONS_COMMON_SHARED_STATE_H

#include "actions/common/script.h"

/* "marks": `.amqtop/` can be written. For every procedure but `stop` and `contain`. */
extern const Guard GUARD_SHARED_STATE;

/* The first broker whose host can reach the store; else NO_BROKER, with the task's error set. */
size_t shared_state_host(Task *task);

/* `method` is the command that keeps it down, or NULL. */
bool shared_state_set_hold(Task *task, size_t broker, const char *method, Tristate survives_reboot);
bool shared_state_clear_hold(Task *task, size_t broker);

/* `notes` are for `repair`; keep them to a few kilobytes, since every watcher reads them. */
bool shared_state_set_contested(Task *task, const char *survivor, const char *loser,
                                MarkerNotes notes);
/* Removes the records whose names start with "contested" too. It writes the mark `repaired`, since
 * the logs go on showing the split-brain. */
bool shared_state_clear_contested(Task *task);

bool shared_state_set_rotation(Task *task, const RotationMarker *marker);
bool shared_state_clear_rotation(Task *task, const RotationMarker *marker);
/* Reads the file afresh. `*mark` is in the task's arena, and NULL if there is no such file. */
bool shared_state_load_rotation(Task *task, const char *file, const RotationMarker **marker);

/* A text of up to 64 MiB, which only its reader fetches. It stays until it is removed. `name` may
 * hold anything. `*text` is in the task's arena, and NULL if there is no such record. */
bool shared_state_save_record(Task *task, const char *name, const char *text);
bool shared_state_load_record(Task *task, const char *name, char **text);

extern const Script SHARED_STATE_SCRIPT;

/* Runs `verb` on the first host where it works, and gives its output; or NULL, with the task's
 * error set. With `input`, the length of that goes before the arguments. */
char *shared_state_call(Task *task, const char *verb, Strings arguments, const char *input);

/* The store's owner; else the SSH user, who may have a group's rights to the folder. */
bool shared_state_user(Task *task, size_t broker, ExecUser *exec_user);

#endif
