/* Whether two brokers share a store. */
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

#endif
