/* Says who holds each file, and what each tenant holds and would free. */
#ifndef AMQTOP_KAHADB_HOLDERS_H
#define AMQTOP_KAHADB_HOLDERS_H

#include "probes/kahadb/cleanup.h"

/* Fills in the scan's files, tenants and transactions. `settled` supposes nothing. */
void holders_report(StoreScan *scan, const Replay *replay, const Estate *estate,
                    const Aftermath *settled);

#endif
