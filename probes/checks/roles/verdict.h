/* The verdict on a pair whose brokers have their roles. */
#ifndef AMQTOP_CHECKS_ROLES_VERDICT_H
#define AMQTOP_CHECKS_ROLES_VERDICT_H

#include "probes/checks/roles/broker_facts.h"

/* Sets `verdict`, `reason`, `unproved`, `contested` and `wants_resample`; and `settled`, as far as
 * the verdict goes. */
void verdict_judge(Snapshot *snapshot, const BrokerFacts cases[PAIR_SIZE]);

#endif
