/* Whether a pair with one active broker and one standby is `healthy`. */
#ifndef AMQTOP_CHECKS_ROLES_READINESS_H
#define AMQTOP_CHECKS_ROLES_READINESS_H

#include "probes/checks/roles/broker_facts.h"

/* YES only if the active is proved able to store, and the standby to take over. Otherwise the text
 * is a clause with the obstacle and its fix, or with what is unproved and what would prove it. */
Proof readiness_of(const BrokerFacts *active, const BrokerFacts *standby);

#endif
