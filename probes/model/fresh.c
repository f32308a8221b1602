#include "probes/model/fresh.h"

#include <stdlib.h>

#include "probes/base/format.h"
#include "probes/base/shared.h"
#include "probes/model/oldest_messages.h"

enum {
    REVIEW_MAX_AGE = 30 * SECOND, /* a review is made every 5 s */
    OLDEST_MAX_AGE = 2 * MINUTE,  /* the oldest messages are read every 30 s */
};

/* True if the list is stale, and is now marked as unknown. */
static bool expire(Snapshot *snapshot, ListState *state)
{
    if (!state->known || snapshot->at < state->stale_at)
        return false;
    Arena *arena = shared_arena(snapshot);
    state->known = false;
    state->note = arena_printf(arena, "last read %s ago%s%s",
                               format_duration(arena, (double)(snapshot->at - state->read_at)),
                               state->note ? "; " : "", state->note ? state->note : "");
    return true;
}

/* A store that SSH still lists has some of its figures from Jolokia. */
static void drop_inventories(Catalog *catalog)
{
    catalog->destinations.count = 0;
    catalog->inventories[0] = catalog->inventories[1] = NULL;
    Store *stores = arena_alloc(shared_arena(catalog), catalog->stores.count + 1, sizeof *stores);
    for (size_t i = 0; i < catalog->stores.count; i++) {
        stores[i] = catalog->stores.items[i];
        stores[i].destinations = stores[i].messages = UNKNOWN;
        if (stores[i].measured_by_broker)
            stores[i].used_bytes = UNKNOWN;
    }
    catalog->stores.items = stores;
}

const Snapshot *snapshot_without_stale(const Snapshot *snapshot)
{
    Snapshot *fresh = SHARED_NEW(Snapshot);
    *fresh = *(const Snapshot *)shared_keep(fresh, snapshot);
    Catalog *catalog = SHARED_NEW(Catalog);
    *catalog = *snapshot->catalog;
    fresh->catalog = shared_adopt(fresh, catalog);
    if (expire(fresh, &catalog->destinations_state))
        drop_inventories(catalog);
    if (expire(fresh, &catalog->subscriptions_state))
        catalog->subscriptions.count = 0;
    if (expire(fresh, &catalog->stores_state))
        catalog->stores.count = 0;
    if (fresh->review && llabs(fresh->wall_at - fresh->review->at) > REVIEW_MAX_AGE)
        fresh->review = NULL;
    if (fresh->oldest && fresh->at - fresh->oldest->read_at > OLDEST_MAX_AGE)
        fresh->oldest = NULL;
    return fresh;
}
