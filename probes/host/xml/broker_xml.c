#include "probes/host/xml/broker_xml.h"

#include <string.h>
#include <strings.h>
#include <zlib.h>

#include "probes/base/path.h"
#include "probes/base/str.h"
#include "probes/host/xml/broker_attributes.h"
#include "probes/host/xml/broker_routing.h"
#include "probes/host/xml/broker_settings.h"

enum { ACQUIRE_INTERVAL = 10 * SECOND, JDBC_KEEP_ALIVE = 30 * SECOND }; /* the defaults */

/* The absolute directory that a property names, or that `otherwise` does if it is not set. */
static const char *directory(const Spring *spring, const XmlElement *element, const char *name,
                             const char *otherwise)
{
    const char *path = spring_text_or(spring, element, name, otherwise);
    if (path && str_starts(path, "file:"))
        path += strlen("file:");
    return path_resolve(spring->arena, spring->launch->cwd, path);
}

/* What a <policyEntry> or <filteredKahaDB> applies to, such as "queue Q.>". */
static const char *entry_destinations(const Spring *spring, const XmlElement *entry)
{
    const char *kind = xml_attribute(entry, "topic") ? "topic" : "queue";
    const char *pattern = xml_attribute(entry, kind), *expanded = spring_expand(spring, pattern);
    return pattern ? arena_printf(spring->arena, "%s %s", kind, expanded ? expanded : pattern)
                   : "everything else";
}

static void add_dead_letter_rule(const Spring *spring, const XmlElement *entry, BrokerXml *xml)
{
    const XmlElement *strategy = spring_bean(spring, entry, "deadLetterStrategy");
    if (spring_is_a(strategy, "discarding"))
        return;
    *ARRAY_PUSH(spring->arena, xml->dead_letters) = (DeadLetterRule){
        .destinations = entry ? entry_destinations(spring, entry) : "queues with no entry",
        .shared = !strategy || spring_is_a(strategy, "shared"),
        .expiration = spring_number(spring, strategy, "expiration", 0),
    };
}

static bool drops_every_dead_letter(const Spring *spring)
{
    const XmlElement *plugin = xml_find(spring->broker, NULL, "discardingDLQBrokerPlugin");
    return plugin && spring_flag(spring, plugin, "dropAll", YES) == YES;
}

/* A destination takes all its settings from one <policyEntry>. So an entry without a strategy means
 * the default strategy, whatever a wider entry says. Such an entry is of no interest if it is for
 * topics, or for the dead letter queues themselves. */
static void read_dead_letter_rules(const Spring *spring, BrokerXml *xml)
{
    if (drops_every_dead_letter(spring))
        return;
    bool every_queue = false;
    for (const XmlElement *at = NULL; (at = xml_find(spring->broker, at, "policyEntry"));) {
        const char *queue = spring_text(spring, at, "queue");
        bool catch_all = str_equal(queue, ">") || str_equal(at->parent->name, "defaultEntry");
        every_queue = every_queue || catch_all;
        if (catch_all || (queue && !strstr(queue, "DLQ")) ||
            spring_bean(spring, at, "deadLetterStrategy"))
            add_dead_letter_rule(spring, at, xml);
    }
    if (!every_queue)
        add_dead_letter_rule(spring, NULL, xml);
}

static void add_property_files(Spring *spring, const char *locations)
{
    Strings words = str_split(spring->scratch, locations ? locations : "", ", \t\r\n");
    FOR_EACH (const char *, word, words) {
        const char *location = spring_expand(spring, *word);
        const char *colon = location ? strchr(location, ':') : NULL;
        const char *path = path_resolve(spring->scratch, launch_conf(spring->launch),
                                        colon ? colon + 1 : location);
        if (path)
            *ARRAY_PUSH(spring->scratch, spring->property_files) = path;
    }
}

static void find_property_files(Spring *spring)
{
    for (const XmlElement *at = NULL; (at = xml_find(spring->root, at, "property"));) {
        const char *name = xml_attribute(at, "name");
        if (!name || !str_starts(name, "location"))
            continue;
        add_property_files(spring, xml_attribute(at, "value"));
        for (const XmlElement *value = NULL; (value = xml_find(at, value, "value"));)
            add_property_files(spring, value->text);
    }
    for (const XmlElement *at = NULL; (at = xml_find(spring->root, at, "property-placeholder"));)
        add_property_files(spring, xml_attribute(at, "location"));
}

static const char *broker_name(const Spring *spring)
{
    bool of_host = spring_flag(spring, spring->broker, "useLocalHostBrokerName", NO) != NO;
    return of_host ? NULL : spring_text_or(spring, spring->broker, "brokerName", "localhost");
}

/* <dataDirectory>/<brokerName>/`name`, the default place for what has no directory configured. */
static const char *in_broker_directory(const Spring *spring, const char *name)
{
    const char *data =
        directory(spring, spring->broker, "dataDirectory",
                  directory(spring, spring->broker, "dataDirectoryFile", "activemq-data"));
    const char *broker = broker_name(spring);
    return data && broker ? arena_printf(spring->arena, "%s/%s/%s", data, broker, name) : NULL;
}

static const char *xa_purge(const Spring *spring, const XmlElement *kahadb)
{
    const char *strategy =
        spring_text_or(spring, kahadb, "purgeRecoveredXATransactionStrategy", "NEVER");
    if (!strategy)
        return "set by a placeholder that was not found";
    return strcasestr(strategy, "NEVER") ? NULL : arena_strdup(spring->arena, strategy);
}

/* A setting of the store whose placeholder was not found must not be mistaken for its default. */
static void add_unresolved(const Spring *spring, const XmlElement *kahadb, BrokerXml *xml)
{
    static const char *const NEEDED[] = {"directory",         "indexDirectory",
                                         "directoryArchive",  "archiveDataLogs",
                                         "forceRecoverIndex", "ignoreMissingJournalfiles"};
    for (size_t i = 0; i < COUNT_OF(NEEDED); i++)
        if (spring_sets(kahadb, NEEDED[i]) && !spring_text(spring, kahadb, NEEDED[i]))
            *ARRAY_PUSH(spring->arena, xml->unknown) =
                arena_printf(spring->arena, "the value of %s", NEEDED[i]);
}

static void read_journal(const Spring *spring, const XmlElement *kahadb, const char *filter,
                         BrokerXml *xml)
{
    *ARRAY_PUSH(spring->arena, xml->journals) = (JournalFlags){
        .filter = filter,
        .checksums = spring_flag(spring, kahadb, "checksumJournalFiles", YES),
        .checks_for_damage = spring_flag(spring, kahadb, "checkForCorruptJournalFiles", NO),
        .ignores_missing = spring_flag(spring, kahadb, "ignoreMissingJournalfiles", NO),
        .rebuilds_index = spring_flag(spring, kahadb, "forceRecoverIndex", NO),
        .archives = spring_flag(spring, kahadb, "archiveDataLogs", NO),
        .archive = directory(spring, kahadb, "directoryArchive", NULL),
        .xa_purge = xa_purge(spring, kahadb),
    };
    add_unresolved(spring, kahadb, xml);
}

static void read_filter(const Spring *spring, const XmlElement *element, BrokerXml *xml)
{
    bool topic = xml_attribute(element, "topic");
    const char *pattern = xml_attribute(element, topic ? "topic" : "queue");
    const char *expanded = spring_expand(spring, pattern);
    const XmlElement *kahadb = xml_find(element, NULL, "kahaDB");
    if (!kahadb)
        *ARRAY_PUSH(spring->arena, xml->unknown) = "a store of <mKahaDB> that is no <kahaDB>";
    *ARRAY_PUSH(spring->arena, xml->filters) = (StoreFilter){
        .kind = topic ? DESTINATION_TOPIC : DESTINATION_QUEUE,
        .pattern = arena_strdup(spring->arena, expanded ? expanded : pattern),
        .per_destination = spring_flag(spring, element, "perDestination", TRI_UNKNOWN) == YES,
        .parent = directory(spring, kahadb, "directory", NULL),
        .index = directory(spring, kahadb, "indexDirectory", NULL),
    };
    read_journal(spring, kahadb, entry_destinations(spring, element), xml);
}

static void add_database_port(const Spring *spring, const char *digits, BrokerXml *xml)
{
    size_t length = strspn(digits, "0123456789");
    Number port = number_parse(arena_strndup(spring->scratch, digits, length), 10);
    if (port > 0 && port <= UINT16_MAX && strchr("/:,) ", digits[length]))
        ports_add(spring->arena, &xml->database_ports, (int)port);
}

/* Such as jdbc:mysql://a:3306,b:3307/mq, jdbc:oracle:thin:@a:1521:mq or ...(PORT=1521). A password
 * stands before an @ or among the options. */
static void add_ports_of_url(const Spring *spring, const char *url, BrokerXml *xml)
{
    url = arena_strndup(spring->scratch, url, strcspn(url, "?;"));
    const char *after_login = strrchr(url, '@');
    for (const char *at = after_login ? after_login : url; *at; at++) {
        if (*at == '[')
            at += strcspn(at, "]") - 1; /* an IPv6 address */
        else if (*at == ':')
            add_database_port(spring, at + 1, xml);
        else if (strncasecmp(at, "port=", strlen("port=")) == 0)
            add_database_port(spring, at + strlen("port="), xml);
    }
}

/* Gives a checksum of the properties that identify the database, or 0 if one is unresolved. */
static uint32_t read_data_source(const Spring *spring, const XmlElement *source, BrokerXml *xml)
{
    static const char *const NAMING[] = {"url",        "URL",        "jdbcUrl",
                                         "serverName", "portNumber", "databaseName"};
    uLong checksum = 0;
    bool complete = true;
    for (size_t i = 0; i < COUNT_OF(NAMING); i++) {
        if (!spring_sets(source, NAMING[i]))
            continue;
        const char *value = spring_text(spring, source, NAMING[i]);
        /* An expression is evaluated by the broker, and may give another value on each host. */
        if (!value || strstr(value, "#{") || str_starts(value, "ENC(")) {
            complete = false;
            continue;
        }
        checksum = crc32_z(checksum, (const Bytef *)value, strlen(value) + 1);
        if (strcasestr(NAMING[i], "url"))
            add_ports_of_url(spring, value, xml);
        else if (str_equal(NAMING[i], "portNumber"))
            add_database_port(spring, value, xml);
    }
    return complete ? (uint32_t)checksum : 0;
}

static void read_locking(const Spring *spring, const XmlElement *adapter, BrokerXml *xml)
{
    const XmlElement *locker = spring_bean(spring, adapter, "locker");
    if (spring_is_a(locker, "database"))
        xml->locker = LOCKER_DATABASE;
    read_data_source(spring, spring_bean(spring, locker, "dataSource"), xml);
    if (spring_flag(spring, adapter, "useLock", TRI_UNKNOWN) == NO ||
        spring_flag(spring, adapter, "useDatabaseLock", TRI_UNKNOWN) == NO)
        xml->locker = LOCKER_NONE;

    Millis keep_alive = xml->adapter == ADAPTER_JDBC ? JDBC_KEEP_ALIVE : 0;
    xml->locking = (Locking){
        .keep_alive = spring_number(spring, adapter, "lockKeepAlivePeriod", keep_alive),
        .acquire_interval = spring_number(spring, locker ? locker : adapter,
                                          "lockAcquireSleepInterval", ACQUIRE_INTERVAL),
        .lease = spring_is_a(locker, "lease"),
        .lease_holder = arena_strdup(
            spring->arena, spring_text_or(spring, locker, "leaseHolderId", broker_name(spring))),
        .row_lock = xml->locker == LOCKER_DATABASE &&
                    (!locker || (spring_is_a(locker, "database") && !spring_is_a(locker, "lease"))),
        .fail_if_locked =
            xml->locker == LOCKER_FILE ? spring_flag(spring, locker, "failIfLocked", NO) : NO,
    };
}

static void read_store(const Spring *spring, BrokerXml *xml)
{
    const XmlElement *adapter = spring_bean(spring, spring->broker, "persistenceAdapter");
    const char *element = adapter ? adapter->name : NULL;
    if (spring_flag(spring, spring->broker, "persistent", TRI_UNKNOWN) == NO) {
        xml->adapter = ADAPTER_MEMORY;
        xml->locker = LOCKER_NONE;
        return;
    }
    if (!adapter && !spring_sets(spring->broker, "persistenceFactory")) {
        xml->adapter = ADAPTER_KAHADB;
        xml->store = in_broker_directory(spring, "KahaDB");
    } else if (str_equal(element, "kahaDB")) {
        xml->adapter = ADAPTER_KAHADB;
        xml->store = directory(spring, adapter, "directory", "KahaDB");
        xml->index = directory(spring, adapter, "indexDirectory", NULL);
        read_journal(spring, adapter, NULL, xml);
    } else if (str_equal(element, "mKahaDB")) {
        xml->adapter = ADAPTER_MKAHADB;
        xml->store = directory(spring, adapter, "directory", "activemq-data/mKahaDB");
        for (const XmlElement *at = NULL; (at = xml_find(adapter, at, "filteredKahaDB"));)
            read_filter(spring, at, xml);
    } else if (str_equal(element, "jdbcPersistenceAdapter")) {
        xml->adapter = ADAPTER_JDBC;
        xml->locker = LOCKER_DATABASE;
        xml->database = read_data_source(spring, spring_bean(spring, adapter, "dataSource"), xml);
        read_data_source(spring, spring_bean(spring, adapter, "lockDataSource"), xml);
    } else {
        *ARRAY_PUSH(spring->arena, xml->unknown) = "its persistence adapter";
        return;
    }
    read_locking(spring, adapter, xml);
}

static bool closes_ports(const Spring *spring)
{
    const XmlElement *handler = spring_bean(spring, spring->broker, "ioExceptionHandler");
    bool by_default = spring_is_a(handler, "lease") || spring_is_a(handler, "jdbc");
    return spring_flag(spring, handler, "stopStartConnectors", tristate(by_default)) == YES;
}

static void read_ports(const Spring *spring, BrokerXml *xml)
{
    for (const XmlElement *at = NULL; (at = xml_find(spring->broker, at, "transportConnector"));) {
        const char *uri = xml_attribute(at, "uri");
        /* Cutting the options off first saves the port if one has an unresolved placeholder. */
        uri = uri ? spring_expand(spring, arena_strndup(spring->scratch, uri, strcspn(uri, "?")))
                  : NULL;
        if (!uri)
            continue;
        ports_add_uri(spring->arena, &xml->ports, uri);
        *ARRAY_PUSH(spring->arena, xml->transports) = arena_strdup(spring->arena, uri);
    }
}

BrokerXml broker_xml_read(Arena *arena, Arena *scratch, const char *bytes, size_t length,
                          const Launch *launch, PropertySource source)
{
    BrokerXml xml = {0};
    Spring spring = {.arena = arena, .scratch = scratch, .launch = launch, .source = source};
    spring_load(&spring, bytes, length, &xml.error);
    if (spring.root && !spring.broker)
        error_set(&xml.error, ERROR_MALFORMED, "it has no <broker>");
    if (!spring.broker)
        return xml;

    find_property_files(&spring);
    xml.unknown = broker_attributes_unknown(&spring);
    xml.routing = broker_routing_read(&spring);
    xml.store_version = spring_number(&spring, spring.broker, "storeOpenWireVersion", 0);
    read_store(&spring, &xml);
    read_ports(&spring, &xml);
    read_dead_letter_rules(&spring, &xml);
    xml.settings = broker_settings_read(&spring);
    xml.deletes_all = spring_flag(&spring, spring.broker, "deleteAllMessagesOnStartup", NO);
    xml.start_async = spring_flag(&spring, spring.broker, "startAsync", NO);
    xml.closes_ports = closes_ports(&spring);
    xml.has_scheduler = spring_flag(&spring, spring.broker, "schedulerSupport", NO) != NO;
    if (xml.has_scheduler)
        xml.scheduler = directory(&spring, spring.broker, "schedulerDirectory",
                                  directory(&spring, spring.broker, "schedulerDirectoryFile",
                                            in_broker_directory(&spring, "scheduler")));
    return xml;
}
