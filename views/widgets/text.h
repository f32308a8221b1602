/* The only way for untrusted text to reach a terminal. Control characters (including newline),
 * invalid bytes, and characters that are invisible or reorder other text become escapes such as
 * \x1b and \u202e, so two different names never look the same. The encoding is that of LC_CTYPE. */
#ifndef AMQTOP_VIEWS_WIDGETS_TEXT_H
#define AMQTOP_VIEWS_WIDGETS_TEXT_H

#include <stdbool.h>
#include <stdio.h>

#include "probes/base/arena.h"

void text_print(FILE *out, const char *text);

/* The result belongs to the arena. Cleaning it again changes nothing. */
char *text_clean(Arena *arena, const char *text);

/* These two functions take cleaned text, and measure in character cells. */
int text_width(const char *clean);
size_t text_fit(const char *clean, int width); /* bytes in the longest prefix that fits */

bool text_is_utf8(void);

/* Counts the leading bytes of printable ASCII, which need no cleaning and take one cell each. */
size_t text_plain_length(const char *text);

#endif
