/* A Ledger, for the files of this folder. */
#ifndef AMQTOP_KAHADB_SCAN_STORE_SCANNER_INSIDE_H
#define AMQTOP_KAHADB_SCAN_STORE_SCANNER_INSIDE_H

#include "probes/kahadb/scan/gc_model.h"
#include "probes/kahadb/scan/store_scanner.h"

struct StoreScanner {
    StoreScan *scan;
    JournalSet journals;
    Replay replay;
    FileUsage usage;
    GcResult baseline; /* if nothing is taken away */

    const char *pair, *index_directory,
        *tx_store;      /* as it was scanned with; in the shelf's arena */
    bool index_trusted; /* it was compared, and the books follow it where the journals cannot tell
                         */
};

/* Plays the journals as a broker without an index does. Whatever the outcome, the caller passes
 * `replay` to replay_free(). */
bool store_scanner_simulate_rebuild(const StoreScanner *scanner, Replay *replay, Error *error);

#endif
