/* Opens the pair's stores for a journal scan, and finds the ones that hold a destination. */
#ifndef AMQTOP_MESSAGES_PAIR_STORES_H
#define AMQTOP_MESSAGES_PAIR_STORES_H

#include "probes/kahadb/scan/store_scanner.h"
#include "probes/messages/pair_access.h"

/* Gives access to the files of a broker's host, as the broker's process sees them. NULL on
 * failure; otherwise the caller frees the source. */
KahaSource *scan_source(const BrokerLinks *links, const Observations *observed,
                        KahaSourceOptions options, Error *error);

/* `observed` belongs to the store's broker. NULL on failure; otherwise the caller frees the
 * scanner. */
StoreScanner *scan_store(KahaSource *source, const Snapshot *snapshot, const Observations *observed,
                         const Store *store, Error *error);

/* The store as the broker has it. The strings are in the arena, or borrowed from the arguments. */
KahaStore scan_kaha_store(Arena *arena, const Observations *observed, const Store *store);

/* Reads at the pair's `journal_rate`, and reports to `access`, which must outlive the source. */
KahaSourceOptions scan_options(const PairAccess *access);

typedef ARRAY(const Store *) StoreList;

/* The stores that may hold `target`, which is queue://orders or CLIENT:NAME. With NULL, all that
 * hold any messages. Finding none is an error. */
bool stores_holding(Arena *arena, const Catalog *catalog, const char *target, StoreList *stores,
                    Error *error);

#endif
