/* Finding and reading the pending messages of a Ledger. */
#ifndef AMQTOP_KAHADB_LEDGER_PENDING_H
#define AMQTOP_KAHADB_LEDGER_PENDING_H

#include "probes/kahadb/blocks.h"
#include "probes/kahadb/ledger_inside.h"

enum { LEDGER_BLOCK_BYTES = 1024 * 1024 };

/* A pending message and who has yet to take it, by their positions in the books and the estate. */
typedef struct {
    uint32_t posting;
    uint32_t claimant;
} Due;

typedef ARRAY(Due) Dues;

/* In order; a topic's message once for each of its subscriptions. The caller frees `items`. */
Dues ledger_dues(const Ledger *ledger, size_t tenant);

/* How many of the tenant's first pending messages have records of exactly `bytes` in all, which is
 * what a broker gives as StoreMessageSize. UNKNOWN if no number of them has. */
Number ledger_count_first(const Ledger *ledger, const char *tenant, Number bytes);

/* Reads a message's record from the file at `path`. It lasts until the next read of `blocks`, and
 * `record->whole` is empty if it is no longer there. */
bool ledger_fetch(Blocks *blocks, const char *path, const Posting *posting, KahaRecord *record,
                  Error *error);

#endif
