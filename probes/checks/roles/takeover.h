/* Whether two brokers share a store. */
#ifndef AMQTOP_CHECKS_ROLES_TAKEOVER_H
#define AMQTOP_CHECKS_ROLES_TAKEOVER_H

#include "probes/checks/roles/broker_facts.h"

typedef enum {
    STORES_UNSEEN,
    STORES_SAME,
    STORES_DIFFER,
    STORES_IN_DOUBT, /* they read differently, but the lock may have changed hands in between */
} StoreMatch;

StoreMatch stores_match(const BrokerFacts *a, const BrokerFacts *b);

/* YES only if the active is proved able to store, and the standby to take over. Otherwise the text
 * is a clause with the obstacle and its fix, or with what is unproved and what would prove it. */
Proof readiness_of(const BrokerFacts *active, const BrokerFacts *standby);

#endif
