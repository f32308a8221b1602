/* Builds JMS selectors for the broker. Each result is in the arena, or is one of the arguments. */
#ifndef AMQTOP_MESSAGES_SELECTOR_H
#define AMQTOP_MESSAGES_SELECTOR_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"

/* ActiveMQ's switch for comparing strings with numbers, which STOMP's properties need. It must come
 * first in a selector. */
#define SELECTOR_CONVERTS_STRINGS "convert_string_expressions:"

/* Quotes `text` as a string literal. All text in a selector must pass through this function. */
const char *selector_literal(Arena *arena, const char *text);

/* Matches if `field` is one of `texts`, which must not be empty. */
const char *selector_in(Arena *arena, const char *field, Strings texts);

/* Matches the messages that arrived up to `time`, by the broker's clock and not the producer's. */
const char *selector_arrived_by(Arena *arena, WallTime time);

/* Each argument is a complete selector, or NULL to match everything. */
const char *selector_and(Arena *arena, const char *first, const char *second);

/* Matches everything that `selector` does not. NOT alone would miss the messages for which the
 * selector is null, such as those that lack a property. */
const char *selector_complement(Arena *arena, const char *selector);

#endif
