/* The Scheduled view. Its job value is a ScheduledJobs. */
#ifndef AMQTOP_VIEWS_SCREENS_SCHEDULED_H
#define AMQTOP_VIEWS_SCREENS_SCHEDULED_H

#include "views/widgets/view.h"

extern const View VIEW_SCHEDULED;

#endif
