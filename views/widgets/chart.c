#include "views/widgets/chart.h"

#include <math.h>

#include "views/widgets/glyph.h"

enum { WARNING_PERCENT = 70, CRITICAL_PERCENT = 90 };

Style chart_style_of_usage(double percent)
{
    if (isnan(percent))
        return STYLE_UNKNOWN;
    return percent >= CRITICAL_PERCENT  ? STYLE_CRITICAL
           : percent >= WARNING_PERCENT ? STYLE_WARNING
                                        : STYLE_GOOD;
}

/* Scales a fraction, which may be NAN or out of range, to 0..`steps`. */
static int steps_of(double fraction, int steps)
{
    return (int)round(fmin(fmax(fraction, 0), 1) * steps);
}

Line chart_gauge(Arena *arena, double percent, int width)
{
    Line gauge = {0};
    int full = steps_of(percent / 100, width);
    line_repeat(arena, &gauge, chart_style_of_usage(percent), glyph(GLYPH_GAUGE_FULL), full);
    line_repeat(arena, &gauge, STYLE_BORDER, isnan(percent) ? " " : glyph(GLYPH_GAUGE_EMPTY),
                width - full);
    return gauge;
}

Line chart_progress_bar(Arena *arena, double fraction, Style style, int width)
{
    Line bar = {0};
    int full = (int)(fmin(fmax(fraction, 0), 1) * width);
    line_repeat(arena, &bar, style, glyph(GLYPH_GAUGE_FULL), full);
    line_repeat(arena, &bar, STYLE_BORDER, glyph(GLYPH_GAUGE_EMPTY), width - full);
    return bar;
}

double chart_peak(Trend trend)
{
    double peak = 0;
    for (size_t i = 0; i < trend.count; i++)
        peak = fmax(peak, trend_at(trend, i));
    return peak;
}

/* Fills in the height of each sample from `first` on, between 0 and 1. */
static void scale(Chart chart, size_t first, double heights[TREND_SAMPLES])
{
    double low = 0, high = chart.peak, level = 0;
    for (size_t i = first; i < chart.trend.count; i++) {
        if (chart.trend.samples)
            level += (double)chart.trend.samples[i].per_second * chart.trend.samples[i].seconds;
        heights[i] = chart.level ? level : trend_at(chart.trend, i);
        low = fmin(low, heights[i]);
        high = fmax(high, heights[i]);
    }
    for (size_t i = first; i < chart.trend.count; i++)
        heights[i] = high > low ? (heights[i] - low) / (high - low) : 0;
}

Line chart_sparkline(Arena *arena, Chart chart, int width)
{
    /* The tallest bar stops short of the row above, so that stacked sparklines do not merge. */
    enum { TALLEST = BAR_STEPS - 2 };
    size_t max_samples = width > 0 ? (size_t)width : 0;
    size_t first = chart.trend.count > max_samples ? chart.trend.count - max_samples : 0;
    double heights[TREND_SAMPLES], usual = chart.trend.count ? trend_usual_seconds(chart.trend) : 0;
    scale(chart, first, heights);

    Line line = {0};
    for (size_t i = first; i < chart.trend.count; i++) {
        bool gap = trend_is_gap(trend_sample(chart.trend, i), usual);
        line_add(arena, &line, heights[i] > 0 && !gap ? chart.style : STYLE_BORDER,
                 gap ? glyph(GLYPH_GAUGE_EMPTY) : glyph_bar(1 + steps_of(heights[i], TALLEST - 1)));
    }
    line_repeat(arena, &line, STYLE_BORDER, glyph(GLYPH_GAUGE_EMPTY), width - line_width(line));
    return line;
}
