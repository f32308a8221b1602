/* Describes the observations behind a broker's role, one line for each source. */
#ifndef AMQTOP_CHECKS_ROLES_EVIDENCE_H
#define AMQTOP_CHECKS_ROLES_EVIDENCE_H

#include "probes/checks/roles/broker_facts.h"

/* The snapshot must have its verdict. The texts belong to the arena of `facts`. */
void evidence_describe(Evidence evidence[EVIDENCE_SOURCES], const Snapshot *snapshot,
                       const BrokerFacts *facts, const BrokerFacts *peer);

#endif
