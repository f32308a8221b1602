/* The pair's destinations, subscriptions and stores, combined from Jolokia and SSH on both brokers.
 * A Catalog is a shared value. It is replaced only when a source changes, so an unchanged address
 * means unchanged rows. */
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
    size_t broker;         /* the index of the broker that reported this store */
    const char *directory; /* within the store directory; "." for a plain KahaDB */
    const char *path;      /* on the broker's host */
    const char *filter;    /* such as queue://Q.>; NULL if none, or if the name was truncated */
    const char *label;     /* for people: "queue Q.>", "everything else" */
    Number journal_files;
    Number used_bytes;     /* written to the journals */
    Number apparent_bytes; /* of the journals, as `ls` shows them: they are preallocated */
    Number index_bytes;
    Millis measured_at;      /* when `used_bytes` was measured */
    bool measured_by_broker; /* false: by disk blocks, which preallocation may inflate */
    Trend growth;            /* of used_bytes */
    Number destinations;     /* in this store, without advisory topics */
    Number messages;         /* in the store's queues */
    const ScanSummary *scan; /* the latest scan of the journals, or NULL */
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
    bool known;       /* false: the list could not be read, which is not the same as empty */
    Millis read_at;   /* when the oldest source of the list was read */
    Millis stale_at;  /* when the next reading is overdue; views then show the list's age */
    const char *note; /* why the list is unknown, old or incomplete, and the fix; or NULL */
    bool absent;      /* it is not known because there is no such list, as `note` says */
} ListState;

typedef struct {
    ARRAY(DestinationRow) destinations; /* sorted by broker, then as in the Inventory */
    ARRAY(SubscriptionRow) subscriptions;
    ARRAY(Store) stores; /* sorted by broker, then directory */
    ListState destinations_state, subscriptions_state, stores_state;
    const Inventory *inventories[PAIR_SIZE]; /* NULL for a broker that contributes no rows */
    bool both_brokers;                       /* rows come from two brokers: a split-brain */
} Catalog;

/* These do a binary search, and return NULL if `broker` has no such item. */
const DestinationRow *catalog_destination(const Catalog *catalog, size_t broker,
                                          DestinationKind kind, const char *name);
const Store *catalog_store(const Catalog *catalog, size_t broker, const char *directory);

int catalog_compare_stores(const void *a, const void *b); /* the order of `stores` */

#endif
