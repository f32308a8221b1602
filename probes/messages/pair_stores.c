#include "probes/messages/pair_stores.h"

#include "probes/base/path.h"
#include "probes/base/str.h"
#include "probes/checks/findings/backlog.h"
#include "probes/checks/mkahadb.h"
#include "probes/checks/roles/broker_facts.h"
#include "probes/checks/stores.h"
#include "probes/model/names.h"
#include "probes/openwire/jms.h"

KahaSource *scan_source(const BrokerLinks *links, const Observations *observed,
                        KahaSourceOptions options, Error *error)
{
    const ProcessTable *table = observed->table;
    const char *broker = links->config->name;
    if (!links->ssh)
        error_set(error, ERROR_FAILED, "the journals are read over SSH; set `ssh` for %s", broker);
    else if (!table || table->reading.error.kind)
        error_set(error, ERROR_UNREACHABLE, "the host of %s is unreachable: %s", broker,
                  table ? table->reading.error.text : "it has not answered yet");
    else
        return kaha_source_ssh(links->ssh, table->own ? table->own->pid : UNKNOWN, table->sudo_user,
                               options);
    return NULL;
}

static const char *index_directory_of(Arena *arena, const BrokerXml *xml, const Store *store)
{
    if (store->kind == STORE_KAHADB)
        return xml->index;
    FOR_EACH (const StoreFilter, filter, xml->filters) {
        if (filter->per_destination && store->kind == STORE_PER_DESTINATION && filter->index)
            return path_resolve(arena, filter->index, store->directory);
        if (str_equal(mkahadb_name(filter->kind, filter->pattern).text, store->directory))
            return filter->index;
    }
    return NULL;
}

KahaStore scan_kaha_store(Arena *arena, const Observations *observed, const Store *store)
{
    const Installation *installation = observed->table ? observed->table->installation : NULL;
    KahaStore kaha_store = {store->directory, .path = store->path};
    if (installation)
        kaha_store.index_directory = index_directory_of(arena, &installation->xml, store);
    if (store->kind != STORE_KAHADB)
        kaha_store.tx_store = path_resolve(arena, observed_store(observed), "txStore");
    return kaha_store;
}

StoreScanner *scan_store(KahaSource *source, const Snapshot *snapshot, const Observations *observed,
                         const Store *store, Error *error)
{
    if (store->kind == STORE_SCHEDULER) {
        error_set(error, ERROR_FAILED,
                  "the scheduler's store has jobs, which amqtop does not read");
        return NULL;
    }
    Arena *arena = arena_new();
    KahaStore kaha_store = scan_kaha_store(arena, observed, store);
    StoreScannerOptions options = {snapshot->pair, snapshot->contested == YES};
    StoreScanner *scanner = store_scanner_open(source, &kaha_store, options, error);
    arena_free(arena);
    return scanner;
}

static void show_progress(void *access, Number done, Number total)
{
    enum { MEBIBYTE = 1 << 20 };
    if (total >= MEBIBYTE)
        access_progress(access, done / MEBIBYTE, total / MEBIBYTE, "MiB of journals");
}

KahaSourceOptions scan_options(const PairAccess *access)
{
    union {
        const PairAccess *access;
        void *context;
    } unchanged = {access};
    return (KahaSourceOptions){access->cancel, access->pair->thresholds.journal_rate, show_progress,
                               unchanged.context};
}

/* The store that the mKahaDB filters send the destination's messages to, or NULL if uncertain. */
static const Store *expected_store(const Catalog *catalog, const char *destination)
{
    const DestinationRow *row = NULL;
    const char *queue = queue_in_address(destination);
    for (size_t broker = 0; queue && !row && broker < PAIR_SIZE; broker++)
        row = catalog_destination(catalog, broker, DESTINATION_QUEUE, queue);
    FOR_EACH (const SubscriptionRow, each, catalog->subscriptions)
        if (!queue && subscription_has_key(each->subscription, destination))
            row = subscription_topic_row(catalog, each);
    /* A broker may list a subscription's wildcard as a topic, which has none of the messages. */
    if (!row || (!queue && !jms_check_name(row->destination->name, &(Error){0})))
        return NULL;
    return row->store_ambiguous ? NULL : row->store;
}

bool stores_holding(Arena *arena, const Catalog *catalog, const char *target, StoreList *stores,
                    Error *error)
{
    const Store *expected = target ? expected_store(catalog, target) : NULL;
    *stores = (StoreList){0};
    FOR_EACH (const Store, store, catalog->stores)
        if (expected
                ? store == expected
                : store_has_destinations(store) && store->broker == catalog->stores.items[0].broker)
            *ARRAY_PUSH(arena, *stores) = store;
    return stores->count || FAIL(error, ERROR_FAILED, "%s",
                                 catalog->stores_state.absent
                                     ? catalog->stores_state.note
                                     : "no message store was found; amqtop doctor shows why");
}
