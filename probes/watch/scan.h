/* Opens a store of the pair for a journal scan, for a job or an action. */
#ifndef AMQTOP_WATCH_SCAN_H
#define AMQTOP_WATCH_SCAN_H

#include "probes/kahadb/scan/store_scanner.h"
#include "probes/model/snapshot.h"
#include "probes/watch/worker.h"

/* Gives access to the files of a broker's host, as the broker's process sees them. NULL on
 * failure; otherwise the caller frees the source. */
KahaSource *scan_source(const BrokerLinks *links, const Observations *observed,
                        KahaSourceOptions options, Error *error);

/* `observed` belongs to the store's broker. NULL on failure; otherwise the caller frees the
 * scanner. */
StoreScanner *scan_store(KahaSource *source, const Snapshot *snapshot, const Observations *observed,
                         const Store *store, Error *error);

#endif
