/* Waits for observations that are newer than the call, so that a guard never decides on old
 * data. Thread-safe. */
#ifndef AMQTOP_WATCH_REFRESH_H
#define AMQTOP_WATCH_REFRESH_H

#include "probes/model/observations.h"
#include "probes/watch/watch.h"
#include "probes/watch/worker.h"

/* The pair at one instant: the snapshot, and the observations that it was judged from. */
typedef struct {
    const Snapshot *snapshot;
    Observations observed[PAIR_SIZE];
} PairState;

typedef enum {
    REFRESH_ROLES, /* processes, locks, ports, logs and the Broker MBean */
    REFRESH_LISTS, /* also destinations, subscriptions and stores */
} RefreshScope;

/* Replaces `state`, which may be zeroed, with observations that were requested after this call
 * began. Whatever did not answer in time is unknown in the new state. False only if `cancel`,
 * which may be NULL, is signalled. */
bool pair_state_refresh(Watch *watch, RefreshScope scope, const Wakeup *cancel, PairState *state);

/* Whether the store probe of that broker's host has failed or is late. The mount may be starting
 * to hang, so work on the store is better done through the other host. */
bool pair_state_store_lags(const PairState *state, size_t broker);

void pair_state_release(PairState *state); /* accepts a zeroed state, and leaves it zeroed */

#endif
