/* Whether a filesystem can be trusted with the lock. */
#ifndef AMQTOP_CHECKS_FILESYSTEM_H
#define AMQTOP_CHECKS_FILESYSTEM_H

#include "probes/checks/findings/check.h"

/* The mount option that keeps locks within the host, such as "nolock"; or NULL. A constant. */
const char *filesystem_local_lock_option(Arena *arena, const Filesystem *mount);

/* Whether a file server grants the mount's locks, and so grants each to one host at a time. */
bool filesystem_locks_on_server(Arena *arena, const Filesystem *mount);

/* The check `unsafe-filesystem`. */
void filesystem_check(CheckRun *run);

#endif
