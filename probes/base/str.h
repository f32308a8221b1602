/* Small questions about C strings. */
#ifndef AMQTOP_BASE_STR_H
#define AMQTOP_BASE_STR_H

#include <stdbool.h>

#include "probes/base/arena.h"

bool str_equal(const char *a, const char *b); /* NULL equals only NULL */
bool str_starts(const char *text, const char *prefix);
bool str_ends(const char *text, const char *suffix);

/* What follows `prefix` in `text`, or NULL if it does not start with it. Borrowed. */
const char *str_after(const char *text, const char *prefix);

/* The pieces between any of the `separators`, without empty ones. */
Strings str_split(Arena *arena, const char *text, const char *separators);
char *str_join(Arena *arena, Strings pieces, const char *separator);
bool strings_contain(Strings strings, const char *text);

#endif
