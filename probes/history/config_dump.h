/* A pair's settings as they were in force, for a bundle's reader. */
#ifndef AMQTOP_HISTORY_CONFIG_DUMP_H
#define AMQTOP_HISTORY_CONFIG_DUMP_H

#include "probes/config/pair.h"

/* In the manner of a config file. Passwords and commands are left out, since those may hold one. */
char *config_dump(Arena *arena, const PairConfig *pair);

/* The commands in the pair's config, any word of which may be a secret. They are borrowed. */
Strings config_commands(Arena *arena, const PairConfig *pair);

#endif
