/* The selectors by which `retry` finds dead letters. Results are in the arena. */
#ifndef AMQTOP_ACTIONS_RETRY_SELECTOR_H
#define AMQTOP_ACTIONS_RETRY_SELECTOR_H

#include <stdbool.h>

#include "probes/base/arena.h"

#define CAUSE_PROPERTY "dlqDeliveryFailureCause"

/* Those of `dlq` that came from one queue, or with `topics` from one topic. */
const char *retry_selector_returnable(Arena *arena, const char *dlq, bool topics);

/* `origin` is queue://NAME or topic://NAME. */
const char *retry_selector_origin(Arena *arena, const char *origin);

/* `cause` may be as dlq_normalize_cause() gives it. With `whole` it is all of the first line, and
 * otherwise any part of the cause. */
const char *retry_selector_cause(Arena *arena, const char *cause, bool whole);

/* A wider selector without REGEX, which amqtop can evaluate itself: whatever that cause matches has
 * its fixed words in order. NULL if there is none. */
const char *retry_selector_cause_words(Arena *arena, const char *cause);

#endif
