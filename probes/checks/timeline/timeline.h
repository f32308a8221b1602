/* Puts what both hosts logged and what amqtop saw in one order, and draws conclusions. Pure. */
#ifndef AMQTOP_CHECKS_TIMELINE_TIMELINE_H
#define AMQTOP_CHECKS_TIMELINE_TIMELINE_H

#include "probes/model/observations.h"

/* A shared value for the caller: `previous` again if nothing has changed. It keeps nothing of its
 * arguments. `remembered` holds events of earlier timelines and amqtop's own, and like `previous`
 * may be NULL. */
const Timeline *timeline_build(const Snapshot *snapshot, const Observations observed[PAIR_SIZE],
                               const Events *remembered, const Timeline *previous);

#endif
