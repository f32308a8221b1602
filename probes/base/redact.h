/* Removes secrets from text that comes from a broker's host, before the text is shown or saved. */
#ifndef AMQTOP_BASE_REDACT_H
#define AMQTOP_BASE_REDACT_H

#include "probes/base/arena.h"

/* Replaces with *** the value of anything that is named like a password, in XML, properties, JSON,
 * command lines, HTTP headers and prose. It also masks keys of a well-known form, and the password
 * in a URL. Where the end of a value is unclear, it masks too much rather than too little. Returns
 * `text` itself, which may be NULL, or a copy in the arena. */
const char *redact(Arena *arena, const char *text);

#endif
