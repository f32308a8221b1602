/* The pair's destinations, subscriptions and stores, joined from both brokers and both links.
 * A shared value, replaced only when one of its sources is: its address tells if rows changed. */
#ifndef AMQTOP_MODEL_CATALOG_H
#define AMQTOP_MODEL_CATALOG_H

#include "probes/config/pair.h"
#include "probes/model/mbeans.h"
#include "probes/model/scan.h"

typedef enum {
    STORE_KAHADB,          /* a plain KahaDB */
    STORE_FILTERED,        /* a store of mKahaDB, chosen by a filter */
    STORE_CATCH_ALL,       /* the mKahaDB store for everything else */
    STORE_PER_DESTINATION, /* a store that mKahaDB made for one destination */
    STORE_TRANSACTIONS,    /* mKahaDB's txStore */
    STORE_SCHEDULER,
} StoreKind;

typedef struct {
    StoreKind kind;
    size_t broker;         /* whose view of it this is: an index into the pair */
    const char *directory; /* within the store's folder; "." for a plain KahaDB */
    const char *path;      /* on the broker's host */
    const char *filter;    /* such as queue://Q.>; NULL if it has none, or the name was cut */
    const char *label;     /* for people: "queue Q.>", "everything else" */
    Number journal_files;
    Number used_bytes;     /* written to the journals */
    Number apparent_bytes; /* of the journals, as `ls` shows them: they are preallocated */
    Number index_bytes;
    Millis measured_at;      /* of used_bytes */
    bool measured_by_broker; /* else by the blocks on disk, which preallocation may inflate */
    Trend growth;            /* of used_bytes */
    Number destinations;     /* that live in it, advisories aside */
    Number messages;         /* in its queues */
    const ScanSummary *scan; /* of the latest scan of its journals; NULL if there has been none */
} Store;

typedef struct {
    size_t broker;
    const Destination *destination;
    bool dlq;
    const Store *store;   /* NULL if unknown */
    bool store_ambiguous; /* two filters tie, and the broker may have picked the other */
} DestinationRow;

typedef struct {
    size_t broker;
    const Subscription *subscription;
} SubscriptionRow;

typedef struct {
    bool known;       /* false: could not be read, which is not the same as empty */
    Millis read_at;   /* of the oldest source that is in the list */
    Millis stale_at;  /* when its next reading is overdue: from then on, show its age */
    const char *note; /* why it is unknown, old or incomplete, and the mend; else NULL */
} ListState;

typedef struct {
    ARRAY(DestinationRow) destinations; /* by broker, then as in its Inventory */
    ARRAY(SubscriptionRow) subscriptions;
    ARRAY(Store) stores; /* by broker, then directory */
    ListState destinations_state, subscriptions_state, stores_state;
    const Inventory *inventories[PAIR_SIZE]; /* NULL for a broker that gives no rows */
    bool both_brokers;                       /* rows come from two brokers: a split-brain */
} Catalog;

/* Each is a binary search, and gives NULL if `broker` has no such thing. */
const DestinationRow *catalog_destination(const Catalog *catalog, size_t broker,
                                          DestinationKind kind, const char *name);
const Store *catalog_store(const Catalog *catalog, size_t broker, const char *directory);

int catalog_compare_stores(const void *a, const void *b); /* their order, for qsort() */

/* When the message at the head of each dead letter queue was sent. A shared value. */
typedef struct {
    size_t broker;
    const char *queue;
    WallTime sent_at; /* or UNKNOWN */
} DlqHead;

typedef struct {
    Reading reading;
    ARRAY(DlqHead) heads;
} DlqHeads;

#endif
