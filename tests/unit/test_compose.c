#include "tests/unit/unit.h"

#include <inttypes.h>

#include "probes/base/str.h"
#include "probes/openwire/compose.h"
#include "probes/openwire/java_text.h"
#include "probes/openwire/properties.h"

#define BYTES(literal) ((ByteSpan){(const unsigned char *)(literal), sizeof(literal) - 1})

enum { NOW = 1000 * SECOND };

/* Returns the error's text, or NULL. `list` has assignments separated by "|". */
static const char *assign(const char *list, JmsMessage *message)
{
    Error error;
    Arena *arena = test_arena();
    return compose_properties(arena, str_split(arena, list, "|"), NOW, message, &error)
               ? NULL
               : arena_strdup(arena, error.text);
}

static void headers_are_set_and_are_no_properties(void **state)
{
    (void)state;
    JmsMessage message = {.persistent = true};
    assert_null(assign("JMSCorrelationId=a=b|JMSType=t|JMSPriority=9|JMSExpiration=90s|"
                       "JMSDeliveryMode=non_persistent|JMSXGroupID=g|JMSXGroupSeq=-1|"
                       "JMSReplyTo=queue://answers|JMS_AMQP_x=1|jmsish=2",
                       &message));
    assert_string_equal(message.correlation_id, "a=b");
    assert_true(message.priority == 9 && !message.persistent && message.group_sequence == -1);
    assert_int_equal(message.expiration, NOW + 90 * SECOND);
    assert_true(jms_same_destination(message.reply_to, jms_queue("answers")));
    assert_int_equal(properties_walk(message.properties).left, 2);
}

static void a_bad_assignment_is_explained_without_its_value(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"secret", "NAME=VALUE"},           {"=secret", "name"},
        {"a =secret", "no space"},          {"a=secret|a:int=1", "twice"},
        {"a:integer=secret", "the types"},  {"a:int=secret", "valid int"},
        {"a:byte=128", "valid byte"},       {"a:float=1e99", "valid float"},
        {"a:boolean=yes", "valid boolean"}, {"a:double=", "valid double"},
        {"JMSPriority=10", "0 to 9"},       {"JMSMessageID=secret", "JMSCorrelationID"},
        {"JMSReplyTo=a,secret", "one"},     {"JMSExpiration=secret", "time to live"},
        {"a=secret\xff", "UTF-8"},          {"AMQ_SCHEDULED_DELAY=5", "scheduler"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *error = assign(CASES[i][0], &(JmsMessage){0});
        assert_contains(error, CASES[i][1]);
        assert_null(strstr(error, "secret"));
    }
}

static void an_integer_is_read_back_if_it_fits_its_type(void **state)
{
    (void)state;
    static const char *const TYPES[] = {"byte", "short", "int", "long"};
    Random random = {1};
    for (int i = 0; i < 2000; i++) {
        size_t type = random_below(&random, COUNT_OF(TYPES));
        int64_t number = (int64_t)random_next(&random) >> random_below(&random, 64);
        int64_t most = INT64_MAX >> (64 - (8 << type));
        JmsMessage message = {0};
        const char *error =
            assign(arena_printf(test_arena(), "n:%s=%" PRId64, TYPES[type], number), &message);
        assert_int_equal(!error, number <= most && number >= -most - 1);
        assert_int_equal(properties_number(message.properties, "n"), error ? UNKNOWN : number);
    }
}

static void a_text_is_sent_as_it_is_or_refused(void **state)
{
    (void)state;
    Random random = {2};
    int sent = 0, refused = 0;
    for (int i = 0; i < 2000; i++) {
        const char *text = arena_printf(test_arena(), "x%s", random_text(&random, test_arena(), 4));
        const char *saved = arena_printf(test_arena(), "%s%s", i % 2 ? "\xef\xbb\xbf" : "", text);
        JmsMessage message;
        Error error;
        if (!compose_body(test_arena(), JMS_TEXT,
                          (ByteSpan){(const unsigned char *)saved, strlen(saved)}, &message,
                          &error)) {
            assert_contains(error.text, "not UTF-8");
            refused++;
            continue;
        }
        ByteSpan encoded = bytes_take_string(&message.body);
        assert_true(java_text_is_plain(encoded));
        assert_string_equal(java_text_read(test_arena(), encoded), text);
        sent++;
    }
    assert_true(sent && refused);
}

static void only_what_is_no_text_at_all_is_binary(void **state)
{
    (void)state;
    assert_true(compose_is_binary(BYTES("a\0b")));
    assert_true(compose_is_binary(BYTES("\x08\x96\x01")));
    assert_false(compose_is_binary(BYTES("8=FIX\x01"
                                         "9=5\x01")));
    assert_false(compose_is_binary(BYTES("caf\xe9\r\n")));
    assert_false(compose_is_binary(BYTES("\xff\xfex\0")));
}

static void what_an_editor_adds_is_dropped(void **state)
{
    (void)state;
    const ByteSpan cases[][3] = {
        {BYTES("a"),
         BYTES("\xef\xbb\xbf"
               "b\r\n"),
         BYTES("b")},
        {BYTES("a"), BYTES("b\n\n"), BYTES("b\n")},
        {BYTES("a\n"), BYTES("b\n"), BYTES("b\n")},
        {BYTES("a\r"), BYTES("a\r\n"), BYTES("a\r")},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_true(
            bytes_equal(compose_without_editor_marks(cases[i][0], cases[i][1]), cases[i][2]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(headers_are_set_and_are_no_properties),
        cmocka_unit_test(a_bad_assignment_is_explained_without_its_value),
        cmocka_unit_test(an_integer_is_read_back_if_it_fits_its_type),
        cmocka_unit_test(a_text_is_sent_as_it_is_or_refused),
        cmocka_unit_test(only_what_is_no_text_at_all_is_binary),
        cmocka_unit_test(what_an_editor_adds_is_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
