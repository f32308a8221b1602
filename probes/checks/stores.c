#include "probes/checks/stores.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/checks/mkahadb.h"

typedef ARRAY(Store) Stores;

static const BrokerXml NO_XML;

static const BrokerXml *xml_of(BrokerSources sources)
{
    return sources.installation ? &sources.installation->xml : &NO_XML;
}

static Store *find(Store *stores, size_t count, size_t broker, const char *directory)
{
    Store key = {.broker = broker, .directory = directory};
    return count ? bsearch(&key, stores, count, sizeof key, catalog_compare_stores) : NULL;
}

static void name_by_filter(Arena *arena, Store *store, const StoreFilter *filter)
{
    const char *kind = filter->kind == DESTINATION_TOPIC ? "topic" : "queue";
    if (!filter->pattern) {
        store->kind = STORE_CATCH_ALL;
        store->label = "everything else";
        return;
    }
    store->filter = arena_printf(arena, "%s://%s", kind, filter->pattern);
    store->label = arena_printf(arena, "%s %s", kind, filter->pattern);
}

static void name_child(Arena *arena, Store *store, const BrokerXml *xml)
{
    store->kind = STORE_FILTERED;
    bool per_destination = false;
    FOR_EACH (const StoreFilter, filter, xml->filters) {
        per_destination = per_destination || filter->per_destination;
        if (!filter->per_destination &&
            str_equal(mkahadb_name(filter->kind, filter->pattern).text, store->directory)) {
            name_by_filter(arena, store, filter);
            return;
        }
    }
    StoreFilter filter;
    if (per_destination)
        store->kind = STORE_PER_DESTINATION;
    if (mkahadb_read_name(arena, store->directory, &filter))
        name_by_filter(arena, store, &filter);
    else
        store->label =
            arena_printf(arena, "...%s (name cut)", mkahadb_decode(arena, store->directory));
}

/* mKahaDB's directories are recognised by their names. Any other directory below the store, such as
 * a copy that someone left there, is not a store. */
static bool is_child_name(const char *name)
{
    return strchr(name, '#') || strlen(name) == MKAHADB_NAME_LIMIT;
}

static bool name_store(Arena *arena, Store *store, const BrokerXml *xml, bool may_be_plain)
{
    store->directory = path_name(store->path);
    if (str_equal(store->path, xml->scheduler)) {
        store->kind = STORE_SCHEDULER;
        store->directory = store->label = "scheduler";
    } else if (xml->adapter != ADAPTER_KAHADB && str_equal(store->directory, "txStore")) {
        store->kind = STORE_TRANSACTIONS;
        store->label = "txStore";
    } else if (xml->adapter != ADAPTER_KAHADB && is_child_name(store->directory)) {
        name_child(arena, store, xml);
    } else if (may_be_plain) {
        store->kind = STORE_KAHADB;
        store->directory = ".";
        store->label = "KahaDB";
    }
    return store->label != NULL;
}

static Store blank_store(size_t broker, const char *path)
{
    return (Store){.broker = broker,
                   .path = path,
                   .journal_files = UNKNOWN,
                   .used_bytes = UNKNOWN,
                   .apparent_bytes = UNKNOWN,
                   .index_bytes = UNKNOWN,
                   .destinations = UNKNOWN,
                   .messages = UNKNOWN};
}

static Number index_bytes_at(const StoreListing *listing, const char *path)
{
    FOR_EACH (const StoreDirectory, directory, listing->directories)
        if (str_equal(directory->path, path))
            return directory->index_bytes;
    return UNKNOWN;
}

static void add_directories(Arena *arena, Stores *stores, size_t broker, BrokerSources sources)
{
    const StoreListing *listing = sources.listing;
    const BrokerXml *xml = xml_of(sources);
    FOR_EACH (const StoreDirectory, directory, listing->directories) {
        Store store = blank_store(broker, directory->path);
        if (!name_store(arena, &store, xml, str_equal(directory->path, listing->path)))
            continue;
        store.journal_files = directory->journal_files;
        store.used_bytes = directory->allocated_bytes;
        store.apparent_bytes = directory->apparent_bytes;
        store.index_bytes = store.kind == STORE_KAHADB && xml->index
                                ? index_bytes_at(listing, xml->index)
                                : directory->index_bytes;
        store.measured_at = listing->reading.answered;
        *ARRAY_PUSH(arena, *stores) = store;
    }
}

/* Journal files that are preallocated with zeros occupy all their blocks, and then only the broker
 * knows how much is used. */
static void prefer_brokers_figure(Store *store, const StoreBean *bean, Millis read_at)
{
    Number used = number_subtract(bean->bytes, store->index_bytes);
    if (used < 0 || store->used_bytes < store->apparent_bytes || used > store->apparent_bytes)
        return;
    store->used_bytes = used;
    store->measured_at = read_at;
    store->measured_by_broker = true;
}

static void add_beans(Arena *arena, Stores *stores, size_t broker, BrokerSources sources)
{
    const Inventory *inventory = sources.inventory;
    size_t listed = stores->count;
    FOR_EACH (const StoreBean, bean, inventory->stores) {
        Store store = blank_store(broker, bean->path);
        name_store(arena, &store, xml_of(sources), true);
        Store *known_store = find(stores->items, listed, broker, store.directory);
        if (known_store) {
            prefer_brokers_figure(known_store, bean, inventory->reading.answered);
            continue;
        }
        store.journal_files = bean->journal_files;
        store.used_bytes = bean->bytes;
        store.measured_at = inventory->reading.answered;
        store.measured_by_broker = true;
        *ARRAY_PUSH(arena, *stores) = store;
    }
}

static void carry_growth(Arena *arena, Store *store, const Catalog *previous)
{
    const Store *before = catalog_store(previous, store->broker, store->directory);
    if (!before || before->measured_by_broker != store->measured_by_broker ||
        known(before->index_bytes) != known(store->index_bytes))
        return;
    Millis elapsed = store->measured_at - before->measured_at;
    store->growth = elapsed ? trend_of_level(arena, before->growth, before->used_bytes,
                                             store->used_bytes, elapsed)
                            : trend_copy(arena, before->growth);
}

static const ScanSummary *latest_scan(const ScanSummaries *scans, const Store *store)
{
    FOR_EACH (const ScanSummary, scan, scans->stores)
        if (str_equal(scan->path, store->path))
            return scan;
    return NULL;
}

void stores_add(Catalog *catalog, size_t broker, BrokerSources sources, const Catalog *previous)
{
    Arena *arena = shared_arena(catalog);
    Stores stores = {0};
    if (sources.listing)
        add_directories(arena, &stores, broker, sources);
    SORT(stores, catalog_compare_stores);
    if (sources.inventory)
        add_beans(arena, &stores, broker, sources);
    SORT(stores, catalog_compare_stores);
    FOR_EACH (Store, store, stores) {
        store->scan = sources.scans ? latest_scan(sources.scans, store) : NULL;
        if (previous)
            carry_growth(arena, store, previous);
        *ARRAY_PUSH(arena, catalog->stores) = *store;
    }
}

bool store_has_destinations(const Store *store)
{
    return store->kind != STORE_TRANSACTIONS && store->kind != STORE_SCHEDULER;
}

/* Without activemq.xml, the filters are derived from the directory names. A name without a wildcard
 * or a comma needs no filter, because route() first looks for a destination's own directory. */
static StoreFilters filters_by_name(Catalog *catalog, size_t broker)
{
    Arena *arena = shared_arena(catalog);
    StoreFilters filters = {0};
    FOR_EACH (const Store, store, catalog->stores) {
        StoreFilter filter;
        if (store->broker == broker && mkahadb_read_name(arena, store->directory, &filter) &&
            (!filter.pattern || strpbrk(filter.pattern, "*>,")))
            *ARRAY_PUSH(arena, filters) = filter;
    }
    return filters;
}

typedef struct {
    Catalog *catalog;
    size_t broker;
    StoreFilters filters;
    Store **of_filter; /* parallel to `filters` */
    bool guessed;      /* the filters were derived from directory names */
} Router;

static Store *store_named(const Router *router, const char *directory)
{
    return find(router->catalog->stores.items, router->catalog->stores.count, router->broker,
                directory);
}

static Store *route(const Router *router, DestinationRow *row)
{
    const Destination *destination = row->destination;
    const StoreFilter *filter = mkahadb_choose(router->filters, destination->kind,
                                               destination->name, &row->store_ambiguous);
    Store *own = NULL;
    if (router->guessed || (filter && filter->per_destination))
        own = store_named(router, mkahadb_name(destination->kind, destination->name).text);
    if (!own)
        return filter ? router->of_filter[filter - router->filters.items] : NULL;
    row->store_ambiguous = false;
    /* The directory name may have been truncated, so the label comes from the destination. */
    name_by_filter(shared_arena(router->catalog), own,
                   &(StoreFilter){destination->kind, .pattern = destination->name});
    return own;
}

static Router router_for(Catalog *catalog, size_t broker, const BrokerXml *xml)
{
    Router router = {catalog, broker, xml->filters, .guessed = !xml->filters.count};
    if (router.guessed)
        router.filters = filters_by_name(catalog, broker);
    router.of_filter = arena_alloc(shared_arena(catalog), router.filters.count, sizeof(Store *));
    for (size_t i = 0; i < router.filters.count; i++) {
        const StoreFilter *filter = &router.filters.items[i];
        if (!filter->per_destination)
            router.of_filter[i] =
                store_named(&router, mkahadb_name(filter->kind, filter->pattern).text);
    }
    return router;
}

void stores_assign(Catalog *catalog, size_t broker, BrokerSources sources)
{
    if (!sources.inventory || !sources.inventory->has_destinations)
        return;
    FOR_EACH (Store, store, catalog->stores)
        if (store->broker == broker && store_has_destinations(store))
            store->destinations = store->messages = 0;

    if (!catalog->stores.count)
        return;
    Router router = router_for(catalog, broker, xml_of(sources));
    Store *plain = store_named(&router, ".");
    FOR_EACH (DestinationRow, row, catalog->destinations) {
        if (row->broker != broker || row->destination->advisory)
            continue;
        Store *store = plain ? plain : route(&router, row);
        row->store = store;
        if (!store)
            continue;
        store->destinations++;
        if (row->destination->kind == DESTINATION_QUEUE)
            store->messages = number_add(store->messages, row->destination->depth);
    }
}
