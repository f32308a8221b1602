/* A Ledger, for the files of this folder. */
#ifndef AMQTOP_KAHADB_LEDGER_INSIDE_H
#define AMQTOP_KAHADB_LEDGER_INSIDE_H

#include "probes/kahadb/cleanup.h"
#include "probes/kahadb/ledger.h"

struct Ledger {
    StoreScan *scan;
    Shelf shelf;
    Replay replay;
    Estate estate;
    Aftermath settled; /* if nothing is taken away */

    const char *pair, *index_directory,
        *tx_store;       /* as it was scanned with; in the shelf's arena */
    bool index_believed; /* it was compared, and the books follow it where the journals cannot tell
                          */
};

/* Plays the journals as a broker without an index does. Whatever the outcome, the caller passes
 * `replay` to replay_free(). */
bool ledger_rehearse_rebuild(const Ledger *ledger, Replay *replay, Error *error);

#endif
