#include "tests/unit/sample_pair.h"

#include "probes/base/shared.h"

static const Number MIB = 1024 * 1024;

Catalog *sample_catalog(void)
{
    Catalog *catalog = SHARED_NEW(Catalog);
    catalog->destinations_state = catalog->subscriptions_state = catalog->stores_state =
        (ListState){.known = true, .read_at = SAMPLE_AT, .stale_at = SAMPLE_AT + 10 * SECOND};
    return catalog;
}

Destination *sample_queue(Catalog *catalog, size_t broker, const char *name, Number depth)
{
    Arena *arena = shared_arena(catalog);
    Destination *queue = ARENA_NEW(arena, Destination);
    *queue = (Destination){.name = arena_strdup(arena, name), .depth = depth, .paused = NO};
    *ARRAY_PUSH(arena, catalog->destinations) =
        (DestinationRow){.broker = broker, .destination = queue};
    catalog->both_brokers = catalog->both_brokers || broker > 0;
    return queue;
}

Subscription *sample_durable(Catalog *catalog, const char *client, const char *name, Number pending)
{
    Arena *arena = shared_arena(catalog);
    Subscription *durable = ARENA_NEW(arena, Subscription);
    *durable = (Subscription){client, name, .topic = "prices", .online = NO, .pending = pending};
    ARRAY_PUSH(arena, catalog->subscriptions)->subscription = durable;
    return durable;
}

Store *sample_store(Catalog *catalog, const char *label, Number used_bytes)
{
    Store *store = ARRAY_PUSH(shared_arena(catalog), catalog->stores);
    *store = (Store){STORE_FILTERED,     .directory = "dir",       .label = label,
                     .journal_files = 3, .used_bytes = used_bytes, .index_bytes = UNKNOWN};
    return store;
}

static Trend rising(Arena *arena, Number step)
{
    Trend trend = {0};
    for (Number i = 1; i <= TREND_SAMPLES; i++)
        trend = trend_of_level(arena, trend, 0, i * step, 5 * SECOND);
    return trend;
}

Catalog *sample_busy_catalog(void)
{
    Catalog *catalog = sample_catalog();
    Arena *arena = shared_arena(catalog);
    const Store *store = sample_store(catalog, "queue orders.>", 70 * MIB);
    sample_queue(catalog, 0, "ActiveMQ.DLQ", 12)->dlq_name = true;
    catalog->destinations.items[0].dlq = true;
    sample_queue(catalog, 0, "idle", 0);
    Destination *orders = sample_queue(catalog, 0, "orders.new", 81204);
    catalog->destinations.items[2].store = store;
    orders->in = orders->growth = rising(arena, 50);
    orders->out = rising(arena, 0);
    Destination *advisory = sample_queue(catalog, 0, "ActiveMQ.Advisory.Queue", UNKNOWN);
    advisory->kind = DESTINATION_TOPIC;
    advisory->advisory = true;
    sample_durable(catalog, "billing", "prices", 700);

    Inventory *inventory = ARENA_NEW(arena, Inventory);
    *inventory = (Inventory){.in = orders->in, .out = orders->out};
    catalog->inventories[0] = inventory;
    return catalog;
}

static Broker broker(const char *name, Role role, const char *lock)
{
    return (Broker){
        .name = name,
        .role = role,
        .clients = role == ROLE_ACTIVE ? 42 : UNKNOWN,
        .has_store_open = role == ROLE_ACTIVE,
        .owns_lock = role == ROLE_ACTIVE,
        .evidence = {[EVIDENCE_LOCK] = {lock, TONE_PLAIN}},
        .paths = {.base = "/opt/activemq"},
        .filesystem = {"nfs4", .total_bytes = 1000 * MIB, .free_bytes = 600 * MIB},
    };
}

Snapshot *sample_snapshot(Catalog *catalog)
{
    static const BrokerStats STATS = {
        .slave = NO, .store_percent = 61, .memory_percent = 12, .heap_used = UNKNOWN};
    Snapshot *snapshot = SHARED_NEW(Snapshot);
    *snapshot = (Snapshot){
        .pair = "prod",
        .at = SAMPLE_AT,
        .wall_at = 1772460131000,
        .verdict = VERDICT_HEALTHY,
        .reason = "mq-a serves, mq-b waits for the lock",
        .lock = {.known = true, .acquired_at = 1772442760000},
        .brokers = {broker("mq-a", ROLE_ACTIVE, "held by pid 2143"),
                    broker("mq-b", ROLE_STANDBY, "waiting")},
        .catalog = shared_keep(snapshot, catalog),
    };
    snapshot->brokers[0].stats = &STATS;
    shared_release(catalog);
    return snapshot;
}
