/* The properties of `send`, one on each line, and the same bytes as its body. */
#include "probes/base/str.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/compose.h"
#include "tests/fuzz/fuzz.h"

bool fuzz_one(Arena *arena, ByteSpan input)
{
    enum { MOST_PROPERTIES = 20 };
    Strings lines = str_split(arena, fuzz_text(arena, input), "\n");
    lines.count = lines.count < MOST_PROPERTIES ? lines.count : MOST_PROPERTIES;
    JmsMessage message = {.id = {.connection = "ID:a"}, .destination = jms_queue("orders")}, read;
    Error error;
    if (!compose_body(arena, compose_is_binary(input) ? JMS_BYTES : JMS_TEXT, input, &message,
                      &error) ||
        !compose_properties(arena, lines, 1, &message, &error))
        return false;
    Buf frame = {0};
    codec_add_message(&frame, &message);
    CHECK(codec_read_message(arena, bytes_of(&frame), &read));
    buf_free(&frame);
    return true;
}
