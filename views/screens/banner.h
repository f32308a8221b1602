/* The top of every screen: the pair, its verdict, its critical findings and the reason. */
#ifndef AMQTOP_VIEWS_SCREENS_BANNER_H
#define AMQTOP_VIEWS_SCREENS_BANNER_H

#include "views/widgets/view.h"

/* The banner is normally one line. In a split-brain, or if the store is contested, it is red and
 * grows to show the whole reason. Unfinished procedures and held brokers add a line each. */
Lines banner_lines(const ViewContext *context);

bool banner_clips_reason(const ViewContext *context);

/* The tone of the pair as a whole. It is good only once the checks have run, and have found nothing
 * critical. */
Tone banner_tone(const Snapshot *snapshot);

/* Returns the verdict and the count of critical findings, as a coloured badge. A badge wider than
 * `width` is shortened, in a way that never leaves only "HEALTHY" of a pair in trouble. */
Line banner_verdict(Arena *arena, const Snapshot *snapshot, int width);

#endif
