/* A broker's role, and the reason for it. */
#ifndef AMQTOP_CHECKS_ROLES_ROLE_H
#define AMQTOP_CHECKS_ROLES_ROLE_H

#include "probes/checks/roles/broker_facts.h"

/* Sets the last part of `c`. The peer is open, and may not have its role yet. */
void role_judge(BrokerFacts *c, const BrokerFacts *peer);

/* The request has gone unanswered for too long, while the host itself kept answering. */
bool store_is_silent(const BrokerFacts *c);
bool jolokia_is_silent(const BrokerFacts *c);

/* The log has yet to answer, and may still. There must be a table. */
bool log_is_awaited(const BrokerFacts *c);

/* How long a pulse may take: ANSWER_LIMIT, or more where the host's own answers are slow. */
Millis jolokia_timeout(const Observations *observed);

#endif
