#include "actions/salvage_guess.h"

#include "actions/journals.h"
#include "probes/base/str.h"

enum {
    BYTES_A_MILLISECOND = 20000, /* that a scan can be expected to read */
    CLOCK_SLACK = 250,
};

static bool holds_queues(const Store *store, size_t broker)
{
    return store->broker == broker && store->kind != STORE_TRANSACTIONS &&
           store->kind != STORE_SCHEDULER;
}

static void add_backlogs(Arena *arena, const StoreScan *scan, WallTime opened_at, Backlogs *found)
{
    FOR_EACH (const Tenant, tenant, scan->tenants) {
        if (tenant->kind != TENANT_QUEUE || !tenant->pending)
            continue;
        const char *name = arena_strdup(arena, str_after(tenant->name, "queue://"));
        *ARRAY_PUSH(arena, found->queues) = name;
        if (!known(opened_at) || tenant->oldest < opened_at - CLOCK_SLACK)
            *ARRAY_PUSH(arena, found->inherited) = name;
    }
}

Backlogs salvage_guess_backlogs(Task *task, WallTime opened_at, Millis limit)
{
    const Catalog *catalog = task->now.snapshot->catalog;
    size_t broker = catalog->stores.count ? catalog->stores.items[0].broker : PAIR_SIZE;
    Number bytes = 0;
    FOR_EACH (const Store, store, catalog->stores)
        bytes += holds_queues(store, broker) && known(store->used_bytes) ? store->used_bytes : 0;
    Backlogs found = {.known = broker < PAIR_SIZE && bytes < limit * BYTES_A_MILLISECOND};
    FOR_EACH (const Store, store, catalog->stores) {
        if (!found.known || !holds_queues(store, broker))
            continue;
        Error error = {0};
        const Ledger *ledger = journals_scan(task, store, &error);
        if (ledger)
            add_backlogs(task->arena, ledger_result(ledger), opened_at, &found);
        found.known = ledger;
    }
    return found;
}
