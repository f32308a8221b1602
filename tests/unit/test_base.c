#include "tests/unit/unit.h"

#include <math.h>
#include <stdio.h>

#include "probes/base/buf.h"
#include "probes/base/path.h"
#include "probes/base/str.h"
#include "probes/base/template.h"
#include "probes/model/trend.h"

static void any_text_survives_a_real_shell(void **state)
{
    (void)state;
    Random random = {7};
    Buf command = {0}, expected = {0};
    buf_add_text(&command, "printf '<%s>'");
    for (int round = 0; round < 500; round++) {
        const char *text = random_text(&random, test_arena(), 12);
        buf_add_text(&command, " ");
        buf_add_shell_word(&command, text);
        buf_printf(&expected, "<%s>", text);
    }
    FILE *shell = popen(command.data, "r"); /* NOLINT(cert-env33-c): the shell is under test */
    char *echo = arena_alloc(test_arena(), expected.length + 2, 1);
    assert_int_equal(fread(echo, 1, expected.length + 1, shell), expected.length);
    assert_int_equal(pclose(shell), 0);
    assert_string_equal(echo, expected.data);
    buf_free(&command);
    buf_free(&expected);
}

static void arrays_keep_their_items_as_they_grow(void **state)
{
    (void)state;
    Arena *arena = arena_new();
    ARRAY(size_t) odd = {0}, even = {0};
    for (size_t i = 0; i < 50000; i++) {
        *ARRAY_PUSH(arena, even) = 2 * i;
        *ARRAY_PUSH(arena, odd) = 2 * i + 1;
    }
    for (size_t i = 0; i < even.count; i++)
        assert_true(even.items[i] == 2 * i && odd.items[i] == 2 * i + 1);
    arena_free(arena);
}

/* An array that points at existing items has no room to spare, whatever its count is. */
static void a_push_copies_borrowed_items(void **state)
{
    (void)state;
    for (size_t count = 1; count < 20; count++) {
        int *borrowed = arena_alloc(test_arena(), count + 1, sizeof(int));
        borrowed[count - 1] = 7;
        ARRAY(int) array = {borrowed, .count = count};
        *ARRAY_PUSH(test_arena(), array) = 8;
        assert_true(array.items[count - 1] == 7 && array.items[count] == 8);
        assert_int_equal(borrowed[count], 0);
    }
}

static char *random_letters(Random *random, size_t longest)
{
    char *text = arena_alloc(test_arena(), longest + 1, 1);
    for (size_t i = 0, length = random_below(random, longest + 1); i < length; i++)
        text[i] = "ab"[random_below(random, 2)];
    return text;
}

/* With only two letters, a name often lies in its text twice, and a template often almost fits. */
static void a_template_gives_back_its_text(void **state)
{
    (void)state;
    Random random = {1};
    Template parts = {0};
    for (int round = 0; round < 20000; round++) {
        const char *text = random_letters(&random, 4), *name = random_letters(&random, 2);
        parts = template_of(test_arena(), text, name, parts);
        assert_string_equal(template_fill(test_arena(), parts, name), text);
    }
    assert_null(template_fill(test_arena(), template_of(test_arena(), NULL, "a", parts), "a"));
    parts = template_of(test_arena(), "name=first,type", "first", parts);
    assert_ptr_equal(template_of(test_arena(), "name=e,type", "e", parts).before, parts.before);
}

static void a_resolved_path_is_final(void **state)
{
    (void)state;
    assert_string_equal(path_resolve(test_arena(), "/a/b/", "..//c/./d/"), "/a/c/d");
    assert_null(path_resolve(test_arena(), NULL, "c"));
    assert_null(path_below("/ab/c", "/a"));
    Random random = {8};
    for (int round = 0; round < 3000; round++) {
        const char *path = path_resolve(test_arena(), "/", random_text(&random, test_arena(), 30));
        assert_string_equal(path_resolve(test_arena(), NULL, path), path);
        assert_string_equal(path_below(path, path_parent(test_arena(), path)), path_name(path));
    }
}

static void a_trend_gives_the_change_over_its_window(void **state)
{
    (void)state;
    Random random = {9};
    Number levels[200] = {0};
    Trend trend = {0};
    assert_true(isnan(trend_mean(trend)));
    for (size_t i = 1; i < COUNT_OF(levels); i++) {
        levels[i] = levels[i - 1] + (i / 40 % 2 ? (Number)random_below(&random, 2001) - 1000 : 0);
        trend = trend_of_level(test_arena(), trend, levels[i - 1], levels[i], 5 * SECOND);
        size_t window = i < TREND_SAMPLES ? i : TREND_SAMPLES;
        assert_int_equal(trend.count, window);
        assert_int_equal(lround(trend_mean(trend) * trend.seconds), levels[i] - levels[i - window]);
    }
    assert_int_equal(trend_of_counter(test_arena(), trend, 9, 3, SECOND).count, 0);
    assert_int_equal(trend_of_level(test_arena(), trend, UNKNOWN, 3, SECOND).count, 0);
}

static void a_difference_is_exact_or_unknown(void **state)
{
    (void)state;
    assert_int_equal(number_subtract(3, 5), -2);
    assert_int_equal(number_subtract(0, -INT64_MAX), INT64_MAX);
    assert_false(known(number_subtract(1, -INT64_MAX)));
    assert_false(known(number_subtract(UNKNOWN, -1)));
    assert_false(known(number_subtract(-1, UNKNOWN)));
}

static void a_list_names_its_first_items_once(void **state)
{
    (void)state;
    const char *const added[] = {"a", "b", NULL, "a", "c"};
    Strings names = {0};
    for (size_t i = 0; i < COUNT_OF(added); i++)
        strings_add_once(test_arena(), &names, added[i]);
    assert_string_equal(str_join_first(test_arena(), names, 3), "a, b, c");
    assert_string_equal(str_join_first(test_arena(), names, 1), "a and 2 more");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_text_survives_a_real_shell),
        cmocka_unit_test(arrays_keep_their_items_as_they_grow),
        cmocka_unit_test(a_push_copies_borrowed_items),
        cmocka_unit_test(a_difference_is_exact_or_unknown),
        cmocka_unit_test(a_list_names_its_first_items_once),
        cmocka_unit_test(a_template_gives_back_its_text),
        cmocka_unit_test(a_resolved_path_is_final),
        cmocka_unit_test(a_trend_gives_the_change_over_its_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
