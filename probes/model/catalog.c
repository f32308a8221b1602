#include "probes/model/catalog.h"

#include <stdlib.h>
#include <string.h>

static int by_name(const void *a, const void *b)
{
    const DestinationRow *one = a, *other = b;
    if (one->broker != other->broker)
        return one->broker > other->broker ? 1 : -1;
    if (one->destination->kind != other->destination->kind)
        return one->destination->kind > other->destination->kind ? 1 : -1;
    return strcmp(one->destination->name, other->destination->name);
}

const DestinationRow *catalog_destination(const Catalog *catalog, size_t broker,
                                          DestinationKind kind, const char *name)
{
    DestinationRow key = {broker, .destination = &(Destination){kind, .name = name}};
    size_t count = catalog->destinations.count;
    return count ? bsearch(&key, catalog->destinations.items, count, sizeof key, by_name) : NULL;
}

int catalog_compare_stores(const void *a, const void *b)
{
    const Store *one = a, *other = b;
    if (one->broker != other->broker)
        return one->broker > other->broker ? 1 : -1;
    return strcmp(one->directory, other->directory);
}

const Store *catalog_store(const Catalog *catalog, size_t broker, const char *directory)
{
    Store key = {.broker = broker, .directory = directory};
    size_t count = catalog->stores.count;
    return count ? bsearch(&key, catalog->stores.items, count, sizeof key, catalog_compare_stores)
                 : NULL;
}
