#include "probes/model/catalog.h"

#include "probes/base/sort.h"

static int by_name(const void *a, const void *b)
{
    const DestinationRow *one = a, *other = b;
    if (one->broker != other->broker)
        return ORDER(one->broker, other->broker);
    if (one->destination->kind != other->destination->kind)
        return ORDER(one->destination->kind, other->destination->kind);
    return strcmp(one->destination->name, other->destination->name);
}

const DestinationRow *catalog_destination(const Catalog *catalog, size_t broker,
                                          DestinationKind kind, const char *name)
{
    DestinationRow key = {broker, .destination = &(Destination){kind, .name = name}};
    return FIND(&key, catalog->destinations, by_name);
}

int catalog_compare_stores(const void *a, const void *b)
{
    const Store *one = a, *other = b;
    if (one->broker != other->broker)
        return ORDER(one->broker, other->broker);
    return strcmp(one->directory, other->directory);
}

const Store *catalog_store(const Catalog *catalog, size_t broker, const char *directory)
{
    Store key = {.broker = broker, .directory = directory};
    return FIND(&key, catalog->stores, catalog_compare_stores);
}
