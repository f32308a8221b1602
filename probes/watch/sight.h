/* A look at the pair that is newer than the wish for it. Thread-safe; it waits for the network. */
#ifndef AMQTOP_WATCH_SIGHT_H
#define AMQTOP_WATCH_SIGHT_H

#include "probes/model/observations.h"
#include "probes/watch/watch.h"
#include "probes/watch/worker.h"

/* The pair at one instant, judged and raw. */
typedef struct {
    const Snapshot *snapshot;
    Observations observed[PAIR_SIZE];
} Sight;

typedef enum {
    LOOK_ROLES, /* processes, locks, ports, logs and Jolokia's pulse */
    LOOK_LISTS, /* and destinations, subscriptions and stores */
} LookDepth;

/* Replaces `sight`, which may be zeroed, with what was asked for after this call began. What could
 * not be seen is unknown in it. If `cancel` (which may be NULL) rings, it gives false instead. */
bool sight_take(Watch *watch, LookDepth depth, const Wakeup *cancel, Sight *sight);

/* Whether that host's store has not answered, or is late with its next answer. Its mount may have
 * begun to hang, so work on the store is better done through the other host. */
bool sight_store_lags(const Sight *sight, size_t broker);

void sight_release(Sight *sight); /* takes a zeroed one, and leaves it so */

const Links *watch_links(const Watch *watch); /* one for each broker */

#endif
