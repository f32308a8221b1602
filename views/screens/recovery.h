/* Is it recovering or stuck, and how long? */
#ifndef AMQTOP_VIEWS_SCREENS_RECOVERY_H
#define AMQTOP_VIEWS_SCREENS_RECOVERY_H

#include "views/widgets/view.h"

/* Adds the panels of each broker that is recovering, down or restarted: none, for a quiet pair. */
void recovery_panels(const ViewContext *context, Page *page);

#endif
