/* Describes the configuration that was in force, for the reader of a bundle. */
#ifndef AMQTOP_HISTORY_CONFIG_DUMP_H
#define AMQTOP_HISTORY_CONFIG_DUMP_H

#include "probes/config/pair.h"

/* Returns text in the style of a config file. Passwords are masked, and so are commands, which may
 * contain a password. */
char *config_dump(Arena *arena, const PairConfig *pair);

/* Returns the configured commands and the webhook, borrowed. Any part of them may be a secret. */
Strings config_commands(Arena *arena, const PairConfig *pair);

#endif
