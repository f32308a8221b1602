#include "actions/common/journals.h"

#include "probes/history/scan_summaries.h"
#include "probes/messages/pair_stores.h"
#include "probes/watch/observation_store.h"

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
    observations_set_scans(watch_observations(task->watch),
                           scan_summaries_add(task->pair->name, store_scanner_result(scanner)));
    return task_defer(task, free_scanner, scanner);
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
    StoreScanners scanned = {0};
    StoreList stores;
    *scanners = scanned;
    if (!stores_holding(task->arena, task->planned.snapshot->catalog, destination, &stores, error))
        return false;
    FOR_EACH (const Store *, store, stores)
        if (!(*ARRAY_PUSH(task->arena, scanned) = journals_scan(task, *store, error)))
            return false;
    *scanners = scanned;
    return true;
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
