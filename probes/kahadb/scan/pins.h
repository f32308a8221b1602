/* Says who holds each file, and what each tenant holds and would free. */
#ifndef AMQTOP_KAHADB_SCAN_PINS_H
#define AMQTOP_KAHADB_SCAN_PINS_H

#include "probes/kahadb/scan/gc_model.h"

/* Fills in the scan's files, tenants and transactions. `baseline` supposes nothing. */
void pins_report(StoreScan *scan, const Replay *replay, const FileUsage *usage,
                 const GcResult *baseline);

#endif
