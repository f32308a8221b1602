/* Finds the known word that is nearest to a mistyped one, for "did you mean". */
#ifndef AMQTOP_BASE_SPELLING_H
#define AMQTOP_BASE_SPELLING_H

#include "probes/base/arena.h"

/* Returns one of `words`, or NULL if none is near enough to be a typing mistake. */
const char *spelling_nearest(const char *typed, Strings words);

/* Returns "did you mean WORD?", or `otherwise`. */
const char *spelling_suggestion(Arena *arena, const char *typed, Strings words,
                                const char *otherwise);

#endif
