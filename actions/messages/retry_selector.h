/* The selectors with which `retry` finds dead letters. Results are in the arena. */
#ifndef AMQTOP_ACTIONS_MESSAGES_RETRY_SELECTOR_H
#define AMQTOP_ACTIONS_MESSAGES_RETRY_SELECTOR_H

#include <stdbool.h>

#include "probes/base/arena.h"

#define CAUSE_PROPERTY "dlqDeliveryFailureCause"

/* Matches the messages in `dlq` that came from a single queue or, with `topics`, a single topic. */
const char *retry_selector_returnable(Arena *arena, const char *dlq, bool topics);

/* `origin` is queue://NAME or topic://NAME. */
const char *retry_selector_origin(Arena *arena, const char *origin);

/* `cause` may be a result of dlq_normalize_cause(). With `whole`, it must equal the first line of
 * the message's cause. Otherwise it may be any part of the cause. */
const char *retry_selector_cause(Arena *arena, const char *cause, bool whole);

/* Returns a wider selector without REGEX, which amqtop can evaluate itself: it requires only the
 * fixed words of `cause`, in order. Returns NULL if there is no such selector. */
const char *retry_selector_cause_words(Arena *arena, const char *cause);

#endif
