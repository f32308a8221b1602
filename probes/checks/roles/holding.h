/* Whether a broker process is a holder: of the lock, of the store's files, or of its port. */
#ifndef AMQTOP_CHECKS_ROLES_HOLDING_H
#define AMQTOP_CHECKS_ROLES_HOLDING_H

#include "probes/checks/roles/broker_facts.h"

ProcessFacts holding_of(const BrokerFacts *c, const Process *process);

/* Where /proc cannot tell, a broker that says over Jolokia that it serves is a holder. */
void holding_add_hearsay(const BrokerFacts *c, ProcessFacts *holding);

#endif
