/* From observations to a snapshot. Pure: it reads no clock and does no I/O. */
#ifndef AMQTOP_CHECKS_JUDGE_H
#define AMQTOP_CHECKS_JUDGE_H

#include "probes/model/observations.h"

/* A new shared value that keeps the observations it needs. It lacks only its catalog, and is
 * `settled` as far as roles go. */
Snapshot *judge_pair(const PairConfig *pair, const Observations observed[PAIR_SIZE], Millis now,
                     WallTime wall_now);

void judge_with_timeline(const PairConfig *pair, Snapshot *snapshot,
                         const Observations observed[PAIR_SIZE]);

#endif
