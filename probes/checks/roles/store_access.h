/* What keeps a broker that runs from using its store. */
#ifndef AMQTOP_CHECKS_ROLES_STORE_ACCESS_H
#define AMQTOP_CHECKS_ROLES_STORE_ACCESS_H

#include "probes/checks/roles/broker_facts.h"

/* All are NULL if nothing is seen to be wrong. They belong to the case's arena. */
typedef struct {
    const char *what;  /* a clause that follows the broker's name */
    const char *fix;   /* a few words, to follow that */
    const char *cause; /* whole sentences, as is the advice */
    const char *advice;
} StoreFailure;

/* Why a broker that has served cannot store a message. A store that does not answer at all is
 * store_is_silent(). */
StoreFailure store_failure_of_holder(const BrokerFacts *c);

/* Whether a holder's store was not found just now, which the next look at its host decides. */
bool store_may_have_gone(const BrokerFacts *c);

/* Why a broker that holds nothing could not take the lock even if it were free. The file locker
 * logs every such failure as "locked by another server". */
StoreFailure store_failure_of_waiter(const BrokerFacts *c, const BrokerFacts *peer);

/* Whether it holds the store while no lock keeps another broker out. */
bool store_is_unlocked(const BrokerFacts *c);

#endif
