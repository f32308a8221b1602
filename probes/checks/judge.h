/* probes/checks turns what amqtop observed into conclusions. The code here is pure: it does no I/O
 * and reads no clock, so a unit test can set up any state of a pair.
 *
 * A snapshot is built in this order:
 *
 *   judge_pair()           each broker's role, the lock and the verdict (roles/), and the
 *                          progress of a recovery or the cause of an exit (recovery/)
 *   catalog_attach()       the destinations, subscriptions and stores (catalog.h)
 *   timeline_build()       both brokers' logs in one order (timeline/)
 *   judge_with_timeline()  the conclusions that need the timeline
 *   review_run()           the findings (findings/)
 *
 * doctor/ reports which connections and permissions work. The other modules here describe
 * ActiveMQ's own rules, which the actions need as well. */
#ifndef AMQTOP_CHECKS_JUDGE_H
#define AMQTOP_CHECKS_JUDGE_H

#include "probes/model/observations.h"

/* Returns a new shared value, which retains the observations that it points into. The snapshot has
 * no catalog yet, so `settled` covers only the roles and the verdict. */
Snapshot *judge_pair(const PairConfig *pair, const Observations observed[PAIR_SIZE], Millis now,
                     WallTime wall_now);

/* Updates a snapshot that has its catalog and its timeline: the timeline can show that the store is
 * contested, and which broker owns the lock in a split-brain. The recovery options follow. A second
 * call changes nothing. */
void judge_with_timeline(const PairConfig *pair, Snapshot *snapshot,
                         const Observations observed[PAIR_SIZE]);

#endif
