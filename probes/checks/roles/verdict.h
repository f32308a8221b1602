/* The verdict on a pair whose brokers have their roles. role.h explains the rules. */
#ifndef AMQTOP_CHECKS_ROLES_VERDICT_H
#define AMQTOP_CHECKS_ROLES_VERDICT_H

#include "probes/checks/roles/broker_facts.h"

typedef enum {
    STORES_UNKNOWN,
    STORES_SAME,
    STORES_DIFFER,
    STORES_INCONCLUSIVE, /* the samples differ, but a failover may lie between them */
} StoreMatch;

/* Whether the two brokers use the same store. */
StoreMatch stores_match(const BrokerFacts *a, const BrokerFacts *b);

/* Sets the snapshot's `verdict`, `reason`, `unproved`, `contested`, `stores_differ` and
 * `wants_resample`. Sets `settled` as far as the verdict is concerned. */
void verdict_judge(Snapshot *snapshot, const BrokerFacts both[PAIR_SIZE]);

#endif
