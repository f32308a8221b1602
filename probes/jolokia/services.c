#include "probes/jolokia/services.h"

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/jolokia/jmx.h"
#include "probes/jolokia/scheduler.h"

typedef struct {
    Arena *arena;
    Strings *mbeans;
} Listing;

static bool add_connector(void *context, const char *mbean, const cJSON *attributes)
{
    Listing *listing = context;
    (void)attributes;
    *ARRAY_PUSH(listing->arena, *listing->mbeans) = arena_strdup(listing->arena, mbean);
    return true;
}

bool jolokia_list_connectors(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                             Strings *mbeans, Deadline deadline, Error *error)
{
    Bulk bulk = {0};
    const char *broker = stats->mbean;
    bulk_read(&bulk, arena_printf(arena, "%s,connector=clientConnectors,connectorName=*", broker),
              "StatisticsEnabled UpdateClusterClients");
    bulk_read(&bulk,
              arena_printf(arena, "%s,connector=networkConnectors,networkConnectorName=*", broker),
              "Name Duplex");
    *mbeans = (Strings){0};
    bool listed = jolokia_post(jolokia, &bulk, MIB, deadline, error);
    for (size_t i = 0; listed && i < bulk.count; i++)
        listed = jmx_each(&bulk.responses[i], "the connectors", add_connector,
                          &(Listing){arena, mbeans}, &(JmxCounts){0}, error);
    bulk_free(&bulk);
    return listed;
}

/* A bridge from another broker has no bridge MBean on this broker, and appears as a client. It
 * has two signs: it subscribes to consumer advisories, and its client id ends in _outbound.
 * Either sign is enough, since suppressMBean may hide the other. A monitor that reads those
 * advisories is mistaken for a bridge, which errs on the safe side. */
static const struct {
    const char *pattern, *attributes;
    const char *name_attribute, *what;
} SIGNS[] = {
    {"connector=networkConnectors,networkConnectorName=*", "Name Duplex", "Name",
     "the network connector"},
    {"connector=duplexNetworkConnectors,*", "RemoteBrokerName RemoteAddress", "RemoteBrokerName",
     "the duplex bridge from"},
    {"destinationType=Topic,destinationName=*ActiveMQ.Advisory.Consumer.*,endpoint=Consumer,*",
     "ClientId Selector", "ClientId", "the bridge that is connected as"},
    {"connectionViewType=clientId,connectionName=*_outbound,*", "ClientId RemoteAddress",
     "ClientId", "the bridge that is connected as"},
};

typedef struct {
    Arena *arena;
    Strings *bridges;
    size_t sign;
} Collector;

static bool add_bridge(void *context, const char *mbean, const cJSON *attributes)
{
    (void)mbean;
    Collector *collector = context;
    const char *name = jmx_text(attributes, SIGNS[collector->sign].name_attribute);
    const char *text = arena_printf(collector->arena, "%s %.200s", SIGNS[collector->sign].what,
                                    name ? name : "an unknown name");
    strings_add_once(collector->arena, collector->bridges, text);
    return true;
}

bool jolokia_read_bridges(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                          Strings *bridges, Deadline deadline, Error *error)
{
    Bulk bulk = {0};
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        bulk_read(&bulk, arena_printf(arena, "%s,%s", stats->mbean, SIGNS[i].pattern),
                  SIGNS[i].attributes);
    bool read = jolokia_post(jolokia, &bulk, MIB, deadline, error);
    for (size_t i = 0; read && i < COUNT_OF(SIGNS); i++)
        read = jmx_each(&bulk.responses[i], "the network bridges", add_bridge,
                        &(Collector){arena, bridges, i}, &(JmxCounts){0}, error);
    bulk_free(&bulk);
    return read;
}

/* To count its jobs, a broker loads every one, with its message. */
enum {
    MAX_LOADED_BYTES = 128 * MIB,
    FREE_HEAP_DIVISOR = 4, /* the jobs may take at most this fraction of the free heap */
    COUNT_INTERVAL = 10 * MINUTE,
};

/* With no job, JobSchedulerView formats the time -1, which is in 1969 or 1970, by time zone. */
static bool parse_next_job(const JolokiaResponse *response, Arena *arena, const char **due,
                           Error *error)
{
    if (!response_check(response, "the scheduler", error))
        return false;
    cJSON *value = response_parse(response);
    const char *text = arena_strdup(arena, cJSON_GetStringValue(value));
    cJSON_Delete(value);
    *due = text && !str_starts(text, "1969-") && !str_starts(text, "1970-") ? text : NULL;
    return text || FAIL(error, ERROR_MALFORMED, "the scheduler gave no NextScheduleTime");
}

bool jolokia_read_next_job(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                           const char **due, Deadline deadline, Error *error)
{
    Bulk bulk = {0};
    const JolokiaResponse *response =
        bulk_read_one(&bulk, scheduler_mbean(arena, stats), "NextScheduleTime");
    bool read = jolokia_post(jolokia, &bulk, MIB, deadline, error) &&
                parse_next_job(response, arena, due, error);
    bulk_free(&bulk);
    return read;
}

/* UNKNOWN also on an older broker, whose MBean lacks the attribute. */
static Number count_jobs(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                         Deadline deadline)
{
    Bulk bulk = {0};
    const JolokiaResponse *response =
        bulk_read_one(&bulk, scheduler_mbean(arena, stats), "ScheduledMessageCount");
    Error ignored;
    bool read = jolokia_post(jolokia, &bulk, MIB, deadline, &ignored) &&
                response_check(response, "the scheduler", &ignored);
    Number count = read ? json_span_number(response->value) : UNKNOWN;
    bulk_free(&bulk);
    return count;
}

void jolokia_read_jobs(Jolokia *jolokia, const BrokerStats *stats, Number stored_bytes,
                       const Inventory *previous, Inventory *inventory, Deadline deadline)
{
    Arena *arena = shared_arena(inventory);
    inventory->jobs = UNKNOWN;
    inventory->jobs_at = inventory->reading.asked;
    if (!jolokia_read_next_job(jolokia, stats, arena, &inventory->next_job, deadline, &(Error){0}))
        return;
    inventory->has_jobs = tristate(inventory->next_job);
    if (previous && previous->has_jobs == YES &&
        inventory->jobs_at - previous->jobs_at < COUNT_INTERVAL) {
        inventory->jobs = previous->jobs;
        inventory->jobs_at = previous->jobs_at;
        return;
    }
    Number free_heap = number_subtract(stats->heap_max, stats->heap_used);
    if (inventory->next_job && known(stored_bytes) && stored_bytes <= MAX_LOADED_BYTES &&
        stored_bytes <= free_heap / FREE_HEAP_DIVISOR)
        inventory->jobs = count_jobs(jolokia, stats, arena, deadline);
}
