/* Paths as text. Nothing here looks at a filesystem, so they suit another host's paths too. */
#ifndef AMQTOP_BASE_PATH_H
#define AMQTOP_BASE_PATH_H

#include "probes/base/arena.h"

/* `path` as seen from `directory`, without `.`, `..` or spare slashes. NULL if `path` is, or if it
 * is relative and `directory` is NULL. */
char *path_resolve(Arena *arena, const char *directory, const char *path);

char *path_parent(Arena *arena, const char *path); /* of a resolved path; NULL gives NULL */
const char *path_name(const char *path);           /* the last part; borrowed */

/* The rest of `path` below `directory`, "" for the folder itself, or NULL. Borrowed. */
const char *path_below(const char *path, const char *directory);

#endif
