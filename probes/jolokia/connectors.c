/* Lists the MBeans through which a broker's clients and its network bridges reach it. */
#include "probes/jolokia/agent.h"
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
