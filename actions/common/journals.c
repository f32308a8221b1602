#include "actions/common/journals.h"

#include "probes/base/shared.h"
#include "probes/checks/findings/backlog.h"
#include "probes/checks/stores.h"
#include "probes/history/scan_summaries.h"
#include "probes/model/names.h"
#include "probes/openwire/jms.h"
#include "probes/watch/scan.h"

enum { MEBIBYTE = 1 << 20 };

static void free_source(void *source)
{
    kaha_source_free(source);
}

static void free_scanner(void *scanner)
{
    store_scanner_free(scanner);
}

static void show_progress(void *task, Number done, Number total)
{
    if (total >= MEBIBYTE)
        step_progress(task, done / MEBIBYTE, total / MEBIBYTE, "MiB of journals");
}

static KahaSourceOptions source_options(Task *task)
{
    return (KahaSourceOptions){task->cancel, task->pair ? task->pair->thresholds.journal_rate : 0,
                               show_progress, task};
}

KahaSource *journals_source(Task *task, size_t broker, Error *error)
{
    KahaSource *source =
        scan_source(&task->links[broker], &task->now.observed[broker], source_options(task), error);
    return source ? task_defer(task, free_source, source) : NULL;
}

StoreScanner *journals_scan(Task *task, const Store *store, Error *error)
{
    KahaSource *source = journals_source(task, store->broker, error);
    const PairState *now = &task->now;
    StoreScanner *scanner =
        source ? scan_store(source, now->snapshot, &now->observed[store->broker], store, error)
               : NULL;
    if (source)
        kaha_source_disconnect(source);
    if (!scanner)
        return NULL;
    shared_release(scan_summaries_add(task->pair->name, store_scanner_result(scanner)));
    return task_defer(task, free_scanner, scanner);
}

/* The store that the mKahaDB filters send the destination's messages to, or NULL if uncertain. */
static const Store *expected_store(const Task *task, const char *destination)
{
    const Catalog *catalog = task->planned.snapshot->catalog;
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

typedef struct {
    const char *destination;
    StoreScanner *found;
    bool has_messages; /* `found` has pending messages of the destination. */
} StoreSearch;

/* A store without the destination is kept only until a better one is found. After a change of
 * filters, or with a wildcard, the messages can be in two stores. Then neither scan is complete. */
static bool consider_store(StoreSearch *search, StoreScanner *scanner, Error *error)
{
    if (!scanner)
        return false;
    const StoreScan *scan = store_scanner_result(scanner);
    const ScannedDestination *destination = scan_destination(scan, search->destination);
    if (destination && destination->pending && search->has_messages)
        return FAIL(
            error, ERROR_FAILED, "%.200s has messages in two stores, %s and %s; read one at a time",
            search->destination, store_scanner_result(search->found)->directory, scan->directory);
    if (!search->found || (destination && !search->has_messages)) {
        search->found = scanner;
        search->has_messages = destination && destination->pending;
    }
    return true;
}

bool journals_scan_each(Task *task, const char *destination, StoreScanners *scanners, Error *error)
{
    const Catalog *catalog = task->planned.snapshot->catalog;
    const Store *expected = expected_store(task, destination);
    StoreScanners scanned = {0};
    *scanners = scanned;
    FOR_EACH (const Store, store, catalog->stores) {
        bool wanted = expected ? store == expected
                               : store_has_destinations(store) &&
                                     store->broker == catalog->stores.items[0].broker;
        if (wanted && !(*ARRAY_PUSH(task->arena, scanned) = journals_scan(task, store, error)))
            return false;
    }
    *scanners = scanned;
    return scanned.count ||
           FAIL(error, ERROR_FAILED, "no message store was found; amqtop doctor shows why");
}

StoreScanner *journals_scan_for(Task *task, const char *destination, Error *error)
{
    StoreScanners scanners;
    StoreSearch search = {.destination = destination};
    if (!journals_scan_each(task, destination, &scanners, error))
        return NULL;
    FOR_EACH (StoreScanner *, scanner, scanners)
        if (!consider_store(&search, *scanner, error))
            return NULL;
    return search.found;
}

StoreScanner *journals_scan_directory_for(Task *task, const char *directory,
                                          const char *destination, Error *error)
{
    KahaSource *source = task_defer(task, free_source, kaha_source_local(source_options(task)));
    KahaStores stores;
    if (!kaha_find_stores(source, task->arena, kaha_local_path(task->arena, directory), &stores,
                          error))
        return NULL;
    StoreSearch search = {.destination = destination};
    FOR_EACH (const KahaStore, store, stores) {
        StoreScanner *scanner = store_scanner_open(source, store, (StoreScannerOptions){0}, error);
        if (!consider_store(&search, scanner ? task_defer(task, free_scanner, scanner) : NULL,
                            error))
            return NULL;
    }
    return search.found;
}
