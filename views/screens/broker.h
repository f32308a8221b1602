/* The panels that describe one broker. */
#ifndef AMQTOP_VIEWS_SCREENS_BROKER_H
#define AMQTOP_VIEWS_SCREENS_BROKER_H

#include "views/widgets/view.h"

/* The broker's role, evidence and gauges, sized for half of the screen. */
Panel broker_overview(const ViewContext *context, size_t index);

/* Each adds two plots, if their figures are known. Traffic is plotted only on a tall screen, since
 * the overview has its sparklines otherwise. */
void broker_plot_traffic(const ViewContext *context, Plots *plots, size_t index);
void broker_plot_io(Arena *arena, Plots *plots, const Broker *broker);

/* Everything known about the broker, as text, including its paths on its host. */
Panel broker_in_full(const ViewContext *context, size_t index);

/* Returns a recovery's progress bar and percentage, `width` cells in total. */
Line broker_progress_bar(Arena *arena, const Recovery *recovery, int width);

/* Adds the store's throughput and latency, if they are known. Unless `wide`, only the busier of
 * reading and writing is shown. */
void broker_add_io(Panel *panel, const StoreIo *io, bool wide);

#endif
