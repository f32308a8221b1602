/* Saves a summary of the latest scan of each store in scans.json, for later runs. The summaries are
 * only hints: a file that is missing, damaged or of another version is ignored. */
#ifndef AMQTOP_HISTORY_SCAN_SUMMARIES_H
#define AMQTOP_HISTORY_SCAN_SUMMARIES_H

#include "probes/model/scan.h"

/* Both return a shared value, never NULL, which the caller releases. */
const ScanSummaries *scan_summaries_read(const char *pair);
const ScanSummaries *scan_summaries_add(const char *pair, const StoreScan *scan);

#endif
