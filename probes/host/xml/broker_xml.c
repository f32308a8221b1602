#include "probes/host/xml/broker_xml.h"

#include <string.h>
#include <strings.h>
#include <zlib.h>

#include "probes/base/path.h"
#include "probes/base/str.h"
#include "probes/host/xml/broker_attributes.h"
#include "probes/host/xml/broker_policy.h"
#include "probes/host/xml/broker_routing.h"
#include "probes/host/xml/broker_settings.h"

enum { ACQUIRE_INTERVAL = 10 * SECOND, JDBC_KEEP_ALIVE = 30 * SECOND }; /* the defaults */

/* A folder attribute, or `otherwise` if the element does not have it. */
static const char *directory(const Spring *reader, const XmlElement *element, const char *name,
                             const char *otherwise)
{
    const char *path = spring_text_or(reader, element, name, otherwise);
    if (path && str_starts(path, "file:"))
        path += strlen("file:");
    return path_resolve(reader->keep, reader->launch->cwd, path);
}

static void add_property_files(Spring *reader, const char *locations)
{
    Strings words = str_split(reader->scratch, locations ? locations : "", ", \t\r\n");
    FOR_EACH (const char *, word, words) {
        const char *location = spring_expand(reader, *word);
        const char *colon = location ? strchr(location, ':') : NULL;
        const char *path = path_resolve(reader->scratch, launch_conf(reader->launch),
                                        colon ? colon + 1 : location);
        if (path)
            *ARRAY_PUSH(reader->scratch, reader->property_files) = path;
    }
}

static void find_property_files(Spring *reader)
{
    for (const XmlElement *at = NULL; (at = xml_find(reader->root, at, "property"));) {
        const char *name = xml_attribute(at, "name");
        if (!name || !str_starts(name, "location"))
            continue;
        add_property_files(reader, xml_attribute(at, "value"));
        for (const XmlElement *value = NULL; (value = xml_find(at, value, "value"));)
            add_property_files(reader, value->text);
    }
    for (const XmlElement *at = NULL; (at = xml_find(reader->root, at, "property-placeholder"));)
        add_property_files(reader, xml_attribute(at, "location"));
}

static const char *broker_name(const Spring *reader)
{
    bool of_host = spring_flag(reader, reader->broker, "useLocalHostBrokerName", NO) != NO;
    return of_host ? NULL : spring_text_or(reader, reader->broker, "brokerName", "localhost");
}

/* <dataDirectory>/<brokerName>/`name`, where the broker keeps what has no folder of its own. */
static const char *in_broker_directory(const Spring *reader, const char *name)
{
    const char *data =
        directory(reader, reader->broker, "dataDirectory",
                  directory(reader, reader->broker, "dataDirectoryFile", "activemq-data"));
    const char *broker = broker_name(reader);
    return data && broker ? arena_printf(reader->keep, "%s/%s/%s", data, broker, name) : NULL;
}

static const char *xa_purge(const Spring *reader, const XmlElement *kahadb)
{
    const char *strategy =
        spring_text_or(reader, kahadb, "purgeRecoveredXATransactionStrategy", "NEVER");
    if (!strategy)
        return "set by a placeholder that was not found";
    return strcasestr(strategy, "NEVER") ? NULL : arena_strdup(reader->keep, strategy);
}

/* A folder or flag of the store whose placeholder was not found would pass for its default. */
static void note_unresolved(const Spring *reader, const XmlElement *kahadb, BrokerXml *xml)
{
    static const char *const NEEDED[] = {"directory",         "indexDirectory",
                                         "directoryArchive",  "archiveDataLogs",
                                         "forceRecoverIndex", "ignoreMissingJournalfiles"};
    for (size_t i = 0; i < COUNT_OF(NEEDED); i++)
        if (spring_sets(kahadb, NEEDED[i]) && !spring_text(reader, kahadb, NEEDED[i]))
            *ARRAY_PUSH(reader->keep, xml->unknown) =
                arena_printf(reader->keep, "the value of %s", NEEDED[i]);
}

static void read_journal(const Spring *reader, const XmlElement *kahadb, const char *filter,
                         BrokerXml *xml)
{
    *ARRAY_PUSH(reader->keep, xml->journals) = (JournalFlags){
        .filter = filter,
        .checksums = spring_flag(reader, kahadb, "checksumJournalFiles", YES),
        .checks_for_damage = spring_flag(reader, kahadb, "checkForCorruptJournalFiles", NO),
        .ignores_missing = spring_flag(reader, kahadb, "ignoreMissingJournalfiles", NO),
        .rebuilds_index = spring_flag(reader, kahadb, "forceRecoverIndex", NO),
        .archives = spring_flag(reader, kahadb, "archiveDataLogs", NO),
        .archive = directory(reader, kahadb, "directoryArchive", NULL),
        .preallocation = arena_strdup(
            reader->keep, spring_text_or(reader, kahadb, "preallocationStrategy", "sparse_file")),
        .xa_purge = xa_purge(reader, kahadb),
    };
    note_unresolved(reader, kahadb, xml);
}

static void read_filter(const Spring *reader, const XmlElement *element, BrokerXml *xml)
{
    bool topic = xml_attribute(element, "topic");
    const char *pattern = xml_attribute(element, topic ? "topic" : "queue");
    const char *expanded = spring_expand(reader, pattern);
    const XmlElement *kahadb = xml_find(element, NULL, "kahaDB");
    if (!kahadb)
        *ARRAY_PUSH(reader->keep, xml->unknown) = "a store of <mKahaDB> that is no <kahaDB>";
    *ARRAY_PUSH(reader->keep, xml->filters) = (StoreFilter){
        .kind = topic ? DESTINATION_TOPIC : DESTINATION_QUEUE,
        .pattern = arena_strdup(reader->keep, expanded ? expanded : pattern),
        .per_destination = spring_flag(reader, element, "perDestination", TRI_UNKNOWN) == YES,
        .parent = directory(reader, kahadb, "directory", NULL),
        .index = directory(reader, kahadb, "indexDirectory", NULL),
    };
    read_journal(reader, kahadb, broker_policy_destinations(reader, element), xml);
}

static void read_kahadb(const Spring *reader, const XmlElement *adapter, BrokerXml *xml)
{
    xml->store = directory(reader, adapter, "directory", "KahaDB");
    xml->index = directory(reader, adapter, "indexDirectory", NULL);
    read_journal(reader, adapter, NULL, xml);
}

static void read_mkahadb(const Spring *reader, const XmlElement *adapter, BrokerXml *xml)
{
    xml->store = directory(reader, adapter, "directory", "activemq-data/mKahaDB");
    for (const XmlElement *at = NULL; (at = xml_find(adapter, at, "filteredKahaDB"));)
        read_filter(reader, at, xml);
}

static void add_database_port(const Spring *reader, const char *digits, BrokerXml *xml)
{
    size_t length = strspn(digits, "0123456789");
    Number port = number_parse(arena_strndup(reader->scratch, digits, length), 10);
    if (port > 0 && port <= UINT16_MAX && strchr("/:,) ", digits[length]))
        ports_add(reader->keep, &xml->database_ports, (int)port);
}

/* Such as jdbc:mysql://a:3306,b:3307/mq, jdbc:oracle:thin:@a:1521:mq or ...(PORT=1521). A password
 * stands before an @ or among the options. */
static void add_ports_of_url(const Spring *reader, const char *url, BrokerXml *xml)
{
    url = arena_strndup(reader->scratch, url, strcspn(url, "?;"));
    const char *after_login = strrchr(url, '@');
    for (const char *at = after_login ? after_login : url; *at; at++) {
        if (*at == '[')
            at += strcspn(at, "]") - 1; /* an IPv6 address */
        else if (*at == ':')
            add_database_port(reader, at + 1, xml);
        else if (strncasecmp(at, "port=", strlen("port=")) == 0)
            add_database_port(reader, at + strlen("port="), xml);
    }
}

/* Gives a checksum of what names the database, or 0 unless all of that is spelled out. */
static uint32_t read_data_source(const Spring *reader, const XmlElement *source, BrokerXml *xml)
{
    static const char *const NAMING[] = {"url",        "URL",        "jdbcUrl",
                                         "serverName", "portNumber", "databaseName"};
    uLong checksum = 0;
    bool whole = true;
    for (size_t i = 0; i < COUNT_OF(NAMING); i++) {
        if (!spring_sets(source, NAMING[i]))
            continue;
        const char *value = spring_text(reader, source, NAMING[i]);
        /* An expression is evaluated by the broker, and may give another value on each host. */
        if (!value || strstr(value, "#{") || str_starts(value, "ENC(")) {
            whole = false;
            continue;
        }
        checksum = crc32_z(checksum, (const Bytef *)value, strlen(value) + 1);
        if (strcasestr(NAMING[i], "url"))
            add_ports_of_url(reader, value, xml);
        else if (str_equal(NAMING[i], "portNumber"))
            add_database_port(reader, value, xml);
    }
    return whole ? (uint32_t)checksum : 0;
}

static void read_jdbc(const Spring *reader, const XmlElement *adapter, BrokerXml *xml)
{
    xml->locker = LOCKER_DATABASE;
    xml->database = read_data_source(reader, spring_bean(reader, adapter, "dataSource"), xml);
    read_data_source(reader, spring_bean(reader, adapter, "lockDataSource"), xml);
}

static const struct {
    const char *element;
    Adapter adapter;
    void (*read)(const Spring *reader, const XmlElement *adapter, BrokerXml *xml);
} ADAPTERS[] = {
    {"kahaDB", ADAPTER_KAHADB, read_kahadb},
    {"mKahaDB", ADAPTER_MKAHADB, read_mkahadb},
    {"jdbcPersistenceAdapter", ADAPTER_JDBC, read_jdbc},
};

static void read_locking(const Spring *reader, const XmlElement *adapter, BrokerXml *xml)
{
    const XmlElement *locker = spring_bean(reader, adapter, "locker");
    if (spring_is_a(locker, "database"))
        xml->locker = LOCKER_DATABASE;
    read_data_source(reader, spring_bean(reader, locker, "dataSource"), xml);
    if (spring_flag(reader, adapter, "useLock", TRI_UNKNOWN) == NO ||
        spring_flag(reader, adapter, "useDatabaseLock", TRI_UNKNOWN) == NO)
        xml->locker = LOCKER_NONE;

    Millis keep_alive = xml->adapter == ADAPTER_JDBC ? JDBC_KEEP_ALIVE : 0;
    xml->locking = (Locking){
        .keep_alive = spring_number(reader, adapter, "lockKeepAlivePeriod", keep_alive),
        .acquire_interval = spring_number(reader, locker ? locker : adapter,
                                          "lockAcquireSleepInterval", ACQUIRE_INTERVAL),
        .lease = spring_is_a(locker, "lease"),
        .lease_holder = arena_strdup(
            reader->keep, spring_text_or(reader, locker, "leaseHolderId", broker_name(reader))),
        .row_lock = xml->locker == LOCKER_DATABASE &&
                    (!locker || (spring_is_a(locker, "database") && !spring_is_a(locker, "lease"))),
        .fail_if_locked =
            xml->locker == LOCKER_FILE ? spring_flag(reader, locker, "failIfLocked", NO) : NO,
    };
}

static void read_store(const Spring *reader, BrokerXml *xml)
{
    const XmlElement *adapter = spring_bean(reader, reader->broker, "persistenceAdapter");
    if (spring_flag(reader, reader->broker, "persistent", TRI_UNKNOWN) == NO) {
        xml->adapter = ADAPTER_MEMORY;
        xml->locker = LOCKER_NONE;
    } else if (!adapter && !spring_sets(reader->broker, "persistenceFactory")) {
        xml->adapter = ADAPTER_KAHADB;
        xml->store = in_broker_directory(reader, "KahaDB");
        read_locking(reader, NULL, xml);
    }
    for (size_t i = 0; i < COUNT_OF(ADAPTERS) && !xml->adapter; i++) {
        if (!adapter || !str_equal(adapter->name, ADAPTERS[i].element))
            continue;
        xml->adapter = ADAPTERS[i].adapter;
        ADAPTERS[i].read(reader, adapter, xml);
        read_locking(reader, adapter, xml);
    }
    if (!xml->adapter)
        *ARRAY_PUSH(reader->keep, xml->unknown) = "its persistence adapter";
}

static bool closes_ports(const Spring *reader)
{
    const XmlElement *handler = spring_bean(reader, reader->broker, "ioExceptionHandler");
    bool by_default = spring_is_a(handler, "lease") || spring_is_a(handler, "jdbc");
    return spring_flag(reader, handler, "stopStartConnectors", tristate(by_default)) == YES;
}

static void read_ports(const Spring *reader, BrokerXml *xml)
{
    for (const XmlElement *at = NULL; (at = xml_find(reader->broker, at, "transportConnector"));) {
        const char *uri = xml_attribute(at, "uri");
        /* A placeholder among the options must not cost the port. */
        uri = uri ? spring_expand(reader, arena_strndup(reader->scratch, uri, strcspn(uri, "?")))
                  : NULL;
        if (!uri)
            continue;
        ports_add_uri(reader->keep, &xml->ports, uri);
        *ARRAY_PUSH(reader->keep, xml->transports) = arena_strdup(reader->keep, uri);
    }
}

BrokerXml broker_xml_read(Arena *keep, Arena *scratch, const char *bytes, size_t length,
                          const Launch *launch, PropertySource source)
{
    BrokerXml xml = {0};
    Spring reader = {.keep = keep, .scratch = scratch, .launch = launch, .source = source};
    spring_load(&reader, bytes, length, &xml.error);
    if (reader.root && !reader.broker)
        error_set(&xml.error, ERROR_MALFORMED, "it has no <broker>");
    if (!reader.broker)
        return xml;

    find_property_files(&reader);
    xml.unknown = broker_attributes_unknown(&reader);
    xml.routing = broker_routing_read(&reader);
    xml.store_version = spring_number(&reader, reader.broker, "storeOpenWireVersion", 0);
    read_store(&reader, &xml);
    read_ports(&reader, &xml);
    broker_policy_read(&reader, &xml);
    xml.settings = broker_settings_read(keep, scratch, reader.broker);
    xml.deletes_all = spring_flag(&reader, reader.broker, "deleteAllMessagesOnStartup", NO);
    xml.start_async = spring_flag(&reader, reader.broker, "startAsync", NO);
    xml.closes_ports = closes_ports(&reader);
    xml.has_scheduler = spring_flag(&reader, reader.broker, "schedulerSupport", NO) != NO;
    if (xml.has_scheduler)
        xml.scheduler = directory(&reader, reader.broker, "schedulerDirectory",
                                  directory(&reader, reader.broker, "schedulerDirectoryFile",
                                            in_broker_directory(&reader, "scheduler")));
    return xml;
}
