/* The views that browse a queue: first its messages grouped by origin and failure cause, then the
 * messages of one group. */
#ifndef AMQTOP_VIEWS_SCREENS_BROWSE_H
#define AMQTOP_VIEWS_SCREENS_BROWSE_H

#include "views/widgets/view.h"

/* VIEW_CAUSES is opened from a row that is a queue, and VIEW_MESSAGES is its child. */
extern const View VIEW_CAUSES, VIEW_MESSAGES;

#endif
