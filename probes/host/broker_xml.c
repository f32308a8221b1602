#include "probes/host/broker_xml.h"

#include <string.h>
#include <strings.h>
#include <zlib.h>

#include "probes/base/buf.h"
#include "probes/base/path.h"
#include "probes/base/str.h"
#include "probes/host/xml.h"

/* Placeholders may name others, and so could go round for ever. */
enum { MOST_SUBSTITUTIONS = 32 };

typedef struct {
    Arena *keep, *scratch;
    const Launch *launch;
    PropertySource source;
    Strings property_files;
    const XmlElement *root, *broker;
} Reader;

/* The value of NAME or NAME:DEFAULT. */
static const char *placeholder_value(const Reader *reader, char *name)
{
    char *fallback = strchr(name, ':');
    if (fallback)
        *fallback++ = '\0';
    const char *value = launch_property(reader->launch, name);
    if (!value)
        value = reader->source.find(reader->source.context, name, reader->property_files);
    return value ? value : fallback;
}

/* `text` with its placeholders filled in, innermost first; NULL if one cannot be. */
static const char *expand(const Reader *reader, const char *text)
{
    for (int round = 0; text && round < MOST_SUBSTITUTIONS; round++) {
        const char *open = NULL;
        for (const char *at = text; (at = strstr(at, "${")); at += 2)
            open = at;
        const char *close = open ? strchr(open, '}') : NULL;
        if (!close)
            return text;
        const char *value = placeholder_value(
            reader, arena_strndup(reader->scratch, open + 2, (size_t)(close - open - 2)));
        if (!value)
            return NULL;
        text =
            arena_printf(reader->scratch, "%.*s%s%s", (int)(open - text), text, value, close + 1);
    }
    return NULL;
}

static const char *setting(const Reader *reader, const XmlElement *element, const char *name)
{
    return expand(reader, xml_attribute(element, name));
}

static bool setting_is(const Reader *reader, const XmlElement *element, const char *name,
                       const char *word)
{
    const char *value = setting(reader, element, name);
    return value && strcasecmp(value, word) == 0;
}

/* A folder attribute, or `otherwise` if the element does not have it. */
static const char *folder(const Reader *reader, const XmlElement *element, const char *name,
                          const char *otherwise)
{
    const char *path = xml_attribute(element, name) ? setting(reader, element, name) : otherwise;
    if (path && str_starts(path, "file:"))
        path += strlen("file:");
    return path_resolve(reader->keep, reader->launch->cwd, path);
}

static void add_property_files(Reader *reader, const char *locations)
{
    Strings words = str_split(reader->scratch, locations ? locations : "", ", \t\r\n");
    FOR_EACH (const char *, word, words) {
        const char *location = expand(reader, *word);
        const char *colon = location ? strchr(location, ':') : NULL;
        const char *path = path_resolve(reader->scratch, launch_conf(reader->launch),
                                        colon ? colon + 1 : location);
        if (path)
            *ARRAY_PUSH(reader->scratch, reader->property_files) = path;
    }
}

static void find_property_files(Reader *reader)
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

/* <dataDirectory>/<brokerName>/`name`, where the broker keeps what has no folder of its own. */
static const char *in_broker_folder(const Reader *reader, const char *name)
{
    const char *data = folder(reader, reader->broker, "dataDirectory", "activemq-data");
    const char *broker = xml_attribute(reader->broker, "brokerName")
                             ? setting(reader, reader->broker, "brokerName")
                             : "localhost";
    return data && broker ? arena_printf(reader->keep, "%s/%s/%s", data, broker, name) : NULL;
}

static void read_filter(const Reader *reader, const XmlElement *element, BrokerXml *xml)
{
    bool topic = xml_attribute(element, "topic");
    const char *pattern = xml_attribute(element, topic ? "topic" : "queue");
    const char *expanded = expand(reader, pattern);
    *ARRAY_PUSH(reader->keep, xml->filters) = (StoreFilter){
        .kind = topic ? DESTINATION_TOPIC : DESTINATION_QUEUE,
        .pattern = arena_strdup(reader->keep, expanded ? expanded : pattern),
        .per_destination = setting_is(reader, element, "perDestination", "true"),
        .parent = folder(reader, xml_find(element, NULL, "kahaDB"), "directory", NULL),
    };
}

static void read_kahadb(const Reader *reader, const XmlElement *adapter, BrokerXml *xml)
{
    xml->store = folder(reader, adapter, "directory", "KahaDB");
    xml->index = folder(reader, adapter, "indexDirectory", NULL);
}

static void read_mkahadb(const Reader *reader, const XmlElement *adapter, BrokerXml *xml)
{
    xml->store = folder(reader, adapter, "directory", "activemq-data/mKahaDB");
    for (const XmlElement *at = NULL; (at = xml_find(adapter, at, "filteredKahaDB"));)
        read_filter(reader, at, xml);
}

static void read_jdbc(const Reader *reader, const XmlElement *adapter, BrokerXml *xml)
{
    xml->locker = LOCKER_DATABASE;
    const char *reference = xml_attribute(adapter, "dataSource");
    for (const XmlElement *at = NULL; reference && (at = xml_find(reader->root, at, "property"));) {
        const char *name = xml_attribute(at, "name"), *bean = xml_attribute(at->parent, "id");
        if (!name || !strcasestr(name, "url") || !str_equal(bean, str_after(reference, "#")))
            continue;
        const char *url = setting(reader, at, "value");
        xml->database = url ? (uint32_t)crc32_z(0, (const Bytef *)url, strlen(url)) : 0;
    }
}

static const struct {
    const char *element;
    Adapter adapter;
    void (*read)(const Reader *reader, const XmlElement *adapter, BrokerXml *xml);
} ADAPTERS[] = {
    {"kahaDB", ADAPTER_KAHADB, read_kahadb},
    {"mKahaDB", ADAPTER_MKAHADB, read_mkahadb},
    {"jdbcPersistenceAdapter", ADAPTER_JDBC, read_jdbc},
};

static bool has_database_locker(const XmlElement *adapter)
{
    const XmlElement *locker = xml_child(adapter, "locker");
    if (!locker || !locker->child)
        return false;
    const char *class = xml_attribute(locker->child, "class");
    return strcasestr(class ? class : locker->child->name, "database");
}

static void read_store(const Reader *reader, BrokerXml *xml)
{
    const XmlElement *holder = xml_child(reader->broker, "persistenceAdapter");
    if (setting_is(reader, reader->broker, "persistent", "false")) {
        xml->adapter = ADAPTER_MEMORY;
        xml->locker = LOCKER_NONE;
    } else if (!holder && !xml_attribute(reader->broker, "persistenceAdapter") &&
               !xml_child(reader->broker, "persistenceFactory")) {
        xml->adapter = ADAPTER_KAHADB;
        xml->store = in_broker_folder(reader, "KahaDB");
    }
    for (size_t i = 0; i < COUNT_OF(ADAPTERS) && !xml->adapter; i++) {
        const XmlElement *adapter = xml_child(holder, ADAPTERS[i].element);
        if (!adapter)
            continue;
        xml->adapter = ADAPTERS[i].adapter;
        ADAPTERS[i].read(reader, adapter, xml);
        if (has_database_locker(adapter))
            xml->locker = LOCKER_DATABASE;
        if (setting_is(reader, adapter, "useLock", "false") ||
            setting_is(reader, adapter, "useDatabaseLock", "false"))
            xml->locker = LOCKER_NONE;
    }
}

static void read_ports(const Reader *reader, BrokerXml *xml)
{
    for (const XmlElement *at = NULL; (at = xml_find(reader->broker, at, "transportConnector"));) {
        const char *uri = xml_attribute(at, "uri");
        /* A placeholder among the options must not cost the port. */
        uri = uri ? expand(reader, arena_strndup(reader->scratch, uri, strcspn(uri, "?"))) : NULL;
        if (uri)
            ports_add_uri(reader->keep, &xml->ports, uri);
    }
}

BrokerXml broker_xml_read(Arena *keep, Arena *scratch, const char *bytes, size_t length,
                          const Launch *launch, PropertySource source)
{
    BrokerXml xml = {0};
    Reader reader = {.keep = keep, .scratch = scratch, .launch = launch, .source = source};
    reader.root = xml_parse(scratch, bytes, length, &xml.error);
    reader.broker = xml_find(reader.root, NULL, "broker");
    if (reader.root && !reader.broker)
        error_set(&xml.error, ERROR_MALFORMED, "it has no <broker>");
    if (!reader.broker)
        return xml;

    find_property_files(&reader);
    read_store(&reader, &xml);
    read_ports(&reader, &xml);
    if (setting_is(&reader, reader.broker, "schedulerSupport", "true"))
        xml.scheduler = folder(&reader, reader.broker, "schedulerDirectory",
                               in_broker_folder(&reader, "scheduler"));
    return xml;
}
