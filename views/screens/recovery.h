/* The Recovery view: how far a broker's store recovery has come, or why the broker is down. */
#ifndef AMQTOP_VIEWS_SCREENS_RECOVERY_H
#define AMQTOP_VIEWS_SCREENS_RECOVERY_H

#include "views/widgets/view.h"

/* Adds a panel for each broker that is recovering, is down or has restarted, and a panel of
 * recovery options if the store is damaged. Adds nothing for a healthy pair. */
void recovery_panels(const ViewContext *context, Page *page);

#endif
