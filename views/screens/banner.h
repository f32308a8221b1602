/* The top of every screen: the pair, its verdict and the reason. */
#ifndef AMQTOP_VIEWS_SCREENS_BANNER_H
#define AMQTOP_VIEWS_SCREENS_BANNER_H

#include "views/widgets/view.h"

/* One line; in a split-brain or on a contested store, a red band with room for the reason. */
Lines banner_lines(const ViewContext *context);

bool banner_clips_reason(const ViewContext *context);

/* The verdict as a badge. */
Line banner_verdict(Arena *arena, const Snapshot *snapshot);

#endif
