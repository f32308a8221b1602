/* Finds out why a running broker cannot use its store. */
#ifndef AMQTOP_CHECKS_ROLES_STORE_ACCESS_H
#define AMQTOP_CHECKS_ROLES_STORE_ACCESS_H

#include "probes/checks/roles/broker_facts.h"

/* All members are NULL if no failure was observed. The texts belong to the arena of `facts`. */
typedef struct {
    const char *what;  /* a clause that follows the broker's name */
    const char *fix;   /* a few words that follow `what` */
    const char *cause; /* whole sentences, like `advice` */
    const char *advice;
} StoreFailure;

/* Why a broker that has opened the store cannot store a message. For a store that does not answer
 * at all, see store_is_unresponsive(). */
StoreFailure store_failure_while_open(const BrokerFacts *facts);

/* Whether the directory of an open store has only just gone missing. The next process table decides
 * whether the store failed or the broker exited. */
bool store_may_have_gone(const BrokerFacts *facts);

/* Why a waiting broker could not take the lock even if the lock were free. ActiveMQ's file locker
 * logs every such failure as "locked by another server". */
StoreFailure store_failure_while_waiting(const BrokerFacts *facts, const BrokerFacts *peer);

/* Whether the broker has the store open while no lock keeps another broker out. */
bool store_is_unlocked(const BrokerFacts *facts);

#endif
