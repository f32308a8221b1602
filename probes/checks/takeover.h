/* Whether two brokers share a store, and whether the standby could take it over. */
#ifndef AMQTOP_CHECKS_TAKEOVER_H
#define AMQTOP_CHECKS_TAKEOVER_H

#include "probes/checks/case.h"

typedef enum {
    STORES_UNSEEN,
    STORES_SAME,
    STORES_DIFFER,
    STORES_IN_DOUBT, /* they read differently, but the lock may have changed hands in between */
} StoreMatch;

StoreMatch stores_match(const Case *a, const Case *b);

/* What stands in the way, or keeps it from being known, with the mend; NULL if nothing does. */
const char *takeover_obstacle(const Case *active, const Case *standby);

#endif
