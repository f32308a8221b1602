/* The views that have a key of their own. */
#ifndef AMQTOP_VIEWS_SCREENS_TABS_H
#define AMQTOP_VIEWS_SCREENS_TABS_H

#include "views/widgets/view.h"

extern const View VIEW_PAIR, VIEW_QUEUES, VIEW_DLQS, VIEW_DURABLES, VIEW_STORES, VIEW_RECOVERY,
    VIEW_FINDINGS, VIEW_TIMELINE;

/* In the order of their digits, so nine at most. */
extern const View *const TABS[];
extern const size_t TAB_COUNT;

/* The verdict's reason and both brokers' evidence in full; it opens over any view. */
extern const View VIEW_EVIDENCE;

#endif
