/* Checks SSH destinations and URLs. Both give the one spelling, in the arena; or NULL, with an
 * error in words that follow the key's name and that quote no password. */
#ifndef AMQTOP_CONFIG_ADDRESS_H
#define AMQTOP_CONFIG_ADDRESS_H

#include "probes/base/arena.h"
#include "probes/base/error.h"

const char *address_check_ssh(Arena *arena, const char *text, Error *error);
const char *address_check_url(Arena *arena, const char *text, Error *error);

/* Whether `text` starts as USER:PASSWORD@HOST does. */
bool address_holds_password(const char *text);

/* HOST[:PORT] of a checked destination. Borrowed. */
const char *address_without_user(const char *destination);

#endif
