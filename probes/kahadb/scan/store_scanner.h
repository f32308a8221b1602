/* A store as its broker sees it, worked out from its journals and checked against its index. One
 * thread uses a Ledger. Tenants are named as in model/scan.h: queue://orders, CLIENT:NAME. */
#ifndef AMQTOP_KAHADB_SCAN_STORE_SCANNER_H
#define AMQTOP_KAHADB_SCAN_STORE_SCANNER_H

#include "probes/kahadb/scan/gc_model.h"
#include "probes/kahadb/source/block_cache.h"

typedef struct {
    StoreScan *scan;
    JournalSet journals;
    Replay replay;
    FileUsage usage;
    GcResult baseline; /* if nothing is taken away */

    const char *pair, *index_directory,
        *tx_store;      /* as it was scanned with; in the shelf's arena */
    bool index_trusted; /* it was compared, and the books follow it where the journals cannot tell
                         */
} StoreScanner;

typedef struct {
    const char *pair; /* under whose state the cache is kept; NULL for a local folder */
    bool contested;   /* two brokers wrote the index, so it is not believed */
} StoreScannerOptions;

/* NULL if the store could not be read; damage is no failure. It borrows `source`. */
StoreScanner *store_scanner_open(KahaSource *source, const KahaStore *store,
                                 StoreScannerOptions options, Error *error);
void store_scanner_free(StoreScanner *scanner); /* takes NULL */

/* Gives up the source's SSH session, of which sshd allows few. The next read opens another. */
void store_scanner_disconnect(StoreScanner *scanner);

/* Borrowed; shared_retain() keeps it beyond the ledger. */
const StoreScan *store_scanner_result(const StoreScanner *scanner);

/* Gets the KAHA_ADD or KAHA_UPDATE of one message, whose `payload` is OpenWire.
 * The record lasts until the call returns; false ends the visit. */
typedef bool PendingVisitor(void *context, const KahaRecord *record, Error *error);

/* Reads the tenant's pending messages in the order in which the broker took them. `*gone` counts
 * those whose record has been deleted or overwritten since the scan. An unknown tenant has none. */
bool store_scanner_read_pending(StoreScanner *scanner, const char *target, PendingVisitor *visit,
                                void *context, Number *gone, Error *error);

/* The subscription's SubscriptionInfo, in OpenWire, which lasts as long as the ledger. It has no
 * data if the record cannot be read. */
ByteSpan store_scanner_read_subscription(StoreScanner *scanner, const char *target);

/* What is taken away: a queue's messages are acknowledged, and a subscription is removed. */
typedef struct {
    const char *target;
    Number first;         /* if above 0, only this many from the head */
    const Strings *ids;   /* if not NULL, only the messages with these ids */
    WallTime sent_before; /* if above 0, only those sent before then */
    bool at_most;         /* a selector may leave some of these; it changes only the wording */
    bool transacted;      /* amqtop's own consumer acknowledges them, in transactions */
} PurgeScope;

typedef struct {
    Number messages;
    ARRAY(Number) files; /* ids of those that the clean-up then deletes, and otherwise would not */
    Number bytes_freed;  /* their length */
    Number ack_bytes;    /* about what the broker writes to the journal */
    bool acks_stay;      /* those acks refer to files that stay, so the store keeps them too */
} PurgeForecast;

PurgeForecast store_scanner_forecast(const StoreScanner *scanner, Arena *arena, PurgeScope scope);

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

/* Plays the journals as a broker without an index does. Whatever the outcome, the caller passes
 * `replay` to replay_free(). */
bool store_scanner_simulate_rebuild(const StoreScanner *scanner, Replay *replay, Error *error);

#endif
