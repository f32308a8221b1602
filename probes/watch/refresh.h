/* A look at the pair that is newer than the wish for it. Thread-safe; it waits for the network. */
#ifndef AMQTOP_WATCH_REFRESH_H
#define AMQTOP_WATCH_REFRESH_H

#include "probes/model/observations.h"
#include "probes/watch/watch.h"
#include "probes/watch/worker.h"

/* The pair at one instant, judged and raw. */
typedef struct {
    const Snapshot *snapshot;
    Observations observed[PAIR_SIZE];
} PairState;

typedef enum {
    REFRESH_ROLES, /* processes, locks, ports, logs and Jolokia's pulse */
    REFRESH_LISTS, /* and destinations, subscriptions and stores */
} RefreshScope;

/* Replaces `state`, which may be zeroed, with what was asked for after this call began. What could
 * not be seen is unknown in it. If `cancel` (which may be NULL) rings, it gives false instead. */
bool pair_state_refresh(Watch *watch, RefreshScope depth, const Wakeup *cancel, PairState *state);

/* Whether that host's store has not answered, or is late with its next answer. Its mount may have
 * begun to hang, so work on the store is better done through the other host. */
bool pair_state_store_lags(const PairState *state, size_t broker);

void pair_state_release(PairState *state); /* takes a zeroed one, and leaves it so */

#endif
