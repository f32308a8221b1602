/* The journal reader, for an action. Sources and ledgers last as long as the task, heed its
 * cancelling, and show their progress. On NULL, `error` says why; pass `&task->error` to fail. */
#ifndef AMQTOP_ACTIONS_JOURNALS_H
#define AMQTOP_ACTIONS_JOURNALS_H

#include "actions/engine/task.h"
#include "probes/kahadb/scan/store_scanner.h"

/* The files of that broker's host, as of the latest look. It needs SSH. */
KahaSource *journals_source(Task *task, size_t broker, Error *error);

/* Scans a store of the catalog. Its brokers may be running or stopped. */
StoreScanner *journals_scan(Task *task, const Store *store, Error *error);

typedef ARRAY(StoreScanner *) StoreScanners;

/* Scans each store that may have the queue or subscription, named queue://orders or CLIENT:NAME.
 * On false, `scanners` is empty. */
bool journals_scan_each(Task *task, const char *destination, StoreScanners *scanners, Error *error);

/* Gives the one of those that has its messages. */
StoreScanner *journals_scan_for(Task *task, const char *destination, Error *error);

/* The same in a folder on this machine: a store, or the parent of mKahaDB's. It needs no pair. */
StoreScanner *journals_scan_directory_for(Task *task, const char *directory,
                                          const char *destination, Error *error);

/* The forecast of a plan, and its comparison with what happened. */
typedef struct JournalsForecast JournalsForecast;

/* From `plan`: says what the emptying frees and writes; or why that is not known, and gives NULL.
 * `scanner` may be NULL, and it then scans. It never fails the task. */
JournalsForecast *journals_plan_forecast(Task *task, StoreScanner *scanner, PurgeScope scope);

/* From `report`: scans again, compares, and puts the array `journal` into the JSON. NULLs are
 * skipped. The broker deletes files at its next clean-up, so call its gc() first: twice, since one
 * may only move a record forward. */
void journals_report_forecasts(Task *task, JournalsForecast *const *forecasts, size_t count);

#endif
