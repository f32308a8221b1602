#include "probes/host/xml/broker_routing.h"

#include <string.h>
#include <strings.h>

#include "probes/base/str.h"

/* The plugins that ActiveMQ ships, by their element and their class, with what each does to a
 * message that a client sends. None of them copies a message or touches the store.
 * destinationPathSeparatorPlugin is left out on purpose: it renames destinations, so a name no
 * longer says where a message goes. */
static const struct {
    const char *element, *class;
    const char *change; /* NULL if it leaves messages alone */
} PLUGINS[] = {
    {"authorizationPlugin", "AuthorizationPlugin", NULL},
    {"connectionDotFilePlugin", "ConnectionDotFilePlugin", NULL},
    {"destinationDotFilePlugin", "DestinationDotFilePlugin", NULL},
    {"destinationsPlugin", "DestinationsPlugin", NULL},
    {"discardingDLQBrokerPlugin", "DiscardingDLQBrokerPlugin", NULL},
    {"forcePersistencyModeBrokerPlugin", "ForcePersistencyModeBrokerPlugin",
     "sets JMSDeliveryMode"},
    {"jaasAuthenticationPlugin", "JaasAuthenticationPlugin", NULL},
    {"jaasCertificateAuthenticationPlugin", "JaasCertificateAuthenticationPlugin", NULL},
    {"jaasDualAuthenticationPlugin", "JaasDualAuthenticationPlugin", NULL},
    {"loggingBrokerPlugin", "LoggingBrokerPlugin", NULL},
    {"multicastTraceBrokerPlugin", "MulticastTraceBrokerPlugin", NULL},
    {"redeliveryPlugin", "RedeliveryPlugin", NULL},
    {"runtimeConfigurationPlugin", "RuntimeConfigurationPlugin", NULL},
    {"shiroPlugin", "ShiroPlugin", NULL},
    {"simpleAuthenticationPlugin", "SimpleAuthenticationPlugin", NULL},
    {"statisticsBrokerPlugin", "StatisticsBrokerPlugin", NULL},
    {"timeStampingBrokerPlugin", "TimeStampingBrokerPlugin", "sets JMSTimestamp and JMSExpiration"},
    {"traceBrokerPathPlugin", "TraceBrokerPathPlugin",
     "adds the broker's name to the property BrokerPath at each delivery"},
    {"udpTraceBrokerPlugin", "UDPTraceBrokerPlugin", NULL},
    {"virtualSelectorCacheBrokerPlugin", "SubQueueSelectorCacheBrokerPlugin", NULL},
};

typedef struct {
    const Spring *spring;
    Routing routing;
} Reader;

/* Whether the bean is written as ActiveMQ's own element, or as a <bean> of ActiveMQ's own class.
 * `class` is NULL if it differs from the element only in case. */
static bool is_bean(const XmlElement *bean, const char *element, const char *class)
{
    const char *written = xml_attribute(bean, "class");
    if (!written)
        return str_equal(bean->name, element);
    return str_starts(written, "org.apache.activemq.") &&
           strcasecmp(strrchr(written, '.') + 1, class ? class : element) == 0;
}

static void add_unknown(Reader *reader, const char *what, const XmlElement *bean)
{
    const char *class = xml_attribute(bean, "class");
    *ARRAY_PUSH(reader->spring->arena, reader->routing.unknown) =
        arena_printf(reader->spring->arena, "%s %.200s", what, class ? class : bean->name);
}

static void add_change(Reader *reader, const char *clause)
{
    *ARRAY_PUSH(reader->spring->arena, reader->routing.header_changes) = clause;
}

static const char *describe_change(const Spring *spring, const XmlElement *plugin, size_t row)
{
    const char *clause =
        arena_printf(spring->arena, "%s %s", PLUGINS[row].element, PLUGINS[row].change);
    Millis lifetime = spring_number(spring, plugin, "zeroExpirationOverride", 0);
    if (lifetime > 0)
        return arena_printf(spring->arena,
                            "%s, so that a message with no expiry expires in %lld ms", clause,
                            (long long)lifetime);
    return clause;
}

static void read_plugin(Reader *reader, const XmlElement *plugin)
{
    size_t row = 0;
    while (row < COUNT_OF(PLUGINS) && !is_bean(plugin, PLUGINS[row].element, PLUGINS[row].class))
        row++;
    if (row == COUNT_OF(PLUGINS))
        add_unknown(reader, "the plugin", plugin);
    else if (PLUGINS[row].change)
        add_change(reader, describe_change(reader->spring, plugin, row));
    reader->routing.reloads |= is_bean(plugin, "runtimeConfigurationPlugin", NULL) &&
                               spring_number(reader->spring, plugin, "checkPeriod", 0) > 0;
}

/* `names` may be a list, whose members may each have a scheme. False if there is no name. */
static bool add_targets(Arena *arena, ForwardingRule *rule, DestinationKind kind, const char *names)
{
    Strings members = str_split(arena, names ? names : "", ",");
    FOR_EACH (const char *, member, members) {
        const char *name = *member + strspn(*member, " ");
        const char *queue = str_after(name, "queue://"), *topic = str_after(name, "topic://");
        *ARRAY_PUSH(arena, rule->targets) = queue   ? (DestinationName){DESTINATION_QUEUE, queue}
                                            : topic ? (DestinationName){DESTINATION_TOPIC, topic}
                                                    : (DestinationName){kind, name};
    }
    return members.count > 0;
}

static bool read_target(const Spring *spring, const XmlElement *target, ForwardingRule *rule)
{
    const char *property = "physicalName";
    bool topic = is_bean(target, "topic", "ActiveMQTopic");
    if (is_bean(target, "filteredDestination", NULL)) {
        topic = spring_sets(target, "topic");
        property = topic ? "topic" : "queue";
    } else if (!topic && !is_bean(target, "queue", "ActiveMQQueue")) {
        return false;
    }
    return add_targets(spring->arena, rule, topic ? DESTINATION_TOPIC : DESTINATION_QUEUE,
                       spring_text(spring, target, property));
}

static bool read_composite(Reader *reader, const XmlElement *bean, DestinationKind kind)
{
    const Spring *spring = reader->spring;
    /* With sendWhenNotMatched, the destination keeps a message only if no target takes it. */
    ForwardingRule rule = {kind, arena_strdup(spring->arena, spring_text(spring, bean, "name")),
                           .forward_only =
                               spring_flag(spring, bean, "forwardOnly", YES) != NO ||
                               spring_flag(spring, bean, "sendWhenNotMatched", NO) != NO};
    bool understood = rule.pattern != NULL;
    SpringBeans targets = spring_beans(spring, bean, "forwardTo");
    FOR_EACH (const XmlElement *, target, targets)
        understood &= read_target(spring, *target, &rule);
    if (rule.pattern)
        *ARRAY_PUSH(spring->arena, reader->routing.rules) = rule;
    return understood;
}

/* `bean` is NULL for a rule that the broker has by default. */
static bool read_by_prefix(Reader *reader, const XmlElement *bean, ForwardingRule defaults)
{
    const Spring *spring = reader->spring;
    ForwardingRule rule = {
        defaults.kind,
        arena_strdup(spring->arena, spring_text_or(spring, bean, "name", defaults.pattern)),
        .prefix =
            arena_strdup(spring->arena, spring_text_or(spring, bean, "prefix", defaults.prefix)),
        .postfix = arena_strdup(spring->arena, spring_text_or(spring, bean, "postfix", ""))};
    if (!rule.pattern || !rule.prefix || !rule.postfix)
        return false;
    *ARRAY_PUSH(spring->arena, reader->routing.rules) = rule;
    return true;
}

static const ForwardingRule VIRTUAL_TOPIC = {DESTINATION_TOPIC, ">", .prefix = "Consumer.*."};
static const ForwardingRule MIRROR = {DESTINATION_QUEUE, ">", .prefix = "VirtualTopic.Mirror."};

static bool read_virtual_destination(Reader *reader, const XmlElement *bean)
{
    if (is_bean(bean, "compositeQueue", NULL))
        return read_composite(reader, bean, DESTINATION_QUEUE);
    if (is_bean(bean, "compositeTopic", NULL))
        return read_composite(reader, bean, DESTINATION_TOPIC);
    return is_bean(bean, "virtualTopic", NULL) && read_by_prefix(reader, bean, VIRTUAL_TOPIC);
}

static void read_interceptor(Reader *reader, const XmlElement *interceptor)
{
    if (is_bean(interceptor, "virtualDestinationInterceptor", NULL)) {
        SpringBeans destinations = spring_beans(reader->spring, interceptor, "virtualDestinations");
        FOR_EACH (const XmlElement *, destination, destinations)
            if (!read_virtual_destination(reader, *destination))
                add_unknown(reader, "the virtual destination", *destination);
    } else if (!is_bean(interceptor, "mirroredQueue", NULL) ||
               !read_by_prefix(reader, interceptor, MIRROR)) {
        add_unknown(reader, "the destination interceptor", interceptor);
    }
}

/* As BrokerService.createDefaultDestinationInterceptor(), which <destinationInterceptors> replaces
 * whole. A flag whose placeholder was not found counts as set. */
static void read_interceptors(Reader *reader)
{
    const Spring *spring = reader->spring;
    if (spring_sets(spring->broker, "destinationInterceptors")) {
        SpringBeans interceptors = spring_beans(spring, spring->broker, "destinationInterceptors");
        FOR_EACH (const XmlElement *, interceptor, interceptors)
            read_interceptor(reader, *interceptor);
        return;
    }
    ForwardingRule virtual_topics = VIRTUAL_TOPIC;
    virtual_topics.pattern = "VirtualTopic.>";
    if (spring_flag(spring, spring->broker, "useVirtualTopics", YES) != NO)
        read_by_prefix(reader, NULL, virtual_topics);
    if (spring_flag(spring, spring->broker, "useMirroredQueues", NO) != NO)
        read_by_prefix(reader, NULL, MIRROR);
}

/* A connector's URI is left out, since it may hold a password. */
static void read_network_connectors(Reader *reader)
{
    const Spring *spring = reader->spring;
    Strings *names = &reader->routing.network_connectors;
    SpringBeans connectors = spring_beans(spring, spring->broker, "networkConnectors");
    FOR_EACH (const XmlElement *, connector, connectors) {
        const char *name = spring_text(spring, *connector, "name");
        *ARRAY_PUSH(spring->arena, *names) = name ? arena_strdup(spring->arena, name) : "NC";
    }
    if (spring_sets(spring->broker, "networkConnectorURIs"))
        *ARRAY_PUSH(spring->arena, *names) = "NC";
}

/* A policy for topics applies to no queue, and a default policy to every queue. */
static void read_persist_redelivered(Reader *reader)
{
    const Spring *spring = reader->spring;
    for (const XmlElement *at = spring->root; at; at = xml_next(spring->root, at)) {
        if (spring_flag(spring, at, "persistJMSRedelivered", NO) == NO || spring_sets(at, "topic"))
            continue;
        const char *pattern = spring_text(spring, at, "queue");
        *ARRAY_PUSH(spring->arena, reader->routing.marks_redelivered) =
            pattern ? arena_strdup(spring->arena, pattern) : ">";
    }
}

Routing broker_routing_read(const Spring *spring)
{
    Reader reader = {.spring = spring};
    SpringBeans plugins = spring_beans(spring, spring->broker, "plugins");
    FOR_EACH (const XmlElement *, plugin, plugins)
        read_plugin(&reader, *plugin);
    if (spring_flag(spring, spring->broker, "populateJMSXUserID", NO) != NO)
        add_change(&reader, "populateJMSXUserID sets JMSXUserID to the sender's user");
    read_interceptors(&reader);
    read_network_connectors(&reader);
    read_persist_redelivered(&reader);
    return reader.routing;
}
