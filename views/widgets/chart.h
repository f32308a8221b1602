/* Gauges and sparklines, each exactly `width` cells wide. */
#ifndef AMQTOP_VIEWS_WIDGETS_CHART_H
#define AMQTOP_VIEWS_WIDGETS_CHART_H

#include "views/widgets/line.h"

/* How full is too full: good, warning or critical; unknown for NAN. */
Style chart_style_of_usage(double percent);

/* A gauge of usage, whose colour warns as it fills. It is blank if `percent` is NAN. */
Line chart_gauge(Arena *arena, double percent, int width);

/* A bar of progress from 0 to 1. It is full only when the work is complete. */
Line chart_progress_bar(Arena *arena, double fraction, Style style, int width);

typedef struct {
    Trend trend;
    Style style;
    bool level;  /* draw the figure itself, from its lowest to its highest, rather than its rate */
    double peak; /* the rate of a full bar, to give two charts one scale; 0 for the trend's own */
} Chart;

double chart_peak(Trend trend);

/* The newest samples that fit, oldest first; dots where there are none yet. */
Lines chart_draw(Arena *arena, Chart chart, int width, int height);
Line chart_sparkline(Arena *arena, Chart chart, int width);

#endif
