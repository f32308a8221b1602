/* Masks what goes into a bundle, which may be sent to strangers. No list of secret names can be
 * whole, so wherever a text has a structure, only the values that are known to be harmless stay. */
#ifndef AMQTOP_HISTORY_MASKING_H
#define AMQTOP_HISTORY_MASKING_H

#include "probes/base/arena.h"

/* For a log, or any other text. It puts *** for each of `commands`, for what redact() finds, and
 * for the values of JVM options and of a URL's parameters, except those that amqtop knows. Gives
 * `text` itself, or a copy in the arena; NULL for NULL. */
const char *mask_text(Arena *arena, const char *text, Strings commands);

/* Keeps the names of elements and attributes, the values of the attributes that amqtop knows, and
 * the line numbers. It takes XML that is not well-formed too, and masks the tags that are wrong. */
const char *mask_xml(Arena *arena, const char *xml);

#endif
