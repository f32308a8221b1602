/* The list of all pairs. Its job value is a sorted Fleet, which the caller supplies. */
#ifndef AMQTOP_VIEWS_SCREENS_PAIRS_H
#define AMQTOP_VIEWS_SCREENS_PAIRS_H

#include "probes/model/fleet.h"
#include "views/widgets/view.h"

extern const View VIEW_PAIRS;

/* Returns a line such as "3 pairs: 1 split-brain, 2 healthy". The fleet must be sorted. */
Line pairs_summary_line(Arena *arena, const Fleet *fleet);

#endif
