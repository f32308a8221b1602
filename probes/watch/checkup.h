/* A checkup of what a watch has seen so far. */
#ifndef AMQTOP_WATCH_CHECKUP_H
#define AMQTOP_WATCH_CHECKUP_H

#include "probes/model/checkup.h"
#include "probes/watch/watch.h"

/* `snapshot` is the watch's latest. Never NULL; the caller releases it. */
const Checkup *watch_checkup(Watch *watch, const Snapshot *snapshot);

#endif
