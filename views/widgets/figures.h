/* Fields that pair a figure with its chart, so that they look alike in every panel. */
#ifndef AMQTOP_VIEWS_WIDGETS_FIGURES_H
#define AMQTOP_VIEWS_WIDGETS_FIGURES_H

#include "views/widgets/view.h"

enum { FIGURES_PERCENT_WIDTH = 5 };

/* A gauge of `width` cells, then the percentage in FIGURES_PERCENT_WIDTH more. */
Line figures_usage(Arena *arena, double percent, int width);

void figures_add_rate(Panel *panel, const char *label, Chart chart);

/* Names the time that the growth was measured over. */
void figures_add_growth(Panel *panel, Trend trend, Formatter *format);

void figures_add_tristate(Panel *panel, const char *label, Tristate fact, Cell yes, Cell no);

/* How long before the snapshot that was, in milliseconds; NAN if unknown. */
double figures_age(const ViewContext *context, WallTime time);

#endif
