/* Scans a store of the pair, for a job or an action. */
#ifndef AMQTOP_WATCH_SCAN_H
#define AMQTOP_WATCH_SCAN_H

#include "probes/kahadb/scan/store_scanner.h"
#include "probes/model/snapshot.h"
#include "probes/watch/worker.h"

/* The files of a broker's host, as its process sees them; or NULL. The caller frees it. */
KahaSource *scan_source(const BrokerLinks *links, const Observations *observed,
                        KahaSourceOptions pace, Error *error);

/* `tristate` is of the store's broker. The caller frees the ledger, which is NULL on failure. */
StoreScanner *scan_store(KahaSource *source, const Snapshot *snapshot, const Observations *observed,
                         const Store *store, Error *error);

#endif
