/* The verdict on a pair whose brokers have their roles. role.h explains the rules. */
#ifndef AMQTOP_CHECKS_ROLES_VERDICT_H
#define AMQTOP_CHECKS_ROLES_VERDICT_H

#include "probes/checks/roles/broker_facts.h"

/* Sets the snapshot's `verdict`, `reason`, `unproved`, `contested`, `stores_differ` and
 * `wants_resample`. Sets `settled` as far as the verdict is concerned. */
void verdict_judge(Snapshot *snapshot, const BrokerFacts both[PAIR_SIZE]);

#endif
