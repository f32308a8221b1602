/* Writes the files in `.amqtop/`, within the store directory. Both hosts mount that directory, so
 * every operator sees the same state. There are two kinds of file:
 *
 * - A marker is small, and every poll reads it into `task->now.snapshot->markers`.
 * - A record may be large, and is fetched only on request.
 *
 * Each call goes through whichever host can reach the store, and replaces a file atomically. A
 * function that returns false or NULL sets the task's error. */
#ifndef AMQTOP_ACTIONS_COMMON_SHARED_STATE_H
#define AMQTOP_ACTIONS_COMMON_SHARED_STATE_H

#include "actions/common/script.h"

/* "marks": `.amqtop/` is writable. Every procedure except `stop` and `contain` lists this. */
extern const Guard GUARD_SHARED_STATE;

/* The first broker whose host can reach the store. NO_BROKER sets the task's error. */
size_t shared_state_host(Task *task);

/* `method` is the command that keeps the broker down, or NULL. */
bool shared_state_set_hold(Task *task, size_t broker, const char *method, Tristate survives_reboot);
bool shared_state_clear_hold(Task *task, size_t broker);

/* `notes` are for `repair`. Keep them to a few kilobytes, because every poll reads them. */
bool shared_state_set_contested(Task *task, const char *survivor, const char *loser,
                                MarkerNotes notes);
/* Also removes the records whose names start with "contested". Writes the marker `repaired`,
 * because the brokers' logs go on showing the split-brain. Unless the store is known to have
 * `merged` them, the backups in those records are marked as unverified. */
bool shared_state_clear_contested(Task *task, bool merged);
/* Removes only those records, and marks their backups as unverified. */
bool shared_state_forget_saved(Task *task);

bool shared_state_set_rotation(Task *task, const RotationMarker *marker);
bool shared_state_clear_rotation(Task *task, const RotationMarker *marker);
/* Reads the file now. `*marker` is in the task's arena, or NULL if there is no such file. */
bool shared_state_load_rotation(Task *task, const char *file, const RotationMarker **marker);

/* A record is a text of up to 64 MiB. `name` may contain any character. `*text` is in the task's
 * arena, or NULL if there is no such record. */
bool shared_state_save_record(Task *task, const char *name, const char *text);
bool shared_state_load_record(Task *task, const char *name, char **text);

/* The rest is for procedure.c and heartbeat.c. */

extern const Script SHARED_STATE_SCRIPT;

/* Runs a verb of shared_state.sh on the first host where it works, and returns its output. If there
 * is `input`, its length is passed before the other arguments. */
char *shared_state_call(Task *task, const char *verb, Strings arguments, const char *input);

/* The store's owner, or else the SSH user, whose group may have access to the directory. */
bool shared_state_user(Task *task, size_t broker, ExecUser *exec_user);

#endif
