/* Takes secrets out of text from a broker's host, before it is shown or saved. */
#ifndef AMQTOP_BASE_REDACT_H
#define AMQTOP_BASE_REDACT_H

#include "probes/base/arena.h"

/* Puts *** for the value of whatever is named like a password, in XML, properties, JSON, command
 * lines, HTTP headers and prose, for keys of a well-known form, and for the password in a URL.
 * Where a value's end is unclear it takes too much. Gives `text` itself, or a copy in the arena;
 * NULL for NULL. */
const char *redact(Arena *arena, const char *text);

#endif
