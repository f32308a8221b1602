/* The inside of a queue: its messages by origin and cause, then one group's messages. */
#ifndef AMQTOP_VIEWS_SCREENS_BROWSE_H
#define AMQTOP_VIEWS_SCREENS_BROWSE_H

#include "views/widgets/view.h"

/* The child of a view whose rows are queues. */
extern const View VIEW_CAUSES, VIEW_MESSAGES;

#endif
