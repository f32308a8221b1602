/* Whether a broker reaches the database that has its lock, and perhaps its store. amqtop never
 * connects to that database: it goes by the broker's own connections, threads and log. */
#ifndef AMQTOP_CHECKS_ROLES_DATABASE_H
#define AMQTOP_CHECKS_ROLES_DATABASE_H

#include "probes/checks/roles/broker_facts.h"

/* Each gives YES for a broker that has no database. The first is for one that has the lock. */
Proof database_answers_holder(const BrokerFacts *c);
Proof database_answers_standby(const BrokerFacts *c, const BrokerFacts *active);

/* Whether both are connected to one address. */
bool database_is_shared(const BrokerFacts *a, const BrokerFacts *b);

#endif
