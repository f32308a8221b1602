/* The one way for foreign text to reach a terminal. Controls (newline too), invalid bytes, and
 * characters that are invisible or reorder others become escapes such as \x1b and \u202e, so two
 * different names never look the same. Characters are those of the locale's LC_CTYPE. */
#ifndef AMQTOP_VIEWS_WIDGETS_TEXT_H
#define AMQTOP_VIEWS_WIDGETS_TEXT_H

#include <stdbool.h>
#include <stdio.h>

#include "probes/base/arena.h"

void text_print(FILE *out, const char *text);

/* The result belongs to the arena. Cleaning it again changes nothing. */
char *text_clean(Arena *arena, const char *text);

/* These two take clean text, and measure in terminal cells. */
int text_width(const char *clean);
size_t text_fit(const char *clean, int width); /* the bytes of the longest start that fits */

bool text_is_utf8(void);

/* Of the printable ASCII that it begins with, which needs no cleaning and takes a cell a byte. */
size_t text_plain_length(const char *text);

#endif
