/* Whether a filesystem can be trusted with the lock. */
#ifndef AMQTOP_CHECKS_FILESYSTEM_H
#define AMQTOP_CHECKS_FILESYSTEM_H

#include "probes/checks/findings/check.h"

/* Whether an option of the mount matches the fnmatch() pattern. */
bool filesystem_has_option(Arena *arena, const Filesystem *mount, const char *pattern);

/* The mount option that keeps locks within the host, such as "nolock"; or NULL. It is static. */
const char *filesystem_local_lock_option(Arena *arena, const Filesystem *mount);

/* Whether a file server grants the mount's locks, so that only one host at a time can have each. */
bool filesystem_locks_on_server(Arena *arena, const Filesystem *mount);

/* Whether no other host can mount the filesystem. False if its type is unknown. */
bool filesystem_is_private(const Filesystem *mount);

/* The check `unsafe-filesystem`. */
void filesystem_check(CheckRun *run);

#endif
