/* Scans journal files for an action. Sources and scanners last as long as the task, stop if it is
 * cancelled, and show their progress under the running step.
 *
 * On failure these functions set `error`, so that a caller can go on without a scan. Pass
 * `&task->error` to fail the task. A `destination` is queue://orders, or CLIENT:NAME. */
#ifndef AMQTOP_ACTIONS_JOURNALS_H
#define AMQTOP_ACTIONS_JOURNALS_H

#include "actions/engine/task.h"
#include "probes/kahadb/scan/store_scanner.h"

/* Reads files over SSH on the broker's host, as of the latest refresh. */
KahaSource *journals_source(Task *task, size_t broker, Error *error);

/* Scans a store of the catalog. The brokers may be running or stopped. */
StoreScanner *journals_scan(Task *task, const Store *store, Error *error);

typedef ARRAY(StoreScanner *) StoreScanners;

/* Scans each store that may contain the destination. On failure, `scanners` is empty. */
bool journals_scan_each(Task *task, const char *destination, StoreScanners *scanners, Error *error);

/* Returns the one such store that has the destination's messages. */
StoreScanner *journals_scan_for(Task *task, const char *destination, Error *error);

/* The same for a directory on this machine, which is a store or the parent of mKahaDB's stores. The
 * task needs no pair. */
StoreScanner *journals_scan_directory_for(Task *task, const char *directory,
                                          const char *destination, Error *error);

#endif
