/* Joins a broker's store directories, store MBeans and mKahaDB filters into the catalog's stores,
 * and finds the store of each destination. */
#ifndef AMQTOP_CHECKS_STORES_H
#define AMQTOP_CHECKS_STORES_H

#include "probes/model/store.h"

/* One broker's sources for a catalog. Each may be NULL. */
typedef struct {
    const Inventory *inventory;
    const StoreListing *listing;
    const Installation *installation;
    const ScanSummaries *scans;
} BrokerSources;

/* Adds the stores as `broker` sees them. `previous` may be NULL. */
void stores_add(Catalog *catalog, size_t broker, BrokerSources sources, const Catalog *previous);

/* Links the broker's destinations to their stores, and counts each store's destinations and
 * messages. Call this after all stores and destinations have been added. */
void stores_assign(Catalog *catalog, size_t broker, BrokerSources sources);

bool store_has_destinations(const Store *store); /* false for txStore and the scheduler */

#endif
