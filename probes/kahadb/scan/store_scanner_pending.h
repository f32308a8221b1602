/* Finding and reading the pending messages of a Ledger. */
#ifndef AMQTOP_KAHADB_SCAN_STORE_SCANNER_PENDING_H
#define AMQTOP_KAHADB_SCAN_STORE_SCANNER_PENDING_H

#include "probes/kahadb/scan/store_scanner_inside.h"
#include "probes/kahadb/source/block_cache.h"

enum { RECORD_BLOCK_BYTES = 1024 * 1024 };

/* A pending message and who has yet to take it, by their positions in the books and the estate. */
typedef struct {
    uint32_t message;
    uint32_t owner;
} BacklogEntry;

typedef ARRAY(BacklogEntry) BacklogEntries;

/* In order; a topic's message once for each of its subscriptions. The caller frees `items`. */
BacklogEntries store_scanner_backlog(const StoreScanner *scanner, size_t target);

/* How many of the tenant's first pending messages have records of exactly `bytes` in all, which is
 * what a broker gives as StoreMessageSize. UNKNOWN if no number of them has. */
Number store_scanner_count_first(const StoreScanner *scanner, const char *target, Number bytes);

/* Reads a message's record from the file at `path`. It lasts until the next read of `blocks`, and
 * `record->whole` is empty if it is no longer there. */
bool pending_read_record(BlockCache *blocks, const char *path, const PendingMessage *message,
                         KahaRecord *record, Error *error);

#endif
