/* Remembers what the latest scan of each store found, for later runs. The notes are hints: a file
 * that is missing, damaged or of another version is ignored. */
#ifndef AMQTOP_HISTORY_SCAN_SUMMARIES_H
#define AMQTOP_HISTORY_SCAN_SUMMARIES_H

#include "probes/model/scan.h"

/* Both give a shared value for the caller, never NULL. */
const ScanSummaries *scan_summaries_read(const char *pair);
const ScanSummaries *scan_summaries_add(const char *pair, const StoreScan *scan);

#endif
