/* One broker as a panel. */
#ifndef AMQTOP_VIEWS_BROKER_H
#define AMQTOP_VIEWS_BROKER_H

#include "views/view.h"

/* Its role and evidence, and gauges sized for half the screen. */
Panel broker_overview(const Scene *scene, size_t index);

/* All that is known of it, in words, with where it lives. */
Panel broker_in_full(const Scene *scene, size_t index);

#endif
