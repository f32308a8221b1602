/* The marks of a pair, from what each host reads in `.amqtop/`. */
#ifndef AMQTOP_CHECKS_ROLES_MARKERS_H
#define AMQTOP_CHECKS_ROLES_MARKERS_H

#include "probes/checks/roles/broker_facts.h"

/* The result borrows from the cases' store samples. */
Markers markers_join(const BrokerFacts cases[PAIR_SIZE]);

#endif
