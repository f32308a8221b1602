/* Cleaning, clipping and wrapping; figures and charts. */
#include <locale.h>
#include <math.h>

#include "probes/base/buf.h"
#include "probes/base/format.h"
#include "probes/base/str.h"
#include "tests/unit/unit.h"
#include "views/widgets/chart.h"
#include "views/widgets/panel.h"
#include "views/widgets/text.h"

static const char *text_of(Line line)
{
    Buf text = {0};
    FOR_EACH (const TextSpan, span, line)
        buf_add_text(&text, span->text);
    return buf_finish(&text, test_arena());
}

static Line plain(const char *text)
{
    return line_of(test_arena(), STYLE_TEXT, text);
}

static int use_utf8(void **state)
{
    (void)state;
    return setlocale(LC_CTYPE, "C.UTF-8") ? 0 : -1;
}

static void what_could_harm_or_hide_becomes_an_escape(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"a\033[31m\a\177", "a\\x1b[31m\\x07\\x7f"},
        {"a\r\n\tb", "a\\r\\n\\tb"},
        {"\xff\xe6\xb3", "\\xff\\xe6\\xb3"},
        {"\xc2\x9b", "\\u009b"},
        {"a\xe2\x80\xae\xe2\x80\xac\xe2\x80\x8b", "a\\u202e\\u202c\\u200b"},
        {"\xcc\x81-e\xcc\x81", "\\u0301-e\xcc\x81"},
        {"注文 $(x) %n", "注文 $(x) %n"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(text_clean(test_arena(), CASES[i][0]), CASES[i][1]);
}

static void the_c_locale_gets_only_ascii(void **state)
{
    (void)state;
    setlocale(LC_CTYPE, "C");
    assert_string_equal(text_clean(test_arena(), "注"), "\\xe6\\xb3\\xa8");
    assert_string_equal(text_of(line_clip(test_arena(), plain("abcdef"), 4)), "abc~");
}

static void clipping_counts_cells(void **state)
{
    (void)state;
    assert_string_equal(text_of(line_fit(test_arena(), plain("注文キュー"), 6)), "注文… ");
    assert_string_equal(text_of(line_clip_middle(test_arena(), plain("orders.eu.west.42"), 10)),
                        "order….42");
}

static const char *without_spaces(const char *text)
{
    char *packed = arena_strdup(test_arena(), text), *end = packed;
    for (; *text; text++)
        if (*text != ' ')
            *end++ = *text;
    *end = '\0';
    return packed;
}

static void any_text_fits_and_wrapping_loses_none(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    Random random = {1};
    for (int round = 0; round < 2000; round++) {
        Line line = plain(random_text(&random, arena, 12));
        line_printf(arena, &line, STYLE_GOOD, "`%s`", random_text(&random, arena, 12));
        int width = 2 + (int)random_below(&random, 30);
        assert_string_equal(text_clean(arena, text_of(line)), text_of(line));
        assert_int_equal(text_width(text_of(line_fit(arena, line, width))), width);
        assert_in_range(text_width(text_of(line_clip_middle(arena, line, width))), 0, width);

        Line joined = {0};
        Lines wrapped = line_wrap(arena, line, width);
        FOR_EACH (const Line, part, wrapped) {
            assert_in_range(line_width(*part), 0, width);
            line_append(arena, &joined, *part);
        }
        assert_string_equal(without_spaces(text_of(joined)), without_spaces(text_of(line)));
    }
}

/* Lays out one field at 80 columns less a border, and joins its lines with "|". */
static const char *wrapped_advice(const char *advice)
{
    Panel panel = panel_new(test_arena(), "");
    panel_text(&panel, "next step", STYLE_TEXT, advice);
    Lines lines = panel_lines(&panel, 76);
    Strings texts = {0};
    FOR_EACH (const Line, line, lines) {
        assert_in_range(line_width(*line), 1, 76);
        *ARRAY_PUSH(test_arena(), texts) = text_of(*line);
    }
    return str_join(test_arena(), texts, "|");
}

static void a_command_that_fits_the_width_is_never_split(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    for (int length = 20; length <= 76; length++)
        for (int before = 0; before < 70; before++) {
            const char *command = arena_printf(arena, "`amqtop retry %0*d`", length - 15, 0);
            const char *advice = arena_printf(
                arena, "%.*s%s, then `a b`/`c d`.", before,
                "Fix the consumer that rejects the messages, wait for it, and then run ", command);
            assert_contains(wrapped_advice(advice), command);
            assert_contains(wrapped_advice(advice), "`a b`");
            assert_contains(wrapped_advice(advice), "`c d`.");
        }
    assert_string_equal(
        wrapped_advice("Fix the consumer, and run `amqtop retry ActiveMQ.DLQ --pair prod`. Done."),
        "next step  Fix the consumer, and run|"
        "           `amqtop retry ActiveMQ.DLQ --pair prod`. Done.");
}

static void a_printed_command_or_path_is_left_to_the_terminal(void **state)
{
    (void)state;
    Panel panel = panel_new(test_arena(), "Report");
    panel_printf(&panel, "to undo", STYLE_TEXT, "amqtop restore /%090d", 1);
    panel_printf(&panel, "backup", STYLE_TEXT, "/%090d", 1);
    assert_true(panel_lines(&panel, 76).count > 2);
    panel.printed = true;
    assert_int_equal(panel_lines(&panel, 76).count, 2);
}

static void a_command_that_cannot_fit_wraps_like_other_text(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    assert_string_equal(wrapped_advice(arena_printf(arena, "Run `%040d %040d`", 1, 2)),
                        arena_printf(arena, "next step  Run `%040d|           %040d`", 1, 2));
    assert_string_equal(wrapped_advice(arena_printf(arena, "A ` %040d %030d", 1, 2)),
                        arena_printf(arena, "next step  A ` %040d|           %030d", 1, 2));
}

static void figures_read_well_and_unknown_is_never_zero(void **state)
{
    (void)state;
    static const struct {
        Formatter *format;
        double figure;
        const char *text;
    } CASES[] = {
        {format_count, -1234567, "-1,234,567"},
        {format_count, 999, "999"},
        {format_short, 999999, "1.0M"},
        {format_bytes, 1023, "1.0 KiB"},
        {format_bytes, 96 << 20, "96 MiB"},
        {format_percent, 61, "61%"},
        {format_rate, 0.01, "<0.1/s"},
        {format_rate, 0, "0/s"},
        {format_growth, -0.2, "-12/min"},
        {format_growth, 0, "flat"},
        {format_byte_growth, 1024, "+60 KiB/min"},
        {format_duration, 3 * HOUR + 5 * MINUTE, "3h 05m"},
        {format_duration, -5, "0s"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_string_equal(CASES[i].format(test_arena(), CASES[i].figure), CASES[i].text);
        assert_string_equal(CASES[i].format(test_arena(), figure_of(UNKNOWN)), "?");
    }
}

static void charts_draw_only_known_samples(void **state)
{
    (void)state;
    Arena *arena = test_arena();
    static const TrendSample SAMPLES[] = {{0, 5}, {6, 5}, {-3, 5}};
    Chart chart = {.trend = {SAMPLES, 2, 10}};
    assert_string_equal(text_of(chart_sparkline(arena, chart, 4)), "▁▆··");
    chart = (Chart){{SAMPLES, 3, 15}, .level = true};
    assert_string_equal(text_of(chart_sparkline(arena, chart, 4)), "▁▆▄·");
    assert_string_equal(text_of(chart_gauge(arena, 50, 4)), "■■··");
    assert_string_equal(text_of(chart_gauge(arena, 250, 4)), "■■■■");
    assert_string_equal(text_of(chart_gauge(arena, NAN, 4)), "    ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(what_could_harm_or_hide_becomes_an_escape, use_utf8),
        cmocka_unit_test_setup(the_c_locale_gets_only_ascii, use_utf8),
        cmocka_unit_test_setup(clipping_counts_cells, use_utf8),
        cmocka_unit_test_setup(any_text_fits_and_wrapping_loses_none, use_utf8),
        cmocka_unit_test_setup(a_command_that_fits_the_width_is_never_split, use_utf8),
        cmocka_unit_test(a_printed_command_or_path_is_left_to_the_terminal),
        cmocka_unit_test_setup(a_command_that_cannot_fit_wraps_like_other_text, use_utf8),
        cmocka_unit_test_setup(figures_read_well_and_unknown_is_never_zero, use_utf8),
        cmocka_unit_test_setup(charts_draw_only_known_samples, use_utf8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
