#include "probes/jolokia/broker_stats.h"

#include <string.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/jolokia/jmx.h"

enum { REPLY_LIMIT = 1 * MIB };

/* Each of these is a field or a counter in the broker, and so is cheap to read. A pattern makes
 * the JVM go through all its MBeans, so this poll sends none to an active broker. */
static const char BROKER_ATTRIBUTES[] =
    "Slave BrokerId BrokerVersion UptimeMillis TransportConnectors CurrentConnectionsCount "
    "StatisticsEnabled TotalEnqueueCount TotalDequeueCount StorePercentUsage MemoryPercentUsage "
    "TempPercentUsage StoreLimit MemoryLimit TempLimit TotalConnectionsCount";

typedef struct {
    Arena *arena;
    Strings mbeans, names;
} Brokers;

static bool add_broker(void *context, const char *mbean, const cJSON *attributes)
{
    (void)attributes;
    Brokers *brokers = context;
    const char *name = jmx_name_part(brokers->arena, mbean, "brokerName");
    if (!name)
        return false;
    *ARRAY_PUSH(brokers->arena, brokers->mbeans) = arena_strdup(brokers->arena, mbean);
    *ARRAY_PUSH(brokers->arena, brokers->names) = name;
    return true;
}

static bool choose_broker(const JolokiaCall *call, const Brokers *brokers, BrokerStats *stats)
{
    for (size_t i = 0; i < brokers->names.count; i++)
        if (brokers->names.count == 1 ||
            strcasecmp(brokers->names.items[i], jolokia_broker_name(call->jolokia)) == 0)
            stats->mbean = brokers->mbeans.items[i];
    return stats->mbean || !brokers->names.count ||
           FAIL(&stats->reading.error, ERROR_FAILED,
                "this JVM runs several brokers (%s); in the config, name %s after one of them",
                str_join(brokers->arena, brokers->names, ", "), jolokia_broker_name(call->jolokia));
}

static bool discover(JolokiaCall *call, BrokerStats *stats)
{
    Bulk bulk = {0};
    /* Any domain, since jmxDomainName can change it. */
    const JolokiaResponse *classic =
        bulk_read_one(&bulk, "*:type=Broker,brokerName=*", "BrokerVersion");
    const JolokiaResponse *artemis = bulk_search(&bulk, "org.apache.activemq.artemis:*");
    Brokers brokers = {.arena = shared_arena(stats)};
    JmxCounts counts;
    stats->mbean = NULL;
    bool done = call_post(call, &bulk, REPLY_LIMIT) &&
                jmx_each(classic, "the Broker MBean", add_broker, &brokers, &counts,
                         &stats->reading.error) &&
                choose_broker(call, &brokers, stats);
    if (done && !stats->mbean && response_found_mbean(artemis) == YES)
        stats->product = PRODUCT_ARTEMIS;
    bulk_free(&bulk);
    return done;
}

static void parse_usage(BrokerStats *stats, const cJSON *broker)
{
    bool counts = json_get_flag(broker, "StatisticsEnabled") != NO;
    stats->uptime_ms = json_get_number(broker, "UptimeMillis");
    stats->connections = json_get_number(broker, "CurrentConnectionsCount");
    stats->connections_closed =
        number_subtract(json_get_number(broker, "TotalConnectionsCount"), stats->connections);
    stats->enqueued = counts ? json_get_number(broker, "TotalEnqueueCount") : UNKNOWN;
    stats->dequeued = counts ? json_get_number(broker, "TotalDequeueCount") : UNKNOWN;
    stats->store_percent = json_get_number(broker, "StorePercentUsage");
    stats->memory_percent = json_get_number(broker, "MemoryPercentUsage");
    stats->temp_percent = json_get_number(broker, "TempPercentUsage");
    stats->store_limit = json_get_number(broker, "StoreLimit");
    stats->memory_limit = json_get_number(broker, "MemoryLimit");
    stats->temp_limit = json_get_number(broker, "TempLimit");
}

static void parse_jvm(BrokerStats *stats, const cJSON *runtime, const cJSON *heap)
{
    Arena *arena = shared_arena(stats);
    const char *jvm = stats->jvm = arena_strdup(arena, jmx_text(runtime, "Name"));
    stats->jvm_pid = jvm ? number_parse(arena_strndup(arena, jvm, strcspn(jvm, "@")), 10) : UNKNOWN;
    stats->jvm_started_at = json_get_number(runtime, "StartTime");
    stats->heap_used = json_get_number(heap, "used");
    Number max = json_get_number(heap, "max");
    stats->heap_max = max > 0 ? max : UNKNOWN; /* -1: no limit */
}

static bool parse_broker(BrokerStats *stats, const cJSON *broker)
{
    Arena *arena = shared_arena(stats);
    stats->product = PRODUCT_CLASSIC;
    /* The BrokerName attribute throws on a standby. */
    stats->name = jmx_name_part(arena, stats->mbean, "brokerName");
    stats->broker_id = arena_strdup(arena, jmx_text(broker, "BrokerId"));
    stats->version = arena_strdup(arena, jmx_text(broker, "BrokerVersion"));
    stats->slave = json_get_flag(broker, "Slave");
    const cJSON *connectors = json_get(broker, "TransportConnectors");
    for (const cJSON *uri = connectors ? connectors->child : NULL; uri; uri = uri->next)
        if (cJSON_IsString(uri) && strstr(uri->valuestring, "://")) {
            *ARRAY_PUSH(arena, stats->transports) = arena_strdup(arena, uri->valuestring);
            *ARRAY_PUSH(arena, stats->connectors) =
                jmx_encode_part(arena, uri->string ? uri->string : "");
        }
    parse_usage(stats, broker);
    if (stats->slave != TRI_UNKNOWN)
        return true;
    const char *failure = json_get_text(broker, "Slave");
    if (cJSON_IsObject(json_get(broker, "Slave")) || (failure && str_starts(failure, "ERROR: ")))
        return FAIL(
            &stats->reading.error, ERROR_FORBIDDEN,
            "Jolokia cannot read the broker's Slave attribute; allow it in jolokia-access.xml");
    return jmx_fail_truncated("the Broker MBean", &stats->reading.error);
}

/* Clears `stats->mbean` if that MBean no longer exists. */
static bool read_broker(JolokiaCall *call, BrokerStats *stats)
{
    Bulk bulk = {0};
    const JolokiaResponse *broker = bulk_read(&bulk, stats->mbean, BROKER_ATTRIBUTES);
    const JolokiaResponse *runtime = bulk_read(&bulk, "java.lang:type=Runtime", "Name StartTime");
    const JolokiaResponse *heap = bulk_read_one(&bulk, "java.lang:type=Memory", "HeapMemoryUsage");
    bool done = call_post(call, &bulk, REPLY_LIMIT);
    cJSON *trees[] = {response_parse(broker), response_parse(runtime), response_parse(heap)};
    parse_jvm(stats, trees[1], trees[2]);
    if (done && (response_no_mbean(broker) || (trees[0] && jmx_was_unregistered(broker->value))))
        stats->mbean = NULL;
    else if (done)
        done = response_check(broker, "the Broker MBean", &stats->reading.error) &&
               parse_broker(stats, trees[0]);
    for (size_t i = 0; i < COUNT_OF(trees); i++)
        cJSON_Delete(trees[i]);
    bulk_free(&bulk);
    return done;
}

/* A broker reports Slave=true until it starts its connectors, which is after it has opened its
 * store. The MBean of the persistence adapter exists as soon as the store is open. */
static void read_store_open(JolokiaCall *call, BrokerStats *stats)
{
    Bulk bulk = {0};
    const JolokiaResponse *stores = bulk_search(
        &bulk, arena_printf(shared_arena(stats), "%s,service=PersistenceAdapter,*", stats->mbean));
    stats->store_open = call_post(call, &bulk, REPLY_LIMIT) && response_found_mbean(stores) == YES;
    bulk_free(&bulk);
}

static void read_stats(JolokiaCall *call, BrokerStats *stats)
{
    if (stats->mbean && !read_broker(call, stats))
        return;
    if (!stats->mbean && !(discover(call, stats) && stats->mbean && read_broker(call, stats)))
        return;
    if (stats->slave == YES)
        read_store_open(call, stats);
    else
        stats->store_open = stats->slave == NO;
}

static void clear(BrokerStats *stats)
{
    *stats = (BrokerStats){.reading = stats->reading};
    parse_usage(stats, NULL);
    parse_jvm(stats, NULL, NULL);
}

static Millis active_since(const BrokerStats *stats, const BrokerStats *previous)
{
    if (stats->slave != NO)
        return 0;
    bool same_run = previous && previous->active_since &&
                    str_equal(previous->broker_id, stats->broker_id) &&
                    previous->jvm_started_at == stats->jvm_started_at &&
                    previous->uptime_ms <= stats->uptime_ms;
    return same_run ? previous->active_since : stats->reading.answered;
}

const BrokerStats *jolokia_read_stats(Jolokia *jolokia, const BrokerStats *previous,
                                      Deadline deadline)
{
    BrokerStats *stats = SHARED_NEW(BrokerStats);
    clear(stats);
    JolokiaCall call = call_begin(jolokia, deadline, &stats->reading);
    stats->mbean = arena_strdup(shared_arena(stats), previous ? previous->mbean : NULL);
    read_stats(&call, stats);
    if (!call_end(&call))
        clear(stats);
    stats->active_since = active_since(stats, previous);
    return stats;
}
