/* The top of every screen: the pair, its verdict and the reason. */
#ifndef AMQTOP_VIEWS_SCREENS_BANNER_H
#define AMQTOP_VIEWS_SCREENS_BANNER_H

#include "views/widgets/view.h"

/* The banner is normally one line. In a split-brain, or if the store is contested, it is red and
 * grows to show the whole reason. Unfinished procedures and held brokers add a line each. */
Lines banner_lines(const ViewContext *context);

bool banner_clips_reason(const ViewContext *context);

/* Returns the verdict as a coloured badge. */
Line banner_verdict(Arena *arena, const Snapshot *snapshot);

#endif
