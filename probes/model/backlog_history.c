#include "probes/model/backlog_history.h"

#include <string.h>
#include <zlib.h>

#include "probes/base/str.h"

static bool read_subscription(const Inventory *inventory, BacklogName name, BacklogPoint *point)
{
    FOR_EACH (const Subscription, each, inventory->subscriptions)
        if (str_equal(each->client_id, name.name) && str_equal(each->name, name.subscription)) {
            *point = (BacklogPoint){.waiting = each->pending,
                                    .enqueued = each->enqueued,
                                    .dequeued = each->dequeued,
                                    .consumers = each->online == TRI_UNKNOWN ? UNKNOWN
                                                                             : each->online == YES};
            return true;
        }
    return false;
}

static bool read_destination(const Catalog *catalog, BacklogName name, BacklogPoint *point)
{
    const DestinationRow *row = catalog_destination(catalog, name.broker, name.kind, name.name);
    if (row)
        *point = (BacklogPoint){.waiting = row->destination->depth,
                                .enqueued = row->destination->enqueued,
                                .dequeued = row->destination->dequeued,
                                .consumers = row->destination->consumers};
    return row;
}

bool backlog_point(const Snapshot *snapshot, BacklogName name, BacklogPoint *point)
{
    const Catalog *catalog = snapshot->catalog;
    if (!catalog->inventories[name.broker])
        name.broker = PEER_OF(snapshot, name.broker);
    const Inventory *inventory =
        name.broker == NO_BROKER ? NULL : catalog->inventories[name.broker];
    if (!inventory || !(name.subscription ? read_subscription(inventory, name, point)
                                          : read_destination(catalog, name, point)))
        return false;
    const char *id = inventory->broker_id;
    point->broker_run = id ? (Number)crc32_z(0, (const Bytef *)id, strlen(id)) : UNKNOWN;
    point->at = snapshot->wall_at - (snapshot->at - inventory->reading.asked);
    return true;
}
