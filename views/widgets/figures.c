#include "views/widgets/figures.h"

Line figures_usage(Arena *arena, double percent, int width)
{
    Line line = chart_gauge(arena, percent, width);
    Style style = chart_style_of_usage(percent);
    line_printf(arena, &line, style == STYLE_GOOD ? STYLE_TEXT : style, "%*s",
                FIGURES_PERCENT_WIDTH, format_percent(arena, percent));
    return line;
}

static void add_sparkline(Panel *panel, Field *field, Chart chart)
{
    line_add(panel->arena, &field->value, STYLE_TEXT, "  ");
    line_append(panel->arena, &field->value,
                chart_sparkline(panel->arena, chart, (int)chart.trend.count));
}

void figures_add_rate(Panel *panel, const char *label, Chart chart)
{
    enum { RATE_WIDTH = 6 };
    Field *field = panel_figure(panel, label, format_rate, trend_latest(chart.trend));
    line_pad(panel->arena, &field->value, RATE_WIDTH);
    add_sparkline(panel, field, chart);
    Plot plot = {label, format_rate, .style = chart.style};
    *ARRAY_PUSH(panel->arena, panel->plots) = plot_of_rate(panel->arena, plot, chart.trend);
}

void figures_plot_level(Panel *panel, const char *title, Formatter *format, Number level,
                        Trend growth)
{
    Plot plot = {title, format, STYLE_WARNING, .in_bytes = format == format_bytes};
    *ARRAY_PUSH(panel->arena, panel->plots) = plot_of_level(panel->arena, plot, growth, level);
}

void figures_add_growth(Panel *panel, Trend trend, Formatter *format)
{
    Field *field = panel_figure(panel, "growth", format, trend_mean(trend));
    if (!trend.count)
        return;
    line_printf(panel->arena, &field->value, STYLE_LABEL, " over %s",
                format_duration(panel->arena, (double)trend.seconds * SECOND));
    add_sparkline(panel, field, cell_level(trend).chart);
}

void figures_add_tristate(Panel *panel, const char *label, Tristate fact, Cell yes, Cell no)
{
    Cell cell = fact == YES ? yes : no;
    panel_text(panel, label, cell.style, fact == TRI_UNKNOWN ? NULL : cell.text);
}

double figures_age(const ViewContext *context, WallTime time)
{
    return (double)context->snapshot->wall_at - figure_of(time);
}
