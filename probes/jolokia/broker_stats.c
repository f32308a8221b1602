/* The request of each second. Every attribute here is a field or a counter in the broker. A pattern
 * makes the JVM go through all its MBeans, so a broker that serves is sent none. */
#include <string.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/jolokia/agent.h"
#include "probes/jolokia/jmx.h"

enum { REPLY_LIMIT = 1 * MIB };

static const char BROKER_ATTRIBUTES[] =
    "Slave BrokerId BrokerVersion UptimeMillis TransportConnectors CurrentConnectionsCount "
    "StatisticsEnabled TotalEnqueueCount TotalDequeueCount StorePercentUsage MemoryPercentUsage "
    "TempPercentUsage StoreLimit MemoryLimit TempLimit";

typedef struct {
    Arena *arena;
    Strings mbeans, names;
} Brokers;

static bool take_broker(void *context, const char *mbean, const cJSON *attributes)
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

static bool choose_broker(const JolokiaCall *call, const Brokers *brokers, Pulse *pulse)
{
    for (size_t i = 0; i < brokers->names.count; i++)
        if (brokers->names.count == 1 ||
            strcasecmp(brokers->names.items[i], call->jolokia->config->name) == 0)
            pulse->mbean = brokers->mbeans.items[i];
    return pulse->mbean || !brokers->names.count ||
           FAIL(&pulse->reading.error, ERROR_FAILED,
                "this JVM runs several brokers (%s); in the config, name %s after one of them",
                str_join(brokers->arena, brokers->names, ", "), call->jolokia->config->name);
}

static bool discover(JolokiaCall *call, Pulse *pulse)
{
    Bulk bulk = {0};
    /* Any domain, since jmxDomainName can change it. */
    const JolokiaResponse *classic =
        bulk_read_one(&bulk, "*:type=Broker,brokerName=*", "BrokerVersion");
    const JolokiaResponse *artemis = bulk_search(&bulk, "org.apache.activemq.artemis:*");
    Brokers brokers = {.arena = shared_arena(pulse)};
    JmxTally tally;
    pulse->mbean = NULL;
    bool done = call_post(call, &bulk, REPLY_LIMIT) &&
                jmx_each(classic, "the Broker MBean", take_broker, &brokers, &tally,
                         &pulse->reading.error) &&
                choose_broker(call, &brokers, pulse);
    if (done && !pulse->mbean && response_found_mbean(artemis) == YES)
        pulse->product = PRODUCT_ARTEMIS;
    bulk_free(&bulk);
    return done;
}

static void take_figures(Pulse *pulse, const cJSON *broker)
{
    bool counts = json_get_flag(broker, "StatisticsEnabled") != NO;
    pulse->uptime_ms = json_get_number(broker, "UptimeMillis");
    pulse->connections = json_get_number(broker, "CurrentConnectionsCount");
    pulse->enqueued = counts ? json_get_number(broker, "TotalEnqueueCount") : UNKNOWN;
    pulse->dequeued = counts ? json_get_number(broker, "TotalDequeueCount") : UNKNOWN;
    pulse->store_percent = json_get_number(broker, "StorePercentUsage");
    pulse->memory_percent = json_get_number(broker, "MemoryPercentUsage");
    pulse->temp_percent = json_get_number(broker, "TempPercentUsage");
    pulse->store_limit = json_get_number(broker, "StoreLimit");
    pulse->memory_limit = json_get_number(broker, "MemoryLimit");
    pulse->temp_limit = json_get_number(broker, "TempLimit");
}

static void take_jvm(Pulse *pulse, const cJSON *runtime, const cJSON *heap)
{
    Arena *arena = shared_arena(pulse);
    const char *jvm = pulse->jvm = arena_strdup(arena, jmx_text(runtime, "Name"));
    pulse->jvm_pid = jvm ? number_parse(arena_strndup(arena, jvm, strcspn(jvm, "@")), 10) : UNKNOWN;
    pulse->jvm_started_at = json_get_number(runtime, "StartTime");
    pulse->heap_used = json_get_number(heap, "used");
    Number most = json_get_number(heap, "max");
    pulse->heap_max = most > 0 ? most : UNKNOWN; /* -1: no limit */
}

static bool take_state(Pulse *pulse, const cJSON *broker)
{
    Arena *arena = shared_arena(pulse);
    pulse->product = PRODUCT_CLASSIC;
    pulse->name =
        jmx_name_part(arena, pulse->mbean, "brokerName"); /* the attribute throws on a standby */
    pulse->broker_id = arena_strdup(arena, jmx_text(broker, "BrokerId"));
    pulse->version = arena_strdup(arena, jmx_text(broker, "BrokerVersion"));
    pulse->slave = json_get_flag(broker, "Slave");
    const cJSON *connectors = json_get(broker, "TransportConnectors");
    for (const cJSON *uri = connectors ? connectors->child : NULL; uri; uri = uri->next)
        if (cJSON_IsString(uri) && strstr(uri->valuestring, "://"))
            *ARRAY_PUSH(arena, pulse->transports) = arena_strdup(arena, uri->valuestring);
    take_figures(pulse, broker);
    if (pulse->slave != TRI_UNKNOWN)
        return true;
    const char *words = json_get_text(broker, "Slave");
    if (cJSON_IsObject(json_get(broker, "Slave")) || (words && str_starts(words, "ERROR: ")))
        return FAIL(
            &pulse->reading.error, ERROR_FORBIDDEN,
            "Jolokia cannot read the broker's Slave attribute; allow it in jolokia-access.xml");
    return jmx_fail_cut("the Broker MBean", &pulse->reading.error);
}

/* Forgets `pulse->mbean` if it is gone. */
static bool read_broker(JolokiaCall *call, Pulse *pulse)
{
    Bulk bulk = {0};
    const JolokiaResponse *broker = bulk_read(&bulk, pulse->mbean, BROKER_ATTRIBUTES);
    const JolokiaResponse *runtime = bulk_read(&bulk, "java.lang:type=Runtime", "Name StartTime");
    const JolokiaResponse *heap = bulk_read_one(&bulk, "java.lang:type=Memory", "HeapMemoryUsage");
    bool done = call_post(call, &bulk, REPLY_LIMIT);
    cJSON *trees[] = {response_parse(broker), response_parse(runtime), response_parse(heap)};
    take_jvm(pulse, trees[1], trees[2]);
    if (done && (response_no_mbean(broker) || (trees[0] && jmx_went_away(broker->value))))
        pulse->mbean = NULL;
    else if (done)
        done = response_check(broker, "the Broker MBean", &pulse->reading.error) &&
               take_state(pulse, trees[0]);
    for (size_t i = 0; i < COUNT_OF(trees); i++)
        cJSON_Delete(trees[i]);
    bulk_free(&bulk);
    return done;
}

static void read_store_open(JolokiaCall *call, Pulse *pulse)
{
    Bulk bulk = {0};
    const JolokiaResponse *stores = bulk_search(
        &bulk, arena_printf(shared_arena(pulse), "%s,service=PersistenceAdapter,*", pulse->mbean));
    pulse->store_open = call_post(call, &bulk, REPLY_LIMIT) && response_found_mbean(stores) == YES;
    bulk_free(&bulk);
}

static void read_pulse(JolokiaCall *call, Pulse *pulse)
{
    if (pulse->mbean && !read_broker(call, pulse))
        return;
    if (!pulse->mbean && !(discover(call, pulse) && pulse->mbean && read_broker(call, pulse)))
        return;
    if (pulse->slave == YES)
        read_store_open(call, pulse);
    else
        pulse->store_open = pulse->slave == NO;
}

static void clear(Pulse *pulse)
{
    *pulse = (Pulse){.reading = pulse->reading};
    take_figures(pulse, NULL);
    take_jvm(pulse, NULL, NULL);
}

static Millis serving_since(const Pulse *pulse, const Pulse *previous)
{
    if (pulse->slave != NO)
        return 0;
    bool unbroken = previous && previous->serving_since &&
                    str_equal(previous->broker_id, pulse->broker_id) &&
                    previous->jvm_started_at == pulse->jvm_started_at &&
                    previous->uptime_ms <= pulse->uptime_ms;
    return unbroken ? previous->serving_since : pulse->reading.answered;
}

const Pulse *jolokia_read_pulse(Jolokia *jolokia, const Pulse *previous, Deadline deadline)
{
    Pulse *pulse = SHARED_NEW(Pulse);
    clear(pulse);
    JolokiaCall call = call_begin(jolokia, deadline, &pulse->reading);
    pulse->mbean = arena_strdup(shared_arena(pulse), previous ? previous->mbean : NULL);
    read_pulse(&call, pulse);
    if (!call_end(&call))
        clear(pulse);
    pulse->serving_since = serving_since(pulse, previous);
    return pulse;
}
