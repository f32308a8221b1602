/* Panel fields that combine a figure with its chart, so that they look the same in every panel. */
#ifndef AMQTOP_VIEWS_WIDGETS_FIGURES_H
#define AMQTOP_VIEWS_WIDGETS_FIGURES_H

#include "views/widgets/view.h"

enum { FIGURES_PERCENT_WIDTH = 5 };

/* Returns a gauge of `width` cells, followed by the percentage in FIGURES_PERCENT_WIDTH cells. */
Line figures_usage(Arena *arena, double percent, int width);

/* Adds the latest rate with a sparkline, and a plot. */
void figures_add_rate(Panel *panel, const char *label, Chart chart);

/* Adds the mean growth, the time that it was measured over, and a sparkline. */
void figures_add_growth(Panel *panel, Trend trend, Formatter *format);

/* Adds a plot of a figure that is `level` now. `format` is format_count or format_bytes. */
void figures_plot_level(Panel *panel, const char *title, Formatter *format, Number level,
                        Trend growth);

void figures_add_tristate(Panel *panel, const char *label, Tristate fact, Cell yes, Cell no);

/* Returns the milliseconds from `time` to the snapshot, or NAN if `time` is unknown. */
double figures_age(const ViewContext *context, WallTime time);

#endif
