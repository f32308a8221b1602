/* Whether a broker reaches the database that has its lock, and perhaps its store. amqtop never
 * connects to that database: it goes by the broker's own connections, threads and log. */
#ifndef AMQTOP_CHECKS_DATABASE_H
#define AMQTOP_CHECKS_DATABASE_H

#include "probes/checks/case.h"

/* Each gives YES for a broker that has no database. The first is for one that has the lock. */
Proof database_answers_holder(const Case *c);
Proof database_answers_standby(const Case *c, const Case *active);

/* Whether both are connected to one address. */
bool database_is_shared(const Case *a, const Case *b);

#endif
