/* Searches a message for a text, in which the case of ASCII letters does not matter.
 *
 * It looks at the headers that are text, at each property as NAME=VALUE, and at the body, after
 * decompressing it. A map's entries are searched as properties are. The message's own destination
 * is left out, because every message of a queue would match its name. */
#ifndef AMQTOP_MESSAGES_TEXT_SEARCH_H
#define AMQTOP_MESSAGES_TEXT_SEARCH_H

#include "probes/base/number.h"
#include "probes/openwire/jms.h"

typedef struct TextSearch TextSearch;

const TextSearch *text_search_compile(Arena *arena, const char *text);

/* TRI_UNKNOWN if the text was not found, and some of the body could not be decompressed. */
Tristate text_search_match(const TextSearch *search, Arena *scratch, const JmsMessage *message);

#endif
