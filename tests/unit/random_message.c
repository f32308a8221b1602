#include "tests/unit/random_message.h"

#include "probes/openwire/codec.h"
#include "probes/openwire/java_text.h"
#include "probes/openwire/loose.h"
#include "probes/openwire/properties.h"

static ByteSpan keep(Arena *arena, Buf *bytes)
{
    ByteSpan kept = bytes_copy(arena, bytes_of(bytes));
    buf_free(bytes);
    return kept;
}

const char *random_java_text(Random *random, Arena *arena)
{
    static const char *const PIECES[] = {"a",  "\"", "\\",           "\n",       "\x1b", "é",
                                         "注", "😀",  "\xed\xa0\xbd", "\xc0\x80", " ",    "\x7f"};
    Buf text = {0};
    for (size_t left = random_below(random, 6); left; left--)
        buf_add_text(&text, PIECES[random_below(random, COUNT_OF(PIECES))]);
    return buf_finish(&text, arena);
}

static const char *maybe_text(Random *random, Arena *arena)
{
    return random_below(random, 3) ? random_java_text(random, arena) : NULL;
}

static ByteSpan random_body(Random *random, Arena *arena)
{
    Buf body = {0};
    size_t form = random_below(random, 4);
    if (form == 0)
        return (ByteSpan){0};
    if (form == 1) {
        for (size_t left = random_below(random, 9); left; left--)
            loose_add_integer(&body, (int64_t)random_next(random), 1);
        return keep(arena, &body);
    }
    size_t begun = loose_begin_length(&body, 4);
    java_text_add(&body, random_java_text(random, arena));
    if (form == 2)
        buf_add_text(&body, random_text(random, arena, 3));
    loose_end_length(&body, begun, 4);
    return keep(arena, &body);
}

static JmsDestination random_destination(Random *random, Arena *arena)
{
    return (JmsDestination){(JmsDestinationKind)(JMS_QUEUE + random_below(random, 4)),
                            random_java_text(random, arena)};
}

JmsMessage random_message(Random *random, Arena *arena)
{
    ByteSpan properties =
        properties_with_long(arena, (ByteSpan){0}, "n", (int64_t)random_next(random));
    return (JmsMessage){
        .kind =
            random_below(random, 2) ? JMS_TEXT : (JmsBodyKind)(JMS_PLAIN + random_below(random, 7)),
        .id = {"ID:host-1", 1, 2, (int64_t)random_next(random), 4, maybe_text(random, arena)},
        .destination = random_destination(random, arena),
        .reply_to = random_destination(random, arena),
        .correlation_id = maybe_text(random, arena),
        .type = maybe_text(random, arena),
        .group_id = maybe_text(random, arena),
        .user_id = maybe_text(random, arena),
        .group_sequence = (int32_t)random_next(random),
        .redeliveries = (int32_t)random_next(random),
        .priority = (uint8_t)random_next(random),
        .persistent = random_below(random, 2),
        .compressed = !random_below(random, 4),
        .timestamp = (WallTime)random_next(random),
        .expiration = (WallTime)random_next(random),
        .broker_in = (WallTime)random_next(random),
        .body = random_body(random, arena),
        .properties = properties_with_text(arena, properties, "s", random_java_text(random, arena)),
        .blob_url = maybe_text(random, arena),
    };
}

ByteSpan frame_of(Arena *arena, const JmsMessage *message)
{
    Buf frame = {0};
    codec_add_message(&frame, message);
    return keep(arena, &frame);
}
