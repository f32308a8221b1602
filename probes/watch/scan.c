#include "probes/watch/scan.h"

#include "probes/base/path.h"
#include "probes/base/str.h"
#include "probes/checks/mkahadb.h"
#include "probes/checks/roles/broker_facts.h"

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

StoreScanner *scan_store(KahaSource *source, const Snapshot *snapshot, const Observations *observed,
                         const Store *store, Error *error)
{
    if (store->kind == STORE_SCHEDULER) {
        error_set(error, ERROR_FAILED,
                  "the scheduler's store has jobs, which amqtop does not read");
        return NULL;
    }
    Arena *arena = arena_new();
    const Installation *installation = observed->table ? observed->table->installation : NULL;
    KahaStore kaha_store = {store->directory, .path = store->path};
    if (installation)
        kaha_store.index_directory = index_directory_of(arena, &installation->xml, store);
    if (store->kind != STORE_KAHADB)
        kaha_store.tx_store = path_resolve(arena, observed_store(observed), "txStore");
    StoreScannerOptions options = {snapshot->pair, snapshot->contested == YES};
    StoreScanner *scanner = store_scanner_open(source, &kaha_store, options, error);
    arena_free(arena);
    return scanner;
}
