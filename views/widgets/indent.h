/* Indents JSON and XML for reading. Only the white space between tokens changes, so numbers,
 * escapes, entities and the order of members stay exactly as they were sent. */
#ifndef AMQTOP_VIEWS_WIDGETS_INDENT_H
#define AMQTOP_VIEWS_WIDGETS_INDENT_H

#include <stdbool.h>

#include "probes/base/arena.h"

/* Each returns NULL if `text` is not in its format. If `cut`, the text is only the start of a
 * document, and may end anywhere. Time and memory are proportional to the text's length. */
const char *indent_json(Arena *arena, const char *text, bool cut);
const char *indent_xml(Arena *arena, const char *text, bool cut);

#endif
