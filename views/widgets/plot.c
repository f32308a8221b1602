#include "views/widgets/plot.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "probes/base/str.h"
#include "views/widgets/glyph.h"

enum {
    MIN_WIDTH = 30,
    GUTTER = 3,
    SCALE_WIDTH = 9, /* as in "600 MiB/s" */
    MIN_TICK_SPACING = 11,
};

static Plot plot_of_trend(Arena *arena, Plot plot, Trend trend, double level)
{
    enum { USUAL_SECONDS = 5 };
    double usual = trend.count ? trend_usual_seconds(trend) : USUAL_SECONDS;
    plot.from = -llround(usual * TREND_SAMPLES * SECOND);
    plot.to = 0;
    plot.bars = (PlotBars){arena_alloc(arena, trend.count, sizeof(PlotBar)), .count = trend.count};
    Millis to = 0;
    for (size_t i = trend.count; i--;) {
        TrendSample sample = trend_sample(trend, i);
        Millis from = to - llroundf(sample.seconds * SECOND);
        double value = plot.level ? fmax(round(level), 0) : sample.per_second;
        plot.bars.items[i] = (PlotBar){from, to, trend_is_gap(sample, usual) ? NAN : value};
        level -= (double)sample.per_second * sample.seconds;
        to = from;
    }
    return plot;
}

Plot plot_of_rate(Arena *arena, Plot plot, Trend trend)
{
    return plot_of_trend(arena, plot, trend, NAN);
}

Plot plot_of_level(Arena *arena, Plot plot, Trend trend, Number level)
{
    plot.level = true;
    return plot_of_trend(arena, plot, known(level) ? trend : (Trend){0}, figure_of(level));
}

/* Returns the value of each of `width` cells, or NAN where no bar touches the cell. */
static double *resample(Arena *arena, const Plot *plot, int width)
{
    double *values = arena_alloc(arena, (size_t)width, sizeof *values);
    double step = (double)(plot->to - plot->from) / width;
    size_t first = 0;
    for (int x = 0; x < width; x++) {
        double from = (double)plot->from + x * step, to = from + step;
        double highest = NAN, sum = 0, covered = 0;
        while (first < plot->bars.count && (double)plot->bars.items[first].to <= from)
            first++;
        for (size_t i = first; i < plot->bars.count && (double)plot->bars.items[i].from < to; i++) {
            PlotBar bar = plot->bars.items[i];
            double overlap = fmin((double)bar.to, to) - fmax((double)bar.from, from);
            if (isnan(bar.value))
                continue;
            highest = fmax(highest, bar.value);
            sum += bar.value * overlap;
            covered += overlap;
        }
        values[x] = plot->level || covered <= 0 ? highest : sum / covered;
    }
    return values;
}

/* Returns the least round number that reaches `peak`. Its half is round too. */
static double round_up(double peak, bool in_bytes)
{
    static const double ROUND[] = {1, 1.2, 1.6, 2, 3, 4, 6, 8};
    if (!(peak > 0))
        return 1;
    double unit = in_bytes && peak >= 1 ? exp2(10 * floor(log2(peak) / 10)) : 1;
    double power = pow(10, floor(log10(peak / unit)));
    for (size_t i = 0; i < COUNT_OF(ROUND); i++)
        if (ROUND[i] * power * unit >= peak && (power >= 10 || i == 0 || fmod(ROUND[i], 2) == 0))
            return ROUND[i] * power * unit;
    return 10 * power * unit;
}

static Line scale_label(Arena *arena, const char *text, Glyph edge)
{
    Line line = line_format(arena, STYLE_LABEL, "%*s", SCALE_WIDTH, text);
    line_add(arena, &line, STYLE_BORDER, glyph(edge));
    return line;
}

static const char *scale_text(Arena *arena, const Plot *plot, double value)
{
    const char *text = plot->format(arena, value);
    return strlen(text) > SCALE_WIDTH ? format_short(arena, value) : text;
}

/* `row` counts from the bottom. The top row and the middle row have a label. */
static Line scale_of_row(Arena *arena, const Plot *plot, double top, int row, int rows)
{
    const char *half = scale_text(arena, plot, top / 2);
    if (row == rows - 1)
        return scale_label(arena, scale_text(arena, plot, top), GLYPH_SCALE_TICK);
    if (rows >= 4 && row == (rows - 1) / 2 && !str_equal(half, scale_text(arena, plot, 0)))
        return scale_label(arena, half, GLYPH_SCALE_TICK);
    return scale_label(arena, "", GLYPH_VERTICAL);
}

static void add_cell(Arena *arena, Line *line, Style style, double fraction, int row, int rows)
{
    if (isnan(fraction)) {
        line_add(arena, line, STYLE_BORDER, row ? " " : glyph(GLYPH_GAUGE_EMPTY));
        return;
    }
    int steps = MAX((int)round(fmax(fraction, 0) * rows * BAR_STEPS), 1) - row * BAR_STEPS;
    line_add(arena, line, fraction > 0 ? style : STYLE_BORDER,
             glyph_bar(MIN(MAX(steps, 0), BAR_STEPS)));
}

static Millis tick_interval(Millis length, int width)
{
    static const Millis INTERVALS[] = {5 * SECOND, 10 * SECOND, 30 * SECOND, MINUTE,
                                       5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE,
                                       HOUR,       2 * HOUR,    3 * HOUR,    6 * HOUR,
                                       12 * HOUR,  DAY,         2 * DAY,     7 * DAY};
    for (size_t i = 0; i < COUNT_OF(INTERVALS); i++)
        if (INTERVALS[i] * width >= length * MIN_TICK_SPACING)
            return INTERVALS[i];
    return (length * MIN_TICK_SPACING / width / DAY + 1) * DAY;
}

static struct tm local_time(WallTime time)
{
    struct tm local = {0};
    localtime_r(&(time_t){time / SECOND}, &local);
    return local;
}

static const char *tick_label(Arena *arena, const Plot *plot, Millis at)
{
    if (!plot->to)
        return at % MINUTE ? arena_printf(arena, "%llds", (long long)at / SECOND)
                           : arena_printf(arena, "%lldm", (long long)at / MINUTE);
    struct tm local = local_time(at);
    char text[16];
    strftime(text, sizeof text, local.tm_hour || local.tm_min ? "%H:%M" : "%m-%d", &local);
    return arena_strdup(arena, text);
}

/* Ticks are at round local times. The zone's offset is looked up for each tick, so that a change to
 * summer time does not move them off midnight. */
static Line time_axis(Arena *arena, const Plot *plot, int width)
{
    const char *rule = glyph(GLYPH_HORIZONTAL);
    Millis length = plot->to - plot->from, interval = tick_interval(length, width);
    Line axis = {0}, end = line_of(arena, STYLE_LABEL, plot->to ? "" : "latest");
    for (Millis tick = (plot->from - DAY) / interval * interval; tick < plot->to + DAY;
         tick += interval) {
        Millis at = tick - (plot->to ? local_time(tick).tm_gmtoff * SECOND : 0);
        if (at < plot->from || at >= plot->to)
            continue;
        int x = (int)((at - plot->from) * width / length);
        Line label = line_of(arena, STYLE_LABEL, tick_label(arena, plot, at));
        if (x < line_width(axis) || x + 2 + line_width(label) + line_width(end) > width)
            continue;
        line_repeat(arena, &axis, STYLE_BORDER, rule, x - line_width(axis));
        line_add(arena, &axis, STYLE_BORDER, glyph(GLYPH_TIME_TICK));
        line_append(arena, &axis, label);
    }
    line_repeat(arena, &axis, STYLE_BORDER, rule, width - line_width(axis) - line_width(end));
    line_append(arena, &axis, end);
    return axis;
}

static Line title_of(Arena *arena, const Plot *plot, double highest)
{
    Line line = line_of(arena, STYLE_HEADING, plot->title);
    if (isnan(highest)) {
        line_add(arena, &line, STYLE_UNKNOWN, "  not known yet");
        return line;
    }
    double latest = plot->bars.items[plot->bars.count - 1].value;
    line_printf(arena, &line, STYLE_TEXT, "  %s", plot->format(arena, latest));
    line_printf(arena, &line, STYLE_LABEL, "  peak %s", plot->format(arena, highest));
    return line;
}

static Lines draw(Arena *arena, const Plot *plot, int width, int height)
{
    int cells = width - SCALE_WIDTH - 1, rows = height - 2;
    double *values = resample(arena, plot, cells), highest = plot_peak(plot), tallest = plot->peak;
    for (int x = 0; x < cells; x++)
        tallest = fmax(tallest, values[x]);
    double top = round_up(tallest, plot->in_bytes);

    Lines lines = {0};
    lines_add(arena, &lines, line_clip(arena, title_of(arena, plot, highest), width));
    for (int row = rows - 1; row >= 0; row--) {
        Line line = scale_of_row(arena, plot, top, row, rows);
        for (int x = 0; x < cells; x++)
            add_cell(arena, &line, plot->style, values[x] / top, row, rows);
        lines_add(arena, &lines, line);
    }
    Line axis = scale_label(arena, scale_text(arena, plot, 0), GLYPH_BOTTOM_LEFT);
    line_append(arena, &axis, time_axis(arena, plot, cells));
    lines_add(arena, &lines, axis);
    return lines;
}

double plot_peak(const Plot *plot)
{
    double peak = NAN;
    FOR_EACH (const PlotBar, bar, plot->bars)
        if (bar->to > plot->from && bar->from < plot->to)
            peak = fmax(peak, bar->value);
    return peak;
}

Lines plots_draw(Arena *arena, Plots plots, int width, int height)
{
    int count = (int)plots.count, columns = 1;
    Lines lines = {0};
    if (!count || width < MIN_WIDTH || height < PLOT_MIN_HEIGHT)
        return lines;
    while (columns < count && howmany(count, columns) * PLOT_GOOD_HEIGHT > height &&
           (columns + 1) * (MIN_WIDTH + GUTTER) - GUTTER <= width)
        columns++;
    int rows = MIN(howmany(count, columns), height / PLOT_MIN_HEIGHT);
    for (int row = 0; row < rows; row++) {
        int first = row * columns, in_row = MIN(columns, count - first);
        int each = (width + GUTTER) / in_row;
        Lines band = {0};
        for (int i = 0; i < in_row; i++) {
            FOR_EACH (Line, line, band)
                *line = line_fit(arena, *line, i * each);
            band = lines_beside(arena, band,
                                draw(arena, &plots.items[first + i], each - GUTTER,
                                     (height - (int)lines.count) / (rows - row)));
        }
        lines_append(arena, &lines, band);
    }
    return lines;
}
