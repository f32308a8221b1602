/* The state directory, $XDG_STATE_HOME/amqtop/PAIR/, which is private to one user. */
#ifndef AMQTOP_BASE_STATE_H
#define AMQTOP_BASE_STATE_H

#include "probes/base/arena.h"
#include "probes/base/error.h"

/* Creates the pair's directory and returns the path of the file `name` in it, or NULL. Both names
 * may contain any character. */
char *state_path(Arena *arena, const char *pair, const char *name, Error *error);

/* Gives the directory of the pair `former` to `pair`, unless that has files of its own. A symbolic
 * link is left in its place, for the paths that reports have printed and for running programs. */
void state_rename(const char *former, const char *pair);

/* Whether the pair has a directory that state_rename() has not given to another. */
bool state_exists(const char *pair);

/* Replaces the file atomically, so that a reader never sees half of it. It does not sync. */
bool state_write(const char *path, const char *text, Error *error);

/* Syncs the directory of the file at `path`, so that the file's name survives a crash. On false,
 * errno says why. */
bool state_sync_directory(const char *path);

/* Syncs a file and its directory, so that what state_write() wrote survives a power cut. */
bool state_sync(const char *path, Error *error);

/* Returns NULL if the file cannot be read, or is longer than `limit` bytes. */
char *state_read(Arena *arena, const char *path, size_t limit);

#endif
