/* Gauges, progress bars and sparklines. Each is exactly `width` character cells wide. plot.h has
 * the charts with a scale. */
#ifndef AMQTOP_VIEWS_WIDGETS_CHART_H
#define AMQTOP_VIEWS_WIDGETS_CHART_H

#include "views/widgets/line.h"

/* Returns the style for a usage: good, warning or critical, or unknown for NAN. */
Style chart_style_of_usage(double percent);

/* A gauge of usage, whose colour warns as it fills. It is blank if `percent` is NAN. */
Line chart_gauge(Arena *arena, double percent, int width);

/* A bar of progress from 0 to 1. It is full only when the work is complete. */
Line chart_progress_bar(Arena *arena, double fraction, Style style, int width);

typedef struct {
    Trend trend;
    Style style;
    /* draw the level, scaled from its lowest to its highest value, instead of the rate */
    bool level;
    double peak; /* the rate of a full bar, so that two charts can share a scale; 0 for automatic */
} Chart;

double chart_peak(Trend trend);

/* Draws the newest samples that fit, oldest first. Dots stand for a gap in the readings, and fill
 * the space that has no samples yet. */
Line chart_sparkline(Arena *arena, Chart chart, int width);

#endif
