/* Small helpers for C strings. */
#ifndef AMQTOP_BASE_STR_H
#define AMQTOP_BASE_STR_H

#include <stdbool.h>

#include "probes/base/arena.h"

bool str_equal(const char *a, const char *b); /* NULL equals only NULL */
bool str_starts(const char *text, const char *prefix);
bool str_ends(const char *text, const char *suffix);

/* Returns what follows `prefix` in `text`, borrowed; or NULL if `text` has no such prefix. */
const char *str_after(const char *text, const char *prefix);

/* Splits `text` at each of the characters in `separators`, and drops empty pieces. */
Strings str_split(Arena *arena, const char *text, const char *separators);
char *str_join(Arena *arena, Strings pieces, const char *separator);
/* Joins the first `limit` of `names`, and counts the rest: "a, b and 3 more". */
const char *str_join_first(Arena *arena, Strings names, size_t limit);

/* Returns `word` as buf_add_readable_word() writes it. */
const char *str_readable_word(Arena *arena, const char *word);

bool strings_contain(Strings strings, const char *text);

/* Appends `text`, which is borrowed, unless it is NULL or the list has it already. */
void strings_add_once(Arena *arena, Strings *strings, const char *text);

#endif
