/* A bar chart of a figure over time, with a title, a scale and a time axis. Unlike a sparkline
 * (chart.h), it takes whatever space the page has left, so it is drawn only at layout time.
 *
 *   in  24/s
 *   40/s ┤        ▂▂▅▅
 *        │  ▃▃▆▆▇▇████▆▆    ▄▄▆▆
 *    0/s ╰──┴14:00──────┴14:15──
 *
 * A time for which nothing was observed has a dot, and a value of 0 has a faint line. */
#ifndef AMQTOP_VIEWS_WIDGETS_PLOT_H
#define AMQTOP_VIEWS_WIDGETS_PLOT_H

#include "probes/base/format.h"
#include "views/widgets/line.h"

enum { PLOT_MIN_HEIGHT = 4, PLOT_GOOD_HEIGHT = 7 };

typedef struct {
    Millis from, to;
    double value; /* NAN is left out */
} PlotBar;

typedef ARRAY(PlotBar) PlotBars; /* oldest first, and not overlapping */

typedef struct {
    const char *title;
    Formatter *format;
    Style style;
    /* Where several bars share a cell, a level shows their highest value, and a rate their mean. */
    bool level;
    bool in_bytes; /* the scale ends at a round number of KiB, MiB and so on */
    double peak;   /* the least that the scale must reach, so that two plots can share it */

    PlotBars bars;
    /* The ends of the time axis. They are dates, or else `to` is 0 and they count back from the
     * latest reading. */
    Millis from, to;
} Plot;

typedef ARRAY(Plot) Plots;

/* Each fills in the bars and the time axis of `plot`. `level` is the figure's latest value. */
Plot plot_of_rate(Arena *arena, Plot plot, Trend trend);
Plot plot_of_level(Arena *arena, Plot plot, Trend trend, Number level);

double plot_peak(const Plot *plot); /* the highest value within the time axis, or NAN */

/* Stacks the plots in at most `height` lines, or puts them side by side if they would be too flat.
 * Those for which there is no room are left out. */
Lines plots_draw(Arena *arena, Plots plots, int width, int height);

#endif
