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
    const char *name;    /* queue://orders, topic://prices, or CLIENT:NAME */
    const char *topic;   /* of a subscription: topic://prices, or the first if it has several */
    Number pending;      /* for a topic, the messages that any subscription has yet to take */
    Number bytes;        /* of their records */
    WallTime oldest;     /* when the oldest was sent; or UNKNOWN */
    Number files_pinned; /* by its messages or its record, or by acks that these keep */
    Number frees_files;  /* if it alone were emptied; a subscription, removed */
    Number ack_bytes;    /* that this would write */
} ScannedDestination;

typedef enum {
    PIN_MESSAGE,
    PIN_SUBSCRIPTION,
    PIN_TRANSACTION,
    PIN_ACK,
    PIN_METADATA,
    PIN_CURRENT,
} PinKind;

/* One reason why the broker's clean-up keeps a file. */
typedef struct {
    PinKind kind;
    const char *name; /* a tenant's, a transaction's, or words; for acks, that of their cause */
    Number count;     /* of messages, or of a transaction's operations; else UNKNOWN */
    WallTime oldest;  /* or UNKNOWN */
    Number acks_for;  /* PIN_ACK: the kept file that its acks or commits refer to */
    Number cause;     /* PIN_ACK: the file at the end of that chain, which `name` holds */
} FilePin;

typedef struct {
    Number id;                /* the N of db-N.log */
    Number bytes, used_bytes; /* its length, and where its last batch ends */
    Number compacted_from;    /* the file whose acks were copied into it, or UNKNOWN */
    ARRAY(FilePin) pins;      /* the weightiest first; none if the clean-up will delete it */
    bool damaged;
} ScannedFile;

typedef enum {
    FLAW_CHECKSUM,    /* a whole batch whose checksum is wrong */
    FLAW_UNREADABLE,  /* bytes that are no batch, or a record that is no command */
    FLAW_OVERWRITTEN, /* another write ended in here, and intact batches follow */
    FLAW_CUT,         /* a file that ends too soon */
    FLAW_MISSING,     /* a file that the index or the acks refer to */
    FLAW_TAIL,        /* no damage: the current file's last batch is half written */
    FLAW_LEFTOVER,    /* no damage: stray bytes after the end marker, which no broker reads */
} FlawKind;

typedef struct {
    FlawKind kind;
    Number file;
    Number offset, length; /* UNKNOWN for a missing file */
    const char *text;      /* a whole sentence, which names the file */
} Flaw;

typedef ARRAY(Flaw) Flaws;

/* Each time a broker opens a store, it writes the date. */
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

/* A tenant that an index rebuild would change. */
typedef struct {
    ScannedKind kind;
    const char *name;
    Number now, rebuilt; /* messages; UNKNOWN where the tenant does not exist */
    const char *text;    /* the same as a sentence */
} RebuildChange;

typedef struct {
    const char *directory; /* as in a Store */
    const char *path;
    WallTime scanned_at;
    Number bytes_read, files_cached; /* what the scan cost, and what it was spared */

    ARRAY(ScannedFile) files;               /* by id */
    ARRAY(ScannedDestination) destinations; /* those that hold most first */
    ARRAY(OpenTransaction) transactions;
    ARRAY(StoreOpening) openings; /* oldest first */
    Flaws damage;
    Flaws harmless_flaws; /* the flaws that are no damage */
    Strings two_writers;  /* the signs of them, as sentences */

    /* Damage inside a batch that has no checksum (checksumJournalFiles="false") is not found. */
    Number batches, unchecked_batches;

    /* Only the index records the OpenWire version with which a broker reads and writes the store.
     * `readable_version` is the one for a new index: the same if it reads every pending message and
     * subscription, and else one that does. Each is UNKNOWN if nothing tells, or if none does. */
    Number openwire_version, readable_version;
    const char *version_problem; /* why a broker cannot read some of them; or NULL */

    /* Why the index was not compared with the journals; else NULL. Without it, the tenants are
     * those of a replay, and may include some that were deleted. */
    const char *index_problem;
    const char *rebuild_problem; /* why a rebuild would fail or load damaged records; or NULL */
    bool rebuild_known;          /* false with no index, or if the store was being written to */
    ARRAY(RebuildChange) rebuild_changes;
} StoreScan;

/* A scan that is under way, or has ended. A shared value. */
typedef struct {
    Number done, total;    /* bytes; `total` is 0 until the files have been listed */
    Error error;           /* why it failed */
    const StoreScan *scan; /* once it has succeeded */
} ScanProgress;

/* What is remembered of a store's latest scan. */
typedef struct {
    const char *path;
    WallTime scanned_at;
    Number files;
    const char *holder; /* of the most files: a tenant or a transaction; NULL if there is none */
    Number files_pinned;
    Number frees_files, pending; /* UNKNOWN for a transaction */
    WallTime oldest;             /* or UNKNOWN */
    const char *deepest;         /* the queue or subscription with the most messages, or NULL */
    Number deepest_pending;
} ScanSummary;

/* A shared value. */
typedef struct {
    ARRAY(ScanSummary) stores;
} ScanSummaries;

ScanSummary scan_summarize(const StoreScan *scan); /* it borrows from the scan */

/* The words of the contract: "message", "ack". */
const char *pin_kind_name(PinKind kind);
const char *scanned_kind_name(ScannedKind kind);
const char *flaw_kind_name(FlawKind kind);

const ScannedDestination *scan_destination(const StoreScan *scan, const char *name); /* or NULL */
const ScannedFile *scan_file(const StoreScan *scan, Number id);                      /* or NULL */

#endif
