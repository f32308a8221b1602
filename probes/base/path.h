/* Operations on paths as text. They touch no filesystem, so they also suit another host's paths. */
#ifndef AMQTOP_BASE_PATH_H
#define AMQTOP_BASE_PATH_H

#include "probes/base/arena.h"

/* Makes `path` absolute, starting from `directory`, and removes `.`, `..` and extra slashes.
 * Returns NULL if `path` is NULL, or if it is relative and `directory` is NULL. */
char *path_resolve(Arena *arena, const char *directory, const char *path);

char *path_parent(Arena *arena, const char *path); /* of an absolute path; NULL for NULL */
const char *path_name(const char *path);           /* the last component; borrowed */

/* Returns the part of `path` below `directory`, borrowed. That is "" for the directory itself, and
 * NULL for a path outside it. */
const char *path_below(const char *path, const char *directory);

#endif
