/* A broker's role, and the reason for it. */
#ifndef AMQTOP_CHECKS_ROLES_ROLE_H
#define AMQTOP_CHECKS_ROLES_ROLE_H

#include "probes/checks/roles/broker_facts.h"

/* Sets the last part of `c`. The peer is open, and may not have its role yet. */
void role_judge(BrokerFacts *c, const BrokerFacts *peer);

#endif
