/* Evaluates a JMS selector on a message from the journal, as ActiveMQ would on the same message in
 * memory. This is used for reading and counting: the broker alone decides which messages are
 * removed. */
#ifndef AMQTOP_MESSAGES_SELECTOR_MATCH_H
#define AMQTOP_MESSAGES_SELECTOR_MATCH_H

#include "probes/base/number.h"
#include "probes/openwire/jms.h"

typedef struct Selector Selector;

/* Accepts any text, and never fails. The result is in the arena. */
const Selector *selector_compile(Arena *arena, const char *text);

/* Returns TRI_UNKNOWN if the answer depends on something that only the broker can evaluate: XPATH,
 * a function such as REGEX, a header that changes in memory, or unknown syntax. */
Tristate selector_match(const Selector *selector, Arena *scratch, const JmsMessage *message);

/* Whether some message could make the broker throw an exception: through arithmetic on a value that
 * is not a number, or by comparing a double on the left with a float on the right. */
bool selector_may_throw(Arena *scratch, const char *text);

/* Whether the text has a selector's syntax. The broker may still refuse it for its types. */
bool selector_check(const char *text, Error *error);

#endif
