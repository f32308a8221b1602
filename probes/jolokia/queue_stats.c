#include "probes/jolokia/queue_stats.h"

#include "probes/base/str.h"
#include "probes/jolokia/jmx.h"

static const char QUEUE_ATTRIBUTES[] =
    "Name QueueSize EnqueueCount DequeueCount ExpiredCount InFlightCount ConsumerCount "
    "StoreMessageSize MemoryUsageByteCount MemoryLimit MaxPageSize Paused ProducerFlowControl "
    "CacheEnabled PrioritizedMessages MaxMessageSize";
static const char BROKER_ATTRIBUTES[] =
    "BrokerId StatisticsEnabled MemoryPercentUsage MemoryLimit StorePercentUsage";

static QueueStats stats_from(const cJSON *queue, const cJSON *broker)
{
    const cJSON *counters = json_get_flag(broker, "StatisticsEnabled") == NO ? NULL : queue;
    return (QueueStats){
        .depth = json_get_number(counters, "QueueSize"),
        .enqueued = json_get_number(counters, "EnqueueCount"),
        .dequeued = json_get_number(counters, "DequeueCount"),
        .expired = json_get_number(counters, "ExpiredCount"),
        .in_flight = json_get_number(counters, "InFlightCount"),
        .consumers = json_get_number(counters, "ConsumerCount"),
        .stored_bytes = json_get_number(queue, "StoreMessageSize"),
        .memory_bytes = json_get_number(queue, "MemoryUsageByteCount"),
        .memory_limit = json_get_number(queue, "MemoryLimit"),
        .largest_bytes = json_get_number(queue, "MaxMessageSize"),
        .page_size = json_get_number(queue, "MaxPageSize"),
        .paused = json_get_flag(queue, "Paused"),
        .flow_control = json_get_flag(queue, "ProducerFlowControl"),
        .cache_enabled = json_get_flag(queue, "CacheEnabled"),
        .prioritized = json_get_flag(queue, "PrioritizedMessages"),
        .unpaged = UNKNOWN,
        .broker_memory_percent = json_get_number(broker, "MemoryPercentUsage"),
        .broker_memory_limit = json_get_number(broker, "MemoryLimit"),
        .broker_store_percent = json_get_number(broker, "StorePercentUsage"),
    };
}

static void parse_cursor(const JolokiaResponse *size, const JolokiaResponse *space,
                         QueueStats *queue_stats)
{
    Error error = {0};
    if (response_check(size, "the cursor", &error))
        queue_stats->unpaged = json_span_number(size->value);
    queue_stats->cursor_denied = error.kind == ERROR_FORBIDDEN;
    cJSON *has_space = response_parse(space);
    queue_stats->cursor_has_space =
        cJSON_IsBool(has_space) ? tristate(cJSON_IsTrue(has_space)) : TRI_UNKNOWN;
    cJSON_Delete(has_space);
}

static bool parse_stats(const JolokiaResponse *of_queue, const JolokiaResponse *of_broker,
                        const BrokerStats *stats, const char *name, QueueStats *queue_stats,
                        Error *error)
{
    if (!response_check(of_broker, "the broker", error))
        return false;
    cJSON *broker = response_parse(of_broker), *queue = NULL;
    if (str_equal(jmx_text(broker, "BrokerId"), stats->broker_id))
        queue = jmx_queue_attributes(of_queue, name, error);
    else
        error_set(error, ERROR_FAILED,
                  "the broker has stopped or restarted; check the pair with amqtop status");
    bool parsed = queue != NULL;
    if (parsed)
        *queue_stats = stats_from(queue, broker);
    cJSON_Delete(queue);
    cJSON_Delete(broker);
    return parsed;
}

bool jolokia_read_queue_stats(Jolokia *jolokia, const BrokerStats *stats, const Destination *queue,
                              QueueStatsScope scope, QueueStats *queue_stats, Deadline deadline,
                              Error *error)
{
    Bulk bulk = {0};
    const char *mbean = destination_mbean(bulk_arena(&bulk), queue);
    const JolokiaResponse *size = NULL, *space = NULL;
    if (scope == QUEUE_STATS_CURSOR) {
        size = bulk_query(&bulk, mbean, "cursorSize", (Strings){0}, NULL);
        space = bulk_query(&bulk, mbean, "doesCursorHaveSpace", (Strings){0}, NULL);
    }
    const JolokiaResponse *of_queue = bulk_read(&bulk, mbean, QUEUE_ATTRIBUTES);
    const JolokiaResponse *of_broker = bulk_read(&bulk, stats->mbean, BROKER_ATTRIBUTES);
    bool read = jolokia_post(jolokia, &bulk, MIB, deadline, error) &&
                parse_stats(of_queue, of_broker, stats, queue->name, queue_stats, error);
    if (read && size)
        parse_cursor(size, space, queue_stats);
    bulk_free(&bulk);
    return read;
}
