#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "probes/base/json.h"
#include "probes/base/json_out.h"
#include "probes/base/shared.h"
#include "tests/unit/sample_pair.h"
#include "views/output/status_json.h"

static cJSON *repaired(const char *text)
{
    char *copy = arena_strdup(test_arena(), text);
    json_repair(copy);
    return json_parse(json_span(copy));
}

static void assert_plain_ascii(const char *text)
{
    for (; *text; text++)
        assert_true(*text == '\n' || (*text >= ' ' && *text <= '~'));
}

static void jolokias_hex_digits_are_repaired(void **state)
{
    (void)state;
    cJSON *tree = repaired("{\"k\\u001;z\":\"a\\u001:\\u000?\\u0019:\\\\u001;\"}");
    assert_string_equal(json_get_text(tree, "k\033z"), "a\032\017\031:\\u001;");
    cJSON_Delete(tree);
}

static void what_java_writes_is_repaired(void **state)
{
    (void)state;
    cJSON *tree =
        repaired("{\"half\":\"a\\ud83d\",\"low\":\"\\udce6b\",\"pair\":\"\\ud83d\\udce6\","
                 "\"nul\":\"a\\u0000b\",\"slash\":\"\\\\u0000 NaN\",\"nan\":NaN,"
                 "\"inf\":-Infinity,\"n\":-7}");
    assert_string_equal(json_get_text(tree, "half"), "a\ufffd");
    assert_string_equal(json_get_text(tree, "low"), "\ufffdb");
    assert_string_equal(json_get_text(tree, "pair"), "\U0001f4e6");
    assert_string_equal(json_get_text(tree, "nul"), "a\ufffdb");
    assert_string_equal(json_get_text(tree, "slash"), "\\u0000 NaN");
    assert_false(known(json_get_number(tree, "nan")) || known(json_get_number(tree, "inf")));
    assert_int_equal(json_get_number(tree, "n"), -7);
    cJSON_Delete(tree);
}

static void a_number_that_does_not_fit_is_unknown(void **state)
{
    (void)state;
    cJSON *tree = repaired("{\"a\":9223372036854775807,\"b\":1e999,\"c\":1.5,\"d\":\"7\","
                           "\"e\":null,\"big\":5000000000}");
    for (const char *name = "abcdef"; *name; name++)
        assert_false(known(json_get_number(tree, (char[]){*name, 0})));
    assert_int_equal(json_get_number(tree, "big"), 5000000000);
    assert_false(known(json_get_number(tree, "BIG")));
    cJSON_Delete(tree);
}

static void a_walk_agrees_with_a_whole_parse(void **state)
{
    (void)state;
    static const char TEXT[] =
        "{\"a]\" : [1, {\"b\":\"}\\\"\"}], \"c\":null ,\"d\":{},\"e\":-1.5e3}";
    Random random = {1};
    for (int round = 0; round < 5000; round++) {
        Arena *arena = arena_new();
        char *text = round ? random_damage(&random, arena, TEXT) : arena_strdup(arena, TEXT);
        json_repair(text);
        JsonWalk walk = {.over = json_span(text)};
        int members = 0;
        while (json_next(&walk))
            members++;
        cJSON *whole = json_parse(walk.over);
        assert_true(round || (whole && !walk.broken));
        if (whole && !walk.broken)
            assert_int_equal(members, cJSON_GetArraySize(whole));
        cJSON_Delete(whole);
        arena_free(arena);
    }
}

static void values_are_written_exactly(void **state)
{
    (void)state;
    JsonOut out = {0};
    json_begin_array(&out, NULL);
    json_put_number(&out, NULL, INT64_MAX);
    json_put_number(&out, NULL, UNKNOWN);
    json_put_time(&out, NULL, 1772442760999);
    json_put_text(&out, NULL, "\"\\\033\u2028\U0001f4e6\xff\xed\xa0\x80\xc0\xaf");
    json_end_array(&out);
    assert_string_equal(buf_text(&out.text),
                        "[9223372036854775807, null, \"2026-03-02T09:12:40Z\", \"\\\"\\\\\\u001b"
                        "\\u2028\\ud83d\\udce6\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\"]");
    buf_free(&out.text);
}

static cJSON *status_of(Catalog *catalog)
{
    Snapshot *snapshot = sample_snapshot(catalog);
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    status_print_json(out, snapshot);
    fclose(out);
    assert_plain_ascii(text);
    cJSON *tree = cJSON_ParseWithOpts(text, NULL, true);
    assert_non_null(tree);
    free(text);
    shared_release(snapshot);
    return tree;
}

static void status_is_valid_whatever_the_names(void **state)
{
    (void)state;
    Random random = {2};
    for (int round = 0; round < 300; round++) {
        Catalog *catalog = sample_catalog();
        const char *name = random_text(&random, test_arena(), 12);
        sample_queue(catalog, 0, name, round);
        sample_durable(catalog, name, name, 1);
        cJSON *status = status_of(catalog);
        const cJSON *queue = json_get(status, "queues")->child;
        assert_int_equal(json_get_number(queue, "depth"), round);
        if (!strpbrk(name, "\xff\xc3"))
            assert_string_equal(json_get_text(queue, "name"), name);
        cJSON_Delete(status);
    }
}

static void status_distinguishes_unread_from_empty(void **state)
{
    (void)state;
    Catalog *catalog = sample_catalog();
    catalog->subscriptions_state = (ListState){.note = "hidden"};
    sample_queue(catalog, 0, "Q", UNKNOWN);
    cJSON *status = status_of(catalog);
    assert_true(cJSON_IsNull(json_get(json_get(status, "queues")->child, "depth")));
    assert_true(cJSON_IsNull(json_get(status, "subscriptions")));
    assert_string_equal(json_get_text(json_get(status, "notes"), "subscriptions"), "hidden");
    assert_true(cJSON_IsArray(json_get(status, "stores")) && !json_get(status, "stores")->child);
    cJSON_Delete(status);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jolokias_hex_digits_are_repaired),
        cmocka_unit_test(what_java_writes_is_repaired),
        cmocka_unit_test(a_number_that_does_not_fit_is_unknown),
        cmocka_unit_test(a_walk_agrees_with_a_whole_parse),
        cmocka_unit_test(values_are_written_exactly),
        cmocka_unit_test(status_is_valid_whatever_the_names),
        cmocka_unit_test(status_distinguishes_unread_from_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
