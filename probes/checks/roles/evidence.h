/* Puts the observations behind a role into words. */
#ifndef AMQTOP_CHECKS_ROLES_EVIDENCE_H
#define AMQTOP_CHECKS_ROLES_EVIDENCE_H

#include "probes/checks/roles/broker_facts.h"

/* `snapshot` has its verdict. */
void evidence_describe(Evidence evidence[EVIDENCE_SOURCES], const Snapshot *snapshot,
                       const BrokerFacts *c, const BrokerFacts *peer);

#endif
