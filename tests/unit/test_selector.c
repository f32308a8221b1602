/* Building and evaluating the selectors of purge and retry. */
#include "tests/unit/unit.h"

#include <fnmatch.h>

#include "actions/common/queue_guards.h"
#include "actions/messages/retry_selector.h"
#include "probes/base/buf.h"
#include "probes/messages/selector.h"
#include "probes/messages/selector_match.h"
#include "probes/openwire/properties.h"

/* Splits a selector as the broker's lexer does, into the text inside its string literals and the
 * text outside them. */
static void lex(const char *selector, Buf *inside, Buf *outside)
{
    bool quoted = false;
    for (const char *at = selector; *at; at++)
        if (*at != '\'')
            buf_add(quoted ? inside : outside, at, 1);
        else if (quoted && at[1] == '\'')
            buf_add(inside, at++, 1);
        else
            quoted = !quoted;
    assert_false(quoted);
}

static void any_text_stays_within_its_literal(void **state)
{
    (void)state;
    Random random = {4};
    for (int round = 0; round < 2000; round++) {
        Arena *arena = arena_new();
        const char *text = random_text(&random, arena, 12);
        Buf inside = {0}, outside = {0};
        lex(selector_in(arena, "id", (Strings){&text, .count = 1}), &inside, &outside);
        assert_string_equal(buf_finish(&inside, arena), text);
        assert_string_equal(buf_finish(&outside, arena), "id IN ()");
        lex(retry_selector_cause(arena, text, round % 2), &inside, &outside);
        assert_string_equal(buf_finish(&outside, arena), "REGEX(, " CAUSE_PROPERTY ")");
        buf_free(&inside);
        arena_free(arena);
    }
}

static void a_prefix_survives_being_joined(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    const char *joined = selector_and(arena, "a OR b", "convert_string_expressions:c > 1");
    assert_string_equal(joined, "convert_string_expressions:(a OR b) AND (c > 1)");
    assert_string_equal(selector_complement(arena, "a"), "NOT (a) OR (a) IS NULL");
    assert_string_equal(selector_and(arena, NULL, "a"), "a");
}

static void only_a_wildcard_queue_that_matches_the_name_is_filtered_out(void **state)
{
    (void)state;
    Destination rows[] = {{DESTINATION_QUEUE, .name = "w.*"},
                          {DESTINATION_QUEUE, .name = "w.one"},
                          {DESTINATION_TOPIC, .name = ">"}};
    Inventory lists = {.destinations = {rows, COUNT_OF(rows)}};
    assert_string_equal(queue_wildcard_filter(test_arena(), &lists, "w.one"),
                        "JMSDestination <> 'queue://w.*'");
    assert_null(queue_wildcard_filter(test_arena(), &lists, "w.one.more"));
}

static Tristate match(const char *selector, const JmsMessage *message)
{
    Arena *arena = arena_new();
    Tristate matches = selector_match(selector_compile(arena, selector), arena, message);
    arena_free(arena);
    return matches;
}

static JmsMessage sample(const char *text)
{
    ByteSpan properties = properties_with_text(test_arena(), (ByteSpan){0}, "text", text);
    properties = properties_with_text(test_arena(), properties, "digits", "12");
    properties = properties_with_long(test_arena(), properties, "n", 7);
    return (JmsMessage){.id = {.connection = "ID:a"},
                        .destination = jms_queue("DLQ"),
                        .original_destination = jms_queue("orders"),
                        .priority = 4,
                        .properties = properties_with_true(test_arena(), properties, "flag")};
}

static void selectors_are_decided_or_left_to_the_broker(void **state)
{
    (void)state;
    static const struct {
        const char *selector;
        Tristate matches;
    } CASES[] = {
        {"text = 'it''s 5%' and n between 0x7 AND 010 -- octal\n AND flag", YES},
        {"n * 2 - 1 = 13 AND n / 2 = 3.5 AND -n < .5 /* so */ AND n % 4 = 3", YES},
        {"text LIKE 'it_s%!%' ESCAPE '!' AND text NOT IN ('a', 'b')", YES},
        {"JMSDestination = 'queue://orders' AND JMSPriority >= 4 AND JMSType IS NULL", YES},
        {"digits > 5", NO},
        {"convert_string_expressions:digits > 5", YES},
        {"convert_string_expressions:text > 5", NO},
        {"missing <> 1", NO},
        {"NOT (missing = 1)", NO},
        {"n <> missing", YES},
        {"NOT n = 7", NO},
        {"REGEX('x', text)", TRI_UNKNOWN},
        {"REGEX('x', missing)", NO},
        {"n = 8 AND XPATH '/a'", NO},
        {"missing = 8 AND XPATH '/a'", NO},
        {"NOT (missing = 8 AND XPATH '/a')", TRI_UNKNOWN},
        {"n = 7 OR JMSRedelivered", YES},
        {"n = 8 OR JMSRedelivered", TRI_UNKNOWN},
        {"2147483647 + 1 > 0", TRI_UNKNOWN},
        {"n = 8 AND", TRI_UNKNOWN},
        {"n = 8 'open", TRI_UNKNOWN},
        {"", TRI_UNKNOWN},
    };
    JmsMessage message = sample("it's 5%");
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        if (match(CASES[i].selector, &message) != CASES[i].matches)
            fail_msg("%s", CASES[i].selector);
}

static void what_can_throw_is_found_wherever_it_is(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    assert_true(selector_may_throw(arena, "FALSE AND (a = 1 OR n % 2 = 0)"));
    assert_true(selector_may_throw(arena, "n BETWEEN 1 AND m -1"));
    assert_true(selector_may_throw(arena, "1.5 < f"));
    assert_true(selector_may_throw(arena, "d BETWEEN f AND 9"));
    assert_false(selector_may_throw(arena, "f > 1.5 AND 1 < f AND f IS NOT NULL"));
    assert_false(selector_may_throw(arena, "n > -1 AND a LIKE '%*-' /* b + c */"));
    assert_false(selector_may_throw(arena, retry_selector_returnable(arena, "DLQ", true)));
    assert_false(selector_may_throw(arena, retry_selector_cause(arena, "a + #", true)));
}

static void like_agrees_with_fnmatch(void **state)
{
    (void)state;
    Random random = {9};
    for (int round = 0; round < 3000; round++) {
        char text[8] = {0}, pattern[8] = {0}, glob[8] = {0};
        for (size_t i = random_below(&random, sizeof text); i--;)
            text[i] = "ab"[random_below(&random, 2)];
        for (size_t i = random_below(&random, sizeof pattern); i--;) {
            size_t pick = random_below(&random, 4);
            pattern[i] = "ab%_"[pick];
            glob[i] = "ab*?"[pick];
        }
        JmsMessage message = sample(text);
        assert_int_equal(match(arena_printf(test_arena(), "text LIKE '%s'", pattern), &message),
                         tristate(fnmatch(glob, text, 0) == 0));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_text_stays_within_its_literal),
        cmocka_unit_test(selectors_are_decided_or_left_to_the_broker),
        cmocka_unit_test(what_can_throw_is_found_wherever_it_is),
        cmocka_unit_test(like_agrees_with_fnmatch),
        cmocka_unit_test(a_prefix_survives_being_joined),
        cmocka_unit_test(only_a_wildcard_queue_that_matches_the_name_is_filtered_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
