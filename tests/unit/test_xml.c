/* activemq.xml in the encodings that it may declare. */
#include "tests/unit/unit.h"

#include "probes/host/xml/xml.h"

static const XmlElement *parse(const char *encoding, const char *bytes, Error *error)
{
    const char *text =
        arena_printf(test_arena(),
                     "<?xml version=\"1.0\" encoding=\"%s\"?><!-- %s --><kahaDB directory=\"%s\"/>",
                     encoding, bytes, bytes);
    return xml_parse(test_arena(), text, strlen(text), (XmlEntities){0}, error);
}

static void a_declared_encoding_gives_utf_8(void **state)
{
    (void)state;
    static const char *const CASES[][3] = {
        {"windows-1252", "/caf\xE9/\x80\x81", "/café/€\uFFFD"},
        {"Cp1252", "/\x93x\x94", "/“x”"},
        {"ISO-8859-15", "/\xA4", "/€"},
        {"windows-1251", "/\xE4\xE0", "/да"},
        {"windows-1255", "/\xE0", "/א"},
        {"Shift_JIS", "/~\x95\x5C\xB1", "/~表ｱ"},
        {"EUC-JP", "/\xC9\xBD\x8F\xB0\xA1", "/表丂"},
        {"GBK", "/\xB1\xED", "/表"},
        {"UTF8", "/é表", "/é表"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Error error = {0};
        const XmlElement *root = parse(CASES[i][0], CASES[i][1], &error);
        if (!root)
            fail_msg("%s: %s", CASES[i][0], error.text);
        assert_string_equal(xml_attribute(root, "directory"), CASES[i][2]);
    }
}

static void an_encoding_that_is_not_known_is_named(void **state)
{
    (void)state;
    Error error = {0};
    assert_null(parse("x-none", "", &error));
    assert_contains(error.text, "x-none; save it as UTF-8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_declared_encoding_gives_utf_8),
        cmocka_unit_test(an_encoding_that_is_not_known_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
