/* Whether the standby could take over from the active broker, which makes the pair `healthy`. */
#ifndef AMQTOP_CHECKS_ROLES_TAKEOVER_H
#define AMQTOP_CHECKS_ROLES_TAKEOVER_H

#include "probes/checks/roles/broker_facts.h"

typedef enum {
    STORES_UNKNOWN,
    STORES_SAME,
    STORES_DIFFER,
    STORES_INCONCLUSIVE, /* the samples differ, but a failover may lie between them */
} StoreMatch;

/* Whether the two brokers use the same store. */
StoreMatch stores_match(const BrokerFacts *a, const BrokerFacts *b);

/* YES only if the active broker is proved able to store messages, and the standby to take over. For
 * NO, the text names the obstacle and its fix. For TRI_UNKNOWN, the text names what is not proved
 * and what would prove it. */
Proof takeover_readiness(const BrokerFacts *active, const BrokerFacts *standby);

#endif
