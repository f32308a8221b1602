/* Builds JMS selectors, which the broker evaluates. Results are in the arena, or are an argument.
 */
#ifndef AMQTOP_ACTIONS_SELECTOR_H
#define AMQTOP_ACTIONS_SELECTOR_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"

/* ActiveMQ's switch for STOMP's properties, which are all strings. It must come first. */
#define SELECTOR_CONVERTS_STRINGS "convert_string_expressions:"

/* A string literal. All text in a selector passes through here. */
const char *selector_literal(Arena *arena, const char *text);

/* `field` is one of `texts`, of which there is at least one. */
const char *selector_in(Arena *arena, const char *field, Strings texts);

/* What the broker took in up to then, by its own clock and whatever the producer's said. */
const char *selector_arrived_by(Arena *arena, WallTime time);

/* Each must be a whole selector by itself, or NULL for everything. */
const char *selector_and(Arena *arena, const char *first, const char *second);

/* Whatever `selector` does not match, as when a message lacks the property. */
const char *selector_complement(Arena *arena, const char *selector);

#endif
