/* A message or a subscription as KahaDB stores it, less its length; a message's properties; and the
 * broker's list of prepared transactions. */
#include "probes/messages/describe.h"
#include "probes/messages/text_search.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/message_line.h"
#include "probes/openwire/properties.h"
#include "tests/fuzz/fuzz.h"

static ByteSpan frame_of(Arena *arena, const JmsMessage *message)
{
    Buf bytes = {0};
    codec_add_message(&bytes, message);
    ByteSpan frame = bytes_copy(arena, bytes_of(&bytes));
    buf_free(&bytes);
    return frame;
}

static void check_properties(Arena *arena, ByteSpan map)
{
    ByteSpan marked = properties_with_long(arena, map, "amqtopMark", 7);
    CHECK(properties_number(marked, "amqtopMark") == 7);
    ByteSpan unmarked = properties_without(arena, marked, "amqtopMark");
    PropertyWalk after = properties_walk(unmarked);
    for (PropertyWalk before = properties_walk(map); properties_next(&before);)
        if (!str_equal(fuzz_text(arena, before.at.name), "amqtopMark"))
            CHECK(properties_next(&after) && fuzz_same(after.at.whole, before.at.whole));
        else
            break;
}

/* What is saved has to come back. */
static void check_line(Arena *arena, const JmsMessage *message, ByteSpan frame)
{
    JsonOut line = {0};
    json_begin_object(&line, NULL);
    message_line_put(&line, message);
    json_end_object(&line);
    cJSON *tree = json_parse(json_span(buf_text(&line.text)));
    JmsMessage again;
    CHECK(message_line_get(arena, tree, &again) && fuzz_same(frame_of(arena, &again), frame));
    cJSON_Delete(tree);
    buf_free(&line.text);
}

/* Whatever its body and properties are, a message is found by its own id. */
static void check_reading(Arena *arena, const JmsMessage *message)
{
    Message described = message_describe(arena, message, 0, 1000);
    CHECK(text_search_match(text_search_compile(arena, described.id), arena, message) == YES);
    text_search_match(text_search_compile(arena, "n=1"), arena, message);
}

static bool check_message(Arena *arena, ByteSpan frame)
{
    JmsMessage message, again;
    WallTime timestamp = 0, expiration = 0;
    bool peeked = codec_peek_times(frame, &timestamp, &expiration);
    if (!codec_read_message(arena, frame, &message))
        return false;
    CHECK(peeked && timestamp == message.timestamp && expiration == message.expiration);
    ByteSpan written = frame_of(arena, &message);
    CHECK(codec_read_message(arena, written, &again));
    CHECK(fuzz_same(again.body, message.body) && fuzz_same(again.properties, message.properties));
    CHECK(fuzz_same(frame_of(arena, &again), written));
    check_properties(arena, message.properties);
    check_line(arena, &message, written);
    check_reading(arena, &message);
    return true;
}

static bool check_subscription(Arena *arena, ByteSpan frame)
{
    JmsSubscription read, again;
    if (!codec_read_subscription(arena, frame, &read))
        return false;
    Buf written = {0};
    codec_add_subscription(&written, &read, read.topic);
    CHECK(codec_read_subscription(arena, bytes_of(&written), &again));
    CHECK(str_equal(again.client_id, read.client_id) && str_equal(again.name, read.name));
    CHECK(str_equal(again.topic, read.topic) && str_equal(again.selector, read.selector));
    buf_free(&written);
    return true;
}

static bool check_xids(Arena *arena, ByteSpan array)
{
    Xids xids;
    if (!codec_read_xids(arena, array, &xids))
        return false;
    FOR_EACH (const Xid, xid, xids) {
        Xid again;
        const char *text = xid_text(arena, xid);
        CHECK(xid_parse(arena, text, &again) && str_equal(xid_text(arena, &again), text));
        xid_broker_text(arena, xid);
    }
    return true;
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    Buf bytes = {0};
    bytes_add_string(&bytes, input.data, input.length);
    ByteSpan frame = bytes_copy(arena, bytes_of(&bytes));
    buf_free(&bytes);
    codec_peek_connection(arena, frame);
    codec_read_ack(arena, frame, &(const char *){NULL}, &(int){0});
    return check_xids(arena, input) || check_message(arena, frame) ||
           check_subscription(arena, frame);
}
