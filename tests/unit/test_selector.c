/* Text stays text in the selectors of purge and retry. */
#include "tests/unit/unit.h"

#include "actions/common/queue_guards.h"
#include "actions/common/selector.h"
#include "actions/messages/retry_selector.h"
#include "probes/base/buf.h"

/* Splits a selector as the broker's lexer does: the literals' text, and all that is outside them.
 */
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
        lex(selector_in(arena, "id", (Strings){&text, 1}), &inside, &outside);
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
    assert_string_equal(selector_rest(arena, "a"), "NOT (a) OR (a) IS NULL");
    assert_string_equal(selector_and(arena, NULL, "a"), "a");
}

static void only_a_wildcard_queue_that_covers_the_name_is_fenced_off(void **state)
{
    (void)state;
    Destination rows[] = {{DESTINATION_QUEUE, .name = "w.*"},
                          {DESTINATION_QUEUE, .name = "w.one"},
                          {DESTINATION_TOPIC, .name = ">"}};
    Inventory lists = {.destinations = {rows, COUNT_OF(rows)}};
    assert_string_equal(queue_fence(test_arena(), &lists, "w.one"),
                        "JMSDestination <> 'queue://w.*'");
    assert_null(queue_fence(test_arena(), &lists, "w.one.more"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_text_stays_within_its_literal),
        cmocka_unit_test(a_prefix_survives_being_joined),
        cmocka_unit_test(only_a_wildcard_queue_that_covers_the_name_is_fenced_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
