/* A pair's settings as they were in force, for a bundle's reader. */
#ifndef AMQTOP_HISTORY_SETTINGS_H
#define AMQTOP_HISTORY_SETTINGS_H

#include "probes/config/pair.h"

/* In the manner of a config file. Passwords and commands are left out, since those may hold one. */
char *settings_text(Arena *arena, const PairConfig *pair);

#endif
