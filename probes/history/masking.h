/* Masks what goes into a bundle, which may be sent to outsiders. No list of secret names can be
 * complete. So wherever a text has a structure, only the values that are known to be harmless are
 * kept. */
#ifndef AMQTOP_HISTORY_MASKING_H
#define AMQTOP_HISTORY_MASKING_H

#include "probes/base/arena.h"

/* Masks a log or any other text. It replaces with *** each of `commands`, whatever redact() finds,
 * and the values of JVM options and URL parameters that amqtop does not know. Returns `text`
 * itself, which may be NULL, or a copy in the arena. */
const char *mask_text(Arena *arena, const char *text, Strings commands);

/* Keeps the names of elements and attributes, the values of the attributes that amqtop knows, and
 * the line numbers. It also accepts XML that is not well-formed, and masks the malformed tags. */
const char *mask_xml(Arena *arena, const char *xml);

/* These keep the numbers, the flags, and those strings and lists that amqtop knows to be harmless,
 * which then go through mask_text(). A line or a report that is not a JSON object becomes ***. */
const char *mask_audit_log(Arena *arena, const char *lines, Strings commands);
const char *mask_repair_report(Arena *arena, const char *json, Strings commands);

#endif
