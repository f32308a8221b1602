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
};

#endif
