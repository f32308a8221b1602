#include "probes/jolokia/services.h"

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/jolokia/jmx.h"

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
    Reading reading;
    JolokiaCall call = call_begin(jolokia, deadline, &reading);
    const char *broker = stats->mbean;
    bulk_read(&bulk, arena_printf(arena, "%s,connector=clientConnectors,connectorName=*", broker),
              "StatisticsEnabled UpdateClusterClients");
    bulk_read(&bulk,
              arena_printf(arena, "%s,connector=networkConnectors,networkConnectorName=*", broker),
              "Name Duplex");
    *mbeans = (Strings){0};
    bool listed = call_post(&call, &bulk, MIB);
    for (size_t i = 0; listed && i < bulk.count; i++)
        listed = jmx_each(&bulk.answers[i], "the connectors", add_connector,
                          &(Listing){arena, mbeans}, &(JmxTally){0}, &reading.error);
    bulk_free(&bulk);
    if (!listed)
        *error = reading.error;
    return listed;
}

/* A bridge from another broker has no MBean of its own here. It shows as a client: it learns of
 * consumers from their advisories, and its client id ends in a fixed word. Either sign will do,
 * since suppressMBean may hide the other. A monitor that reads those advisories is taken for a
 * bridge, which errs on the safe side. */
static const struct {
    const char *pattern, *attributes;
    const char *naming_attribute, *what;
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

static bool take_bridge(void *context, const char *mbean, const cJSON *attributes)
{
    (void)mbean;
    Collector *collector = context;
    const char *name = jmx_text(attributes, SIGNS[collector->sign].naming_attribute);
    const char *text = arena_printf(collector->arena, "%s %.200s", SIGNS[collector->sign].what,
                                    name ? name : "an unknown name");
    if (!strings_contain(*collector->bridges, text))
        *ARRAY_PUSH(collector->arena, *collector->bridges) = text;
    return true;
}

bool jolokia_read_bridges(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                          Strings *bridges, Deadline deadline, Error *error)
{
    Bulk bulk = {0};
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        bulk_read(&bulk, arena_printf(arena, "%s,%s", stats->mbean, SIGNS[i].pattern),
                  SIGNS[i].attributes);
    Reading reading;
    JolokiaCall call = call_begin(jolokia, deadline, &reading);
    bool read = call_post(&call, &bulk, MIB);
    for (size_t i = 0; read && i < COUNT_OF(SIGNS); i++)
        read = jmx_each(&bulk.answers[i], "the network bridges", take_bridge,
                        &(Collector){arena, bridges, i}, &(JmxTally){0}, &reading.error);
    bulk_free(&bulk);
    if (!read)
        *error = reading.error;
    return read;
}

/* To count its jobs, a broker loads every one, with its message. */
enum {
    MOST_LOADED = 128 * MIB,
    HEAP_PARTS = 4, /* of which that may take one, of what is free */
    COUNT_EVERY = 10 * MINUTE,
};

static const char *scheduler_of(Arena *arena, const BrokerStats *stats)
{
    return arena_printf(arena, "%s,service=JobScheduler,name=JMS", stats->mbean);
}

/* With no job, JobSchedulerView formats the time -1, which is in 1969 or 1970 by its zone. */
static bool take_next_job(const JolokiaResponse *answer, Arena *arena, const char **due,
                          Error *error)
{
    if (!response_check(answer, "the scheduler", error))
        return false;
    cJSON *value = response_parse(answer);
    const char *text = arena_strdup(arena, cJSON_GetStringValue(value));
    cJSON_Delete(value);
    *due = text && !str_starts(text, "1969-") && !str_starts(text, "1970-") ? text : NULL;
    return text || FAIL(error, ERROR_MALFORMED, "the scheduler gave no NextScheduleTime");
}

bool jolokia_read_next_job(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                           const char **due, Deadline deadline, Error *error)
{
    Bulk bulk = {0};
    const JolokiaResponse *answer =
        bulk_read_one(&bulk, scheduler_of(arena, stats), "NextScheduleTime");
    Reading reading;
    JolokiaCall call = call_begin(jolokia, deadline, &reading);
    bool read = call_post(&call, &bulk, MIB) && take_next_job(answer, arena, due, &reading.error);
    bulk_free(&bulk);
    if (!read)
        *error = reading.error;
    return read;
}

/* UNKNOWN also on an older broker, whose MBean lacks the attribute. */
static Number count_jobs(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                         Deadline deadline)
{
    Bulk bulk = {0};
    const JolokiaResponse *answer =
        bulk_read_one(&bulk, scheduler_of(arena, stats), "ScheduledMessageCount");
    Reading reading;
    JolokiaCall call = call_begin(jolokia, deadline, &reading);
    bool read =
        call_post(&call, &bulk, MIB) && response_check(answer, "the scheduler", &reading.error);
    Number count = read ? json_span_number(answer->value) : UNKNOWN;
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
        inventory->jobs_at - previous->jobs_at < COUNT_EVERY) {
        inventory->jobs = previous->jobs;
        inventory->jobs_at = previous->jobs_at;
        return;
    }
    Number free_heap = number_add(stats->heap_max, number_multiply(stats->heap_used, -1));
    if (inventory->next_job && known(stored_bytes) && stored_bytes <= MOST_LOADED &&
        stored_bytes <= free_heap / HEAP_PARTS)
        inventory->jobs = count_jobs(jolokia, stats, arena, deadline);
}
