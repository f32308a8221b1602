/* One user's files about a pair, under $XDG_STATE_HOME/amqtop and private to that user. */
#ifndef AMQTOP_BASE_STATE_H
#define AMQTOP_BASE_STATE_H

#include "probes/base/arena.h"
#include "probes/base/error.h"

/* The path of the pair's file `name`, after making the folders above it; or NULL. Both names may
 * hold anything. */
char *state_path(Arena *arena, const char *pair, const char *name, Error *error);

/* Replaces the file in one step, so that a reader never sees half of it. */
bool state_write(const char *path, const char *text, Error *error);

/* Makes the name of the file at `path` outlast a crash. If false, errno says why. */
bool state_sync_directory(const char *path);

/* Makes what state_write() put there outlast a power cut. */
bool state_sync(const char *path, Error *error);

/* NULL if the file cannot be read, or is longer than `limit` bytes. */
char *state_read(Arena *arena, const char *path, size_t limit);

#endif
