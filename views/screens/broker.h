/* One broker as a panel. */
#ifndef AMQTOP_VIEWS_SCREENS_BROKER_H
#define AMQTOP_VIEWS_SCREENS_BROKER_H

#include "views/widgets/view.h"

/* Its role and evidence, and gauges sized for half the screen. */
Panel broker_overview(const ViewContext *context, size_t index);

/* All that is known of it, in words, with where it lives. */
Panel broker_in_full(const ViewContext *context, size_t index);

/* A bar and its percentage, `width` cells in all. */
Line broker_progress_bar(Arena *arena, const Recovery *recovery, int width);

/* The store's throughput and latency, if they are counted. Unless `wide`, only the busier way. */
void broker_add_io(Panel *panel, const StoreIo *io, bool wide);

#endif
