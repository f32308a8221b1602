/* Joins a broker's store folders, store MBeans and filters into stores, and finds each
 * destination's. */
#ifndef AMQTOP_CHECKS_STORES_H
#define AMQTOP_CHECKS_STORES_H

#include "probes/model/store.h"

/* What one broker gives to a catalog. Each may be NULL. */
typedef struct {
    const Inventory *inventory;
    const StoreListing *listing;
    const Installation *installation;
    const ScanSummaries *scans;
} BrokerSources;

/* Adds the stores as `broker` sees them. `previous` may be NULL. */
void stores_add(Catalog *catalog, size_t broker, BrokerSources sources, const Catalog *previous);

/* Once all stores and rows are in: gives the broker's rows their stores, and those their counts. */
void stores_assign(Catalog *catalog, size_t broker, BrokerSources sources);

bool store_has_destinations(const Store *store); /* all but txStore and the scheduler's */

#endif
