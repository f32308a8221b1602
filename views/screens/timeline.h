/* What the Timeline view shares with the post-mortem. */
#ifndef AMQTOP_VIEWS_SCREENS_TIMELINE_H
#define AMQTOP_VIEWS_SCREENS_TIMELINE_H

#include "probes/model/event.h"

/* A failover produces a dozen minor events, which would hide the few important ones. */
bool timeline_is_minor(const Event *event);

#endif
