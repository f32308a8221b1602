/* Evaluates a JMS selector on a message from the journals, as ActiveMQ would on the same message in
 * its memory. It only ever counts messages: the broker alone decides which ones are removed. */
#ifndef AMQTOP_ACTIONS_SELECTOR_MATCH_H
#define AMQTOP_ACTIONS_SELECTOR_MATCH_H

#include "probes/base/number.h"
#include "probes/openwire/jms.h"

typedef struct Selector Selector;

/* Takes any text, and never fails. The result is in the arena. */
const Selector *selector_compile(Arena *arena, const char *text);

/* UNSEEN where the answer depends on something that only the broker can evaluate: a function such
 * as REGEX, XPATH, a header that changes in memory, or syntax that is not known here. */
Tristate selector_match(const Selector *selector, Arena *scratch, const JmsMessage *message);

/* Whether some message could make the broker throw: by arithmetic on what is not a number, or by
 * comparing a double on the left with a float on the right. */
bool selector_may_throw(Arena *scratch, const char *text);

#endif
