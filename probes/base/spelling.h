/* "Did you mean": the known word that is nearest to a mistyped one. */
#ifndef AMQTOP_BASE_SPELLING_H
#define AMQTOP_BASE_SPELLING_H

#include "probes/base/arena.h"

/* Borrowed from `words`; NULL if none is near enough to be a slip of the fingers. */
const char *spelling_nearest(const char *typed, Strings words);

/* "did you mean WORD?", or `otherwise`. */
const char *spelling_suggestion(Arena *arena, const char *typed, Strings words,
                                const char *otherwise);

#endif
