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

/* What a purge is expected to do to the journal files. */
typedef struct JournalsForecast JournalsForecast;

/* For `plan`. Notes how many files the purge frees and how many bytes it writes. If that is
 * unknown, notes why and returns NULL; the task never fails. Scans the store itself if `scanner` is
 * NULL. */
JournalsForecast *journals_plan_forecast(Task *task, StoreScanner *scanner, PurgeScope scope);

/* For `report`. Scans again, compares with the forecasts, and adds the array `journal` to the JSON.
 * NULL forecasts are skipped. The broker deletes files only at its next clean-up, so call its gc()
 * first. Call it twice, because the first clean-up may only move a record forward. */
void journals_report_forecasts(Task *task, JournalsForecast *const *forecasts, size_t count);

#endif
