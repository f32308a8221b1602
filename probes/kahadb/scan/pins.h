/* Reports what pins each journal file, and how many files each destination pins and would free. */
#ifndef AMQTOP_KAHADB_SCAN_PINS_H
#define AMQTOP_KAHADB_SCAN_PINS_H

#include "probes/kahadb/scan/gc_model.h"

/* Fills in the scan's files, destinations and transactions. `baseline` has nothing purged. */
void pins_report(StoreScan *scan, const Replay *replay, const FileUsage *usage,
                 const GcResult *baseline);

#endif
