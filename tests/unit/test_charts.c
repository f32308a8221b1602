/* Rates from unevenly spaced readings, and the plots that show them. */
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "probes/base/buf.h"
#include "probes/base/shared.h"
#include "probes/model/backlog_history.h"
#include "tests/unit/sample_pair.h"
#include "tests/unit/unit.h"
#include "views/screens/history.h"

static const char *text_of(Lines lines)
{
    Buf text = {0};
    FOR_EACH (const Line, line, lines) {
        FOR_EACH (const TextSpan, span, *line)
            buf_add_text(&text, span->text);
        buf_add_text(&text, "\n");
    }
    return buf_finish(&text, test_arena());
}

static const char *drawn(Plot plot, int width, int height)
{
    return text_of(plots_draw(test_arena(), (Plots){&plot, .count = 1}, width, height));
}

/* A producer that sends five messages at once, every second. */
static Number sent_by(Millis time)
{
    return time / SECOND * 5;
}

static void a_steady_rate_is_steady_however_it_is_read(void **state)
{
    (void)state;
    Random random = {8};
    for (int round = 0; round < 200; round++) {
        Trend trend = {0};
        Millis start = (Millis)random_below(&random, SECOND), now = start;
        for (int i = 0; i < 100; i++) {
            bool hurried = random_below(&random, 10) < (size_t)round % 11;
            Millis elapsed = hurried ? 30 + (Millis)random_below(&random, 2000) : 5 * SECOND;
            trend = trend_of_counter(test_arena(), trend, sent_by(now), sent_by(now + elapsed),
                                     elapsed);
            now += elapsed;
            assert_int_equal(trend.count > 0, now - start >= 4 * SECOND);
            for (size_t k = 0; k < trend.count; k++) {
                assert_float_equal(trend_at(trend, k), 5, 1.5);
                assert_false(trend_is_gap(trend_sample(trend, k), trend_usual_seconds(trend)));
            }
            if (trend.count && trend.count < TREND_SAMPLES)
                assert_int_equal(lround(trend_mean(trend) * trend.seconds),
                                 sent_by(now) - sent_by(start));
        }
    }
}

static void quick_readings_still_follow_a_change(void **state)
{
    (void)state;
    Trend trend = trend_of_counter(test_arena(), (Trend){0}, 0, 500, 5 * SECOND);
    for (int i = 0; i < 100; i++)
        trend = trend_of_counter(test_arena(), trend, 500, 500, 300);
    assert_true(trend_latest(trend) < 1 && trend_at(trend, 0) > 50);
}

static void a_plot_tells_no_traffic_from_no_reading(void **state)
{
    (void)state;
    Trend trend = {0};
    for (int i = 0; i < 19; i++) {
        Millis elapsed = i == 6 ? 30 * SECOND : 5 * SECOND;
        trend = trend_of_counter(test_arena(), trend, 0, i < 15 ? 100 : 0, elapsed);
    }
    Plot plot = plot_of_rate(test_arena(), (Plot){"in", .format = format_rate}, trend);
    assert_string_equal(drawn(plot, 34, 4), "in  0/s  peak 20/s\n"
                                            "     20/s┤██████      ████████    \n"
                                            "         │██████······████████▁▁▁▁\n"
                                            "      0/s╰┴-2m────────┴-1m──latest\n");
    Line sparkline = chart_sparkline(test_arena(), (Chart){.trend = trend}, 20);
    assert_string_equal(text_of((Lines){&sparkline, .count = 1}), "▆▆▆▆▆▆·▆▆▆▆▆▆▆▆▁▁▁▁·\n");
}

static void plots_stay_within_any_space(void **state)
{
    (void)state;
    Random random = {4};
    for (int round = 0; round < 300; round++) {
        Arena *arena = test_arena();
        Plots plots = {0};
        for (size_t i = random_below(&random, 5); i > 0; i--) {
            Number change = (Number)(random_next(&random) >> (4 + random_below(&random, 60)));
            Trend trend = trend_of_level(arena, (Trend){0}, i % 2 ? 0 : change, i % 2 ? change : 0,
                                         1 + (Millis)random_below(&random, DAY));
            Plot plot = {"x", i > 2 ? format_bytes : format_count, .in_bytes = i > 2};
            *ARRAY_PUSH(arena, plots) = i % 3 ? plot_of_level(arena, plot, trend, change)
                                              : plot_of_rate(arena, plot, trend);
        }
        int width = (int)random_below(&random, 200), height = (int)random_below(&random, 40);
        Lines lines = plots_draw(arena, plots, width, height);
        assert_true((int)lines.count <= height);
        FOR_EACH (const Line, line, lines)
            assert_true(line_width(*line) <= width);
    }
}

/* The last hour, with a record a minute, at 10 messages a second. Nobody watched from minute 20 to
 * minute 40, and the broker restarted at minute 50. */
static Page history_page(size_t span)
{
    Snapshot *snapshot = sample_snapshot(sample_catalog());
    static BacklogHistory history;
    history = (BacklogHistory){0};
    for (Number minute = 0; minute <= 60; minute++)
        if (minute <= 20 || minute >= 40)
            *ARRAY_PUSH(test_arena(), history.points) =
                (BacklogPoint){snapshot->wall_at - (60 - minute) * MINUTE - 1,
                               minute >= 50,
                               minute * 100,
                               minute % 50 * 600,
                               0,
                               1};
    ViewContext context = {test_arena(),     &VIEW_HISTORY,         .snapshot = snapshot,
                           .live = snapshot, .job_value = &history, .subject = {.name = "orders"},
                           .span = span};
    Page page = view_page(&context);
    shared_release(snapshot);
    return page;
}

static void a_history_shows_gaps_and_no_rate_across_a_restart(void **state)
{
    (void)state;
    Page page = history_page(0);
    const char *depth = drawn(page.plots.items[0], 70, 6), *in = drawn(page.plots.items[2], 70, 4);
    assert_contains(depth, "depth  6,000  peak 6,000\n    6,000┤");
    assert_contains(depth, "    3,000┤");
    assert_contains(depth, "┴13:30");
    assert_contains(in, "in  10/s  peak 10/s");
    assert_contains(in, "████···················█");
    assert_contains(drawn(page.plots.items[2], 190, 4), "███··███");
    assert_contains(drawn(history_page(3).plots.items[0], 100, 4), "┴03-01");
}

int main(void)
{
    setenv("TZ", "UTC", 1);
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_rate_is_steady_however_it_is_read),
        cmocka_unit_test(quick_readings_still_follow_a_change),
        cmocka_unit_test(a_plot_tells_no_traffic_from_no_reading),
        cmocka_unit_test(plots_stay_within_any_space),
        cmocka_unit_test(a_history_shows_gaps_and_no_rate_across_a_restart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
