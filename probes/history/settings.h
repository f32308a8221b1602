/* A pair's settings as they were in force, for a bundle's reader. */
#ifndef AMQTOP_HISTORY_SETTINGS_H
#define AMQTOP_HISTORY_SETTINGS_H

#include "probes/config/pair.h"

/* In the manner of a config file. Passwords and commands are left out, since those may hold one. */
char *settings_text(Arena *arena, const PairConfig *pair);

/* The commands in the pair's config, any word of which may be a secret. They are borrowed. */
Strings settings_commands(Arena *arena, const PairConfig *pair);

#endif
