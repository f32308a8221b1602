/* A JMS selector, evaluated on one message. */
#include "probes/messages/selector_match.h"
#include "probes/openwire/properties.h"
#include "tests/fuzz/fuzz.h"

bool fuzz_one(Arena *arena, ByteSpan input)
{
    ByteSpan properties = properties_with_text(arena, (ByteSpan){0}, "text", "12");
    JmsMessage message = {.id = {.connection = "ID:a"},
                          .destination = jms_queue("orders"),
                          .properties = properties_with_long(arena, properties, "n", 7)};
    const Selector *selector = selector_compile(arena, fuzz_text(arena, input));
    return selector_match(selector, arena, &message) != TRI_UNKNOWN;
}
