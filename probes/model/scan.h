/* What a scan of a store's journals found. A StoreScan is a shared value. */
#ifndef AMQTOP_MODEL_SCAN_H
#define AMQTOP_MODEL_SCAN_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/error.h"
#include "probes/base/number.h"

typedef enum { SCANNED_QUEUE, SCANNED_TOPIC, SCANNED_SUBSCRIPTION } ScannedKind;

/* A destination or a durable subscription. */
typedef struct {
    ScannedKind kind;
    const char *name;  /* queue://orders, topic://prices, or CLIENT:NAME */
    const char *topic; /* of a subscription: topic://prices, or the first if it has several */
    Number pending;    /* for a topic, the messages that any subscription has yet to acknowledge */
    Number bytes;      /* the size of those messages' journal records */
    WallTime oldest;   /* when the oldest message was sent; or UNKNOWN */
    /* By its messages, by its subscription record, or by acks for such files. */
    Number files_pinned;
    Number frees_files; /* files that would go if only this queue or subscription were removed */
    Number ack_bytes;   /* what the broker would write to the journal for that removal */
} ScannedDestination;

typedef enum {
    PIN_MESSAGE,
    PIN_SUBSCRIPTION,
    PIN_TRANSACTION,
    PIN_ACK,
    PIN_METADATA,
    PIN_CURRENT,
} PinKind;

/* One reason why the broker's clean-up keeps a journal file. */
typedef struct {
    PinKind kind;
    const char *name; /* a destination, a transaction or a phrase; for PIN_ACK, what pins `cause` */
    Number count;     /* of messages, or of a transaction's operations; else UNKNOWN */
    WallTime oldest;  /* or UNKNOWN */
    Number acks_for;  /* PIN_ACK: the pinned file that this file's acks or commits refer to */
    Number cause;     /* PIN_ACK: the file at the end of that chain of references */
} FilePin;

typedef struct {
    Number id;                /* the N of db-N.log */
    Number bytes, used_bytes; /* the file's length, and the end of its last batch */
    Number compacted_from;    /* the file whose acks were copied into this one, or UNKNOWN */
    ARRAY(FilePin) pins; /* the most important first; none if the clean-up will delete the file */
    bool damaged;
} ScannedFile;

typedef enum {
    FLAW_CHECKSUM,    /* a complete batch whose checksum is wrong */
    FLAW_UNREADABLE,  /* bytes that are not a batch, or a record that is not a command */
    FLAW_OVERWRITTEN, /* another writer overwrote this range, and intact batches follow */
    FLAW_CUT,         /* a truncated file */
    FLAW_MISSING,     /* a missing file that the index or the acks refer to */
    FLAW_TAIL,        /* harmless: the current file's last batch is half written */
    FLAW_LEFTOVER,    /* harmless: stray bytes after the end marker, which no broker reads */
} FlawKind;

typedef struct {
    FlawKind kind;
    Number file;
    Number offset, length; /* UNKNOWN for a missing file */
    const char *text;      /* a whole sentence, which names the file */
} Flaw;

typedef ARRAY(Flaw) Flaws;

/* The record with the date that a broker writes each time it opens a store. */
typedef struct {
    Number file, offset;
    const char *date; /* as that broker wrote it, in its own time zone */
} StoreOpening;

typedef struct {
    const char *name;
    bool prepared;
    Number adds, acks;
    Number first_file, last_file;
} OpenTransaction;

/* A destination or a subscription that an index rebuild would change. */
typedef struct {
    ScannedKind kind;
    const char *name;
    Number now, rebuilt; /* messages; UNKNOWN if it does not exist now, or after the rebuild */
    const char *text;    /* the change as a sentence */
} RebuildChange;

typedef struct {
    const char *directory; /* as in a Store */
    const char *path;
    WallTime scanned_at;
    Number bytes_read, files_cached; /* what the scan read, and what it took from the cache */

    ARRAY(ScannedFile) files;               /* sorted by id */
    ARRAY(ScannedDestination) destinations; /* those that pin the most files first */
    ARRAY(OpenTransaction) transactions;
    ARRAY(StoreOpening) openings; /* oldest first */
    Flaws damage;
    Flaws harmless_flaws;
    Strings two_writers; /* signs that two brokers wrote to the store, as sentences */

    /* Damage inside a batch that has no checksum (checksumJournalFiles="false") is not found. */
    Number batches, unchecked_batches;

    /* Only the index records the OpenWire version in which a broker reads and writes the store.
     * `readable_version` is the version for a new index. It equals `openwire_version` if that can
     * read every pending message and subscription; otherwise it is a version that can. Each is
     * UNKNOWN if there is no evidence, or no such version. */
    Number openwire_version, readable_version;
    const char *version_problem; /* why a broker cannot read some of those records; or NULL */

    /* Why the index was not compared with the journals; or NULL. Without the index, `destinations`
     * comes from a replay alone, and may include deleted destinations. */
    const char *index_problem;
    const char *rebuild_problem; /* why a rebuild would fail or load damaged records; or NULL */
    bool rebuild_known;          /* false without an index, or if the store was being written to */
    ARRAY(RebuildChange) rebuild_changes;
} StoreScan;

/* A scan that is under way, or has ended. A shared value. */
typedef struct {
    Number done, total;    /* bytes; `total` is 0 until the files have been listed */
    Error error;           /* set if the scan failed */
    const StoreScan *scan; /* set once the scan has succeeded */
} ScanProgress;

/* What is saved of a store's latest scan. */
typedef struct {
    const char *path;
    WallTime scanned_at;
    Number files;
    /* The queue, subscription or transaction that pins the most files; or NULL. */
    const char *holder;
    Number files_pinned;
    Number frees_files, pending; /* of `holder`; UNKNOWN for a transaction */
    WallTime oldest;             /* or UNKNOWN */
    const char *deepest;         /* the queue or subscription with the most messages, or NULL */
    Number deepest_pending;
} ScanSummary;

/* A shared value. */
typedef struct {
    ARRAY(ScanSummary) stores;
} ScanSummaries;

ScanSummary scan_summarize(const StoreScan *scan); /* borrows the scan's strings */

/* The names that the JSON output uses, such as "message" and "ack". */
const char *pin_kind_name(PinKind kind);
const char *scanned_kind_name(ScannedKind kind);
const char *flaw_kind_name(FlawKind kind);

const ScannedDestination *scan_destination(const StoreScan *scan, const char *name); /* or NULL */
const ScannedFile *scan_file(const StoreScan *scan, Number id);                      /* or NULL */

#endif
