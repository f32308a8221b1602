#include "probes/jolokia/connection_details.h"

#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/jolokia/jmx.h"

enum { REPLY_LIMIT = 128 * MIB };

typedef struct {
    Arena *arena;
    void *list;
} Collector;

/* Reads the MBeans that match `pattern` under the Broker MBean. */
typedef struct {
    const char *what, *pattern, *attributes;
    JmxVisit *add; /* its context is a Collector */
} PatternRead;

static bool read_pattern(Jolokia *jolokia, const BrokerStats *stats, const PatternRead *read,
                         Collector collector, Deadline deadline, Error *error)
{
    Bulk bulk = {0};
    const JolokiaResponse *response =
        bulk_read(&bulk, arena_printf(collector.arena, "%s,%s", stats->mbean, read->pattern),
                  read->attributes);
    JmxCounts counts;
    bool done = jolokia_post(jolokia, &bulk, REPLY_LIMIT, deadline, error) &&
                jmx_each(response, read->what, read->add, &collector, &counts, error) &&
                (!counts.unreadable || jmx_fail_truncated(read->what, error));
    bulk_free(&bulk);
    return done;
}

/* An offline durable subscription may still name its last connection. */
static bool add_connection_id(void *context, const char *mbean, const cJSON *attributes)
{
    (void)mbean;
    Collector *collector = context;
    ConnectionIds *ids = collector->list;
    if (json_get_flag(attributes, "Active") == NO)
        return true;
    ConnectionId id = {arena_strdup(collector->arena, jmx_text(attributes, "ClientId")),
                       arena_strdup(collector->arena, jmx_text(attributes, "ConnectionId"))};
    if (id.connection_id)
        *ARRAY_PUSH(collector->arena, *ids) = id;
    return id.connection_id;
}

bool jolokia_read_connection_ids(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                                 ConnectionIds *ids, Deadline deadline, Error *error)
{
    static const PatternRead READS[] = {
        {"the consumers", "endpoint=Consumer,*", "ClientId ConnectionId Active", add_connection_id},
        {"the producers", "endpoint=*Producer,*", "ClientId ConnectionId", add_connection_id},
    };
    return read_pattern(jolokia, stats, &READS[0], (Collector){arena, ids}, deadline, error) &&
           read_pattern(jolokia, stats, &READS[1], (Collector){arena, ids}, deadline, error);
}

static bool add_temporary(void *context, const char *mbean, const cJSON *attributes)
{
    Collector *collector = context;
    TemporaryDestinations *all = collector->list;
    const char *name = arena_strdup(collector->arena, jmx_text(attributes, "Name"));
    bool is_queue = strstr(mbean, "destinationType=TempQueue");
    if (name)
        *ARRAY_PUSH(collector->arena, *all) =
            (TemporaryDestination){name, is_queue ? json_get_number(attributes, "QueueSize") : 0};
    return name;
}

bool jolokia_read_temporary(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                            TemporaryDestinations *all, Deadline deadline, Error *error)
{
    static const PatternRead READ = {"the temporary destinations",
                                     "destinationType=Temp*,destinationName=*", "Name QueueSize",
                                     add_temporary};
    return read_pattern(jolokia, stats, &READ, (Collector){arena, all}, deadline, error);
}

/* A table has no order. Ids end in a sequence number, so this is the order of each producer. */
static int compare_ids(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static bool parse_ids(const JolokiaResponse *response, Arena *arena, Strings *ids, Error *error)
{
    if (!response_check(response, "the messages", error))
        return false;
    JsonWalk walk = {.over = response->value};
    const char *id = "";
    while (id && json_next(&walk)) {
        cJSON *fields = json_parse(walk.value);
        if ((id = arena_strdup(arena, jmx_text(fields, "JMSMessageID"))))
            *ARRAY_PUSH(arena, *ids) = id;
        cJSON_Delete(fields);
    }
    SORT(*ids, compare_ids);
    return (id && !walk.broken) || jmx_fail_truncated("the messages", error);
}

/* JMX does not show which consumer has a message. But the broker stamps a message when it writes it
 * to a connection, and a selector can read that stamp. */
static const JolokiaResponse *ask_for_dispatched(Bulk *bulk, Arena *arena, const Destination *queue,
                                                 int redeliveries)
{
    const char *selector = arena_printf(
        arena, "JMSActiveMQBrokerOutTime > 0 AND JMSXDeliveryCount > %d", redeliveries);
    return bulk_query(bulk, destination_mbean(arena, queue), "browseAsTable(java.lang.String)",
                      (Strings){&selector, .count = 1}, NULL);
}

bool jolokia_read_dispatched(Jolokia *jolokia, const Destination *queue, Arena *arena,
                             DispatchedIds *ids, Deadline deadline, Error *error)
{
    Bulk bulk = {0};
    const JolokiaResponse *all = ask_for_dispatched(&bulk, arena, queue, 0);
    const JolokiaResponse *exhausted =
        ask_for_dispatched(&bulk, arena, queue, DEFAULT_REDELIVERIES);
    bool read = jolokia_post(jolokia, &bulk, REPLY_LIMIT, deadline, error) &&
                parse_ids(all, arena, &ids->all, error) &&
                parse_ids(exhausted, arena, &ids->exhausted, error);
    bulk_free(&bulk);
    return read;
}
