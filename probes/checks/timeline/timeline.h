/* This directory reconstructs what happened to a pair, including the time when amqtop was not
 * running.
 *
 * timeline.c converts both hosts' log lines and kernel messages to this machine's clock, and merges
 * them with the events that the history has stored. active_periods.c works out when each broker had
 * the store open, and derives the takeovers, the unclean stops and the times when both brokers were
 * active. overlap.c decides from those events whether the store is contested. */
#ifndef AMQTOP_CHECKS_TIMELINE_TIMELINE_H
#define AMQTOP_CHECKS_TIMELINE_TIMELINE_H

#include "probes/model/observations.h"

/* Returns a shared value that the caller releases: `previous` again if nothing has changed. The
 * result does not point into the arguments. `remembered` has the events from the history. Both
 * `remembered` and `previous` may be NULL. */
const Timeline *timeline_build(const Snapshot *snapshot, const Observations observed[PAIR_SIZE],
                               const Events *remembered, const Timeline *previous);

#endif
