/* How a message's body is shown. */
#include "tests/unit/unit.h"

#include "probes/base/buf.h"
#include "views/screens/message.h"
#include "views/widgets/indent.h"

static const char JSON[] = " {\"id\":12345678901234567890123,\"price\" : 1.10, \"a b\":[ ],"
                           "\"s\":\"x\\\" {,} \\u0000\",\"id\":[1e999,{\"k\":null}]}\r\n";
static const char XML[] = "<?xml version=\"1.0\"?><a x='1>2'>\n <b> two  words </b><!-- <c> --><d/>"
                          "<e> </e><f><![CDATA[<g>]]></f><p>x<i>y</i>z</p></a>\n";

static void json_keeps_every_token_as_it_was_sent(void **state)
{
    (void)state;
    assert_string_equal(indent_json(test_arena(), JSON, false),
                        "{\n  \"id\": 12345678901234567890123,\n  \"price\": 1.10,\n"
                        "  \"a b\": [],\n  \"s\": \"x\\\" {,} \\u0000\",\n"
                        "  \"id\": [\n    1e999,\n    {\n      \"k\": null\n    }\n  ]\n}");
    static const char *const OTHERS[] = {"[INFO] started", "[1 2]", "{} {}", "{\"a\":1", "12", ""};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        assert_null(indent_json(test_arena(), OTHERS[i], false));
    assert_string_equal(indent_json(test_arena(), "{\"a\":\"b\\", true), "{\n  \"a\": \"b\\");
}

static void xml_keeps_the_text_of_its_elements(void **state)
{
    (void)state;
    assert_string_equal(indent_xml(test_arena(), XML, false),
                        "<?xml version=\"1.0\"?>\n<a x='1>2'>\n  <b> two  words </b>\n"
                        "  <!-- <c> -->\n  <d/>\n  <e> </e>\n  <f><![CDATA[<g>]]></f>\n"
                        "  <p>x<i>y</i>z</p>\n</a>");
    static const char *const OTHERS[] = {"<13> syslog", "<a/> b", "</a>", "<a><b></b>", "a<b/>"};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        assert_null(indent_xml(test_arena(), OTHERS[i], false));
}

static const char *without_space(const char *text)
{
    Buf kept = {0};
    for (; *text; text++)
        buf_add(&kept, text, !strchr(" \t\r\n", *text));
    return buf_finish(&kept, test_arena());
}

static void indenting_changes_only_white_space(void **state)
{
    (void)state;
    Random random = {15};
    int indented = 0;
    for (int round = 0; round < 4000; round++) {
        const char *text = random_damage(&random, test_arena(), round % 2 ? JSON : XML);
        const char *result =
            (round % 2 ? indent_json : indent_xml)(test_arena(), text, random_below(&random, 2));
        if (result)
            assert_string_equal(without_space(result), without_space(text));
        indented += result != NULL;
    }
    assert_in_range(indented, 400, 3999);
}

static void deep_nesting_takes_no_more_room_than_shallow(void **state)
{
    (void)state;
    enum { DEPTH = 100000 };
    char *text = memset(arena_alloc(test_arena(), DEPTH + 1, 1), '[', DEPTH);
    assert_in_range(strlen(indent_json(test_arena(), text, true)), DEPTH, 50 * DEPTH);
}

static const char *shown(Message message)
{
    Panel panel = panel_new(test_arena(), "");
    message_add_body(&panel, &message);
    Buf text = {0};
    Lines lines = panel_lines(&panel, 76);
    FOR_EACH (const Line, line, lines) {
        FOR_EACH (const TextSpan, span, *line)
            buf_add_text(&text, span->text);
        buf_add_text(&text, "\n");
    }
    return buf_finish(&text, test_arena());
}

static void bytes_are_hex_and_maps_are_tables(void **state)
{
    (void)state;
    const char *binary = shown((Message){.body_kind = "bytes",
                                         .body = "\0\033[2J\377ghijklmnopq",
                                         .body_length = 17,
                                         .body_cut = true});
    assert_contains(binary,
                    "\n000000  00 1b 5b 32 4a ff 67 68 69 6a 6b 6c 6d 6e 6f 70  ..[2J.ghijklmnop\n"
                    "000010  71   ");
    assert_contains(binary, "only the start");
    const char *json = shown((Message){.body_kind = "bytes", .body = "[1]", .body_length = 3});
    assert_contains(json, "[\n  1\n]\n");
    assert_contains(json, "5b 31 5d");
    MessageHeader entries[] = {{"amount", "12"}, {"to", "\033x"}};
    assert_contains(shown((Message){.body_kind = "map", .entries = {entries, .count = 2}}),
                    "amount  12\nto      \\x1bx\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_keeps_every_token_as_it_was_sent),
        cmocka_unit_test(xml_keeps_the_text_of_its_elements),
        cmocka_unit_test(indenting_changes_only_white_space),
        cmocka_unit_test(deep_nesting_takes_no_more_room_than_shallow),
        cmocka_unit_test(bytes_are_hex_and_maps_are_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
