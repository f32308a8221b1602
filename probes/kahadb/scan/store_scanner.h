/* Scans a KahaDB store: which messages are pending, what pins each journal file, and what is
 * damaged. This is the entry point of probes/kahadb.
 *
 * The scan works out the store as its broker sees it, without a broker, and without writing to the
 * store. It takes these steps, each in a module of probes/kahadb/scan:
 *
 *   journal_set   lists the files, and gets a file_summary of each, from the cache if it can
 *   damage        reports corrupt ranges, missing files and signs of two writers
 *   replay        plays the summaries into the set of pending messages
 *   reconcile     corrects that set by db.data, for deletions whose records are gone
 *   file_usage    sums up what refers to each file
 *   gc_model      simulates the broker's clean-up on those sums
 *   pins          reports what keeps each file, and what a purge would free
 *
 * The result is a StoreScan. The StoreScanner keeps the larger state behind that result, so that an
 * action can read the pending messages or forecast a purge, and so that corrections and
 * durable_backlog can build on it. Only one thread may use a scanner. A `target` is named as in
 * model/scan.h: queue://orders, topic://prices or CLIENT:NAME. */
#ifndef AMQTOP_KAHADB_SCAN_STORE_SCANNER_H
#define AMQTOP_KAHADB_SCAN_STORE_SCANNER_H

#include "probes/kahadb/scan/gc_model.h"
#include "probes/kahadb/source/block_cache.h"

typedef struct {
    StoreScan *scan;
    JournalSet journals;
    Replay replay;
    FileUsage usage;
    GcResult baseline; /* the clean-up with nothing purged */

    /* Copied from the arguments of the scan, into the arena of `journals`. */
    const char *pair, *index_directory, *tx_store;
    /* The replay was reconciled with db.data, and follows it where the journals cannot tell. */
    bool index_trusted;
} StoreScanner;

typedef struct {
    const char *pair; /* whose state directory has the cache; NULL for a local directory */
    bool contested;   /* two brokers have written to the index, so it is not trusted */
} StoreScannerOptions;

/* Returns NULL if the store could not be read; damage is no failure. `source` is borrowed. */
StoreScanner *store_scanner_open(KahaSource *source, const KahaStore *store,
                                 StoreScannerOptions options, Error *error);
void store_scanner_free(StoreScanner *scanner); /* takes NULL */

/* Closes the source's SSH session, of which sshd allows few. The next read opens another. */
void store_scanner_disconnect(StoreScanner *scanner);

/* The result is borrowed. shared_retain() keeps it beyond the life of the scanner. */
const StoreScan *store_scanner_result(const StoreScanner *scanner);

typedef ARRAY(uint32_t) PendingIndexes; /* into the replay's `messages` */

/* Lists the target's pending messages in order, each once. The caller frees `items`. */
PendingIndexes store_scanner_pending(const StoreScanner *scanner, const char *target);

/* Receives the KAHA_ADD or KAHA_UPDATE of one message, whose `payload` is OpenWire. The record is
 * valid until the call returns. Returning false stops with `error`. */
typedef bool PendingVisitor(void *context, const KahaRecord *record, Error *error);

/* Reads the target's pending messages in the order in which the broker accepted them. An unknown
 * target has none. `*gone` counts those whose record was deleted or overwritten since the scan. */
bool store_scanner_read_pending(StoreScanner *scanner, const char *target, PendingVisitor *visit,
                                void *context, Number *gone, Error *error);

/* Reads a subscription's SubscriptionInfo, in OpenWire. The result lasts as long as the scanner,
 * and has no `data` if the record cannot be read. */
ByteSpan store_scanner_read_subscription(StoreScanner *scanner, const char *target);

/* What a forecast takes away. A queue's messages are acknowledged. A subscription is removed,
 * unless only some of its messages are chosen. */
typedef struct {
    const char *target;
    Number first;         /* if above 0, only this many from the head of the queue */
    const Strings *ids;   /* if not NULL, only the messages with these ids */
    WallTime sent_before; /* if above 0, only the messages sent before this time */
    bool at_most; /* a selector may leave some of these messages; this changes only the wording */
    bool transacted; /* amqtop's own consumer acknowledges the messages, in transactions */
} PurgeScope;

typedef struct {
    Number messages;
    ARRAY(Number) files; /* the ids of the files that the clean-up deletes only after the purge */
    Number bytes_freed;  /* the total length of those files */
    Number ack_bytes;    /* about how much the broker writes to the journal */
    bool acks_stay;      /* the acks refer to files that stay, so the store keeps the acks too */
} PurgeForecast;

PurgeForecast store_scanner_forecast(const StoreScanner *scanner, Arena *arena, PurgeScope scope);

enum { RECORD_BLOCK_BYTES = 1024 * 1024 };

/* Indexes into the replay's `messages` and the usage's `owners`: a backlog has this message. */
typedef struct {
    uint32_t message;
    uint32_t owner;
} BacklogEntry;

typedef ARRAY(BacklogEntry) BacklogEntries;

/* Lists the row's pending messages in order. A topic's message is listed once for each of its
 * subscriptions. The caller frees `items`. */
BacklogEntries store_scanner_backlog(const StoreScanner *scanner, size_t row);

/* How many of the target's first pending messages have records of exactly `bytes` in total, which
 * is the figure that a broker gives as StoreMessageSize. UNKNOWN if no count fits. */
Number store_scanner_count_first(const StoreScanner *scanner, const char *target, Number bytes);

/* Reads a message's record from the file at `path`. The record is valid until the next read of
 * `blocks`. `record->whole` is empty if the record is no longer there. */
bool pending_read_record(BlockCache *blocks, const char *path, const PendingMessage *message,
                         KahaRecord *record, Error *error);

/* Replays as a broker without an index does. The caller frees `replay` even on failure. */
bool store_scanner_simulate_rebuild(const StoreScanner *scanner, Replay *replay, Error *error);

#endif
