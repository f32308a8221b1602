/* Whether a broker reaches the database that has its lock, and perhaps its store. amqtop never
 * connects to the database. The evidence is the broker's own connections, threads and log. */
#ifndef AMQTOP_CHECKS_ROLES_DATABASE_H
#define AMQTOP_CHECKS_ROLES_DATABASE_H

#include "probes/checks/roles/broker_facts.h"

/* Both return YES for a broker that uses no database. The text follows the broker's name. */
Proof database_answers_active(const BrokerFacts *facts);
Proof database_answers_standby(const BrokerFacts *facts, const BrokerFacts *active);

/* Whether both brokers are connected to the same address. */
bool database_is_shared(const BrokerFacts *a, const BrokerFacts *b);

#endif
