#include "tests/unit/random_message.h"

#include "probes/base/str.h"
#include "probes/config/address.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/java_text.h"
#include "probes/openwire/loose.h"
#include "probes/openwire/properties.h"

typedef struct {
    int version; /* the first that gives these bytes */
    const char *base64;
} Marshalled;

/* One message and one subscription, as ActiveMQ 5.17.2 marshals them in versions 1 to 12. */
static const Marshalled MESSAGES[] = {
    {1, "AAAAtxwAAAAAAAF7AQAESUQ6aAAAAAAAAAACAAAAAAAAAAEBZAEAAXEBcAAAAAABAAAAAQEBAAAAAQIAAW4B"
        "ewEABElEOmgAAAAAAAAAAgAAAAAAAAABAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB9AAAAAAAAAA"
        "AAPoAAEAAAAGAAAAAmhpAQAAAAwAAAABAAFuBQAAAAcAAAAAAAAAAQABAXwBAAFiAAAAAAAAAAABAAF1AA=="},
    {2, "AAAAuBwAAAAAAAF7AQAESUQ6aAAAAAAAAAACAAAAAAAAAAEBZAEAAXEBcAAAAAABAAAAAQEBAAAAAQIAAW4B"
        "ewEABElEOmgAAAAAAAAAAgAAAAAAAAABAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB9AAAAAAAAAA"
        "AAPoAAEAAAAGAAAAAmhpAQAAAAwAAAABAAFuBQAAAAcAAAAAAAAAAQABAXwBAAFiAAAAAAAAAAABAAF1AAA="},
    {3, "AAAAyRwAAAAAAAF7AQAESUQ6aAAAAAAAAAACAAAAAAAAAAEBZAEAAXEBcAAAAAABAAAAAQEBAAAAAQIAAW4B"
        "ewEABElEOmgAAAAAAAAAAgAAAAAAAAABAAAAAAAAAAMAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB9AAAAAAAAAA"
        "AAPoAAEAAAAGAAAAAmhpAQAAAAwAAAABAAFuBQAAAAcAAAAAAAAAAQABAXwBAAFiAAAAAAAAAAABAAF1AAAA"
        "AAAAAAAAAAAAAAAAAAAAAA=="},
    {10, "AAAAyxwAAAAAAAF7AQAESUQ6aAAAAAAAAAACAAAAAAAAAAEBZAEAAXEBcAAAAAABAAAAAQEBAAAAAQIAAW4A"
         "AXsBAARJRDpoAAAAAAAAAAIAAAAAAAAAAQAAAAAAAAADAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAfQAAAAAAAA"
         "AAAD6AABAAAABgAAAAJoaQEAAAAMAAAAAQABbgUAAAAHAAAAAAAAAAEAAQF8AQABYgAAAAAAAAAAAQABdQAA"
         "AAAAAAAAAAAAAAAAAAAAAAAA"},
};
static const Marshalled SUBSCRIPTIONS[] = {
    {1, "AAAAFzcBAAFjAWUBAAN0LjEBAANuPTEBAAFz"},
    {3, "AAAAHzcBAAFjAWUBAAN0LjEBAANuPTEBAAFzAWUBAAN0Lj4="},
    {11, "AAAAIDcBAAFjAWUBAAN0LjEBAANuPTEBAAFzAWUBAAN0Lj4B"},
};

static void messages_of_every_version_are_read(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    for (const Marshalled *row = MESSAGES; row < MESSAGES + COUNT_OF(MESSAGES); row++) {
        JmsMessage message;
        assert_true(codec_read_message(arena, bytes_from_base64(arena, row->base64), &message));
        assert_string_equal(jms_id_text(arena, &message.id), "ID:h:1:2:3");
        assert_string_equal(jms_destination_text(arena, message.destination), "queue://q");
        assert_string_equal(message.user_id, "u");
        assert_true(message.timestamp == 1000 && message.expiration == 2000);
        assert_int_equal(properties_number(message.properties, "n"), 7);
        assert_memory_equal(message.body.data, "\0\0\0\2hi", 6);
        assert_int_equal(message.old_layout, row->version < 10);
    }
}

static void subscriptions_of_every_version_are_read(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(SUBSCRIPTIONS); i++) {
        int version = SUBSCRIPTIONS[i].version;
        ByteSpan frame = bytes_from_base64(test_arena(), SUBSCRIPTIONS[i].base64);
        JmsSubscription read;
        assert_true(codec_read_subscription(test_arena(), frame, &read));
        assert_true(str_equal(read.client_id, "c") && str_equal(read.name, "s"));
        assert_string_equal(read.selector, "n=1");
        assert_string_equal(read.topic, version < 3 ? "t.1" : "t.>");
        assert_int_equal(read.no_local, version >= 11);
        Buf written = {0};
        codec_add_subscription(&written, &read, "t.1");
        assert_int_equal(bytes_equal(bytes_of(&written), frame), version >= 11);
        buf_free(&written);
    }
}

static void what_is_written_is_read(void **state)
{
    (void)state;
    Random random = {1};
    for (int i = 0; i < 2000; i++) {
        Arena *arena = arena_new();
        JmsMessage message = random_message(&random, arena), read;
        ByteSpan frame = frame_of(arena, &message);
        WallTime timestamp = 0, expiration = 0;
        assert_true(codec_read_message(arena, frame, &read));
        assert_true(bytes_equal(frame_of(arena, &read), frame));
        assert_true(str_equal(read.correlation_id, message.correlation_id));
        assert_true(codec_peek_times(frame, &timestamp, &expiration));
        assert_true(timestamp == message.timestamp && expiration == message.expiration);
        arena_free(arena);
    }
}

/* The frame's length is corrected, so that the fields have to detect the cut. */
static void a_cut_message_is_refused(void **state)
{
    (void)state;
    Random random = {2};
    JmsMessage message = random_message(&random, test_arena());
    ByteSpan whole = frame_of(test_arena(), &message);
    for (size_t length = 0; length < whole.length - 4; length++) {
        Buf cut = {0};
        bytes_add_string(&cut, whole.data + 4, length);
        assert_false(codec_read_message(test_arena(), bytes_of(&cut), &message));
        buf_free(&cut);
    }
}

static void a_damaged_message_is_refused_or_stable(void **state)
{
    (void)state;
    Random random = {3};
    int accepted = 0;
    for (int i = 0; i < 20000; i++) {
        Arena *arena = arena_new();
        JmsMessage message = random_message(&random, arena), again;
        ByteSpan frame = frame_of(arena, &message);
        unsigned char *bytes =
            memcpy(arena_alloc(arena, frame.length, 1), frame.data, frame.length);
        for (size_t left = 1 + random_below(&random, 3); left; left--)
            bytes[random_below(&random, frame.length)] = (unsigned char)random_next(&random);
        if (codec_read_message(arena, (ByteSpan){bytes, frame.length}, &message)) {
            accepted++;
            message.properties = properties_with_text(arena, message.properties, "added", "text");
            assert_string_equal(properties_text(arena, message.properties, "added"), "text");
            assert_true(codec_read_message(arena, frame_of(arena, &message), &again));
        }
        arena_free(arena);
    }
    assert_in_range(accepted, 1000, 19000);
}

static void nesting_is_bounded(void **state)
{
    (void)state;
    Buf object = {0}, map = {0};
    loose_add_integer(&map, 1, 4);
    loose_add_utf(&map, "deep");
    for (int i = 0; i < 200000; i++) {
        loose_add_type(&object, TYPE_BRIDGE_FILTER);
        loose_add_integer(&map, PROPERTY_LIST, 1);
        loose_add_integer(&map, INT32_MAX, 4);
    }
    ByteSpan wire = bytes_of(&object);
    PropertyWalk walk = properties_walk(bytes_of(&map));
    assert_null(loose_take_object(&wire).data);
    assert_false(properties_next(&walk));
    buf_free(&object);
    buf_free(&map);
}

static void text_is_spelled_as_java_does(void **state)
{
    (void)state;
    Buf bytes = {0};
    java_text_add(&bytes, "a😀é");
    assert_string_equal(bytes.data, "a\xed\xa0\xbd\xed\xb8\x80é");
    assert_true(java_text_is_plain(bytes_of(&bytes)));
    buf_add(&bytes, "", 1);
    assert_false(java_text_is_plain(bytes_of(&bytes)));
    assert_string_equal(java_text_read(test_arena(), bytes_of(&bytes)), "a😀é\xc0\x80");
    buf_free(&bytes);
}

static void changing_a_property_keeps_the_others(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    const char *big = arena_printf(arena, "%70000d", 1);
    ByteSpan two =
        properties_with_text(arena, properties_with_long(arena, (ByteSpan){0}, "a", -1), "b", big);
    ByteSpan three = properties_with_text(arena, properties_with_true(arena, two, "c"), "c", "😀");
    assert_int_equal(properties_walk(three).left, 3);
    assert_int_equal(properties_number(three, "a"), -1);
    assert_string_equal(properties_text(arena, three, "b"), big);
    assert_string_equal(properties_text(arena, three, "c"), "😀");
    assert_false(known(properties_number(three, "b")) || properties_text(arena, three, "d"));
    assert_true(bytes_equal(properties_without(arena, three, "c"), two));
}

static void a_name_that_reaches_elsewhere_is_refused(void **state)
{
    (void)state;
    const char *unsafe[] = {"a,b", "w.*", ">", "a*b", "a?consumer.exclusive=true", " a", "a\n", ""};
    const char *safe[] = {"odd:name", "a b", "注文", "queue://a", "it's"};
    for (size_t i = 0; i < COUNT_OF(unsafe); i++)
        assert_false(jms_check_name(unsafe[i], &(Error){0}));
    for (size_t i = 0; i < COUNT_OF(safe); i++)
        assert_true(jms_check_name(safe[i], &(Error){0}));
}

static void only_one_brokers_openwire_uri_is_taken(void **state)
{
    (void)state;
    TransportAddress address;
    const char *others[] = {"stomp://h:1",
                            "amqp+ssl://h:1",
                            "tcp://h",
                            "tcp://h:0",
                            "h:1",
                            "failover:(tcp://a:1,tcp://b:1)",
                            "tcp://a:1,tcp://b:1"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(address_parse_transport(test_arena(), others[i], &address));
    assert_true(address_parse_transport(test_arena(), "auto+nio+ssl://[::]:61617?a=b c", &address));
    assert_true(address.tls && address.port == 61617 && str_equal(address.host, "::"));
    assert_true(address_parse_transport(test_arena(), "NIO://0.0.0.0:61616", &address));
    assert_true(!address.tls && str_equal(address.host, "0.0.0.0"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_of_every_version_are_read),
        cmocka_unit_test(subscriptions_of_every_version_are_read),
        cmocka_unit_test(what_is_written_is_read),
        cmocka_unit_test(a_cut_message_is_refused),
        cmocka_unit_test(a_damaged_message_is_refused_or_stable),
        cmocka_unit_test(nesting_is_bounded),
        cmocka_unit_test(text_is_spelled_as_java_does),
        cmocka_unit_test(changing_a_property_keeps_the_others),
        cmocka_unit_test(a_name_that_reaches_elsewhere_is_refused),
        cmocka_unit_test(only_one_brokers_openwire_uri_is_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
