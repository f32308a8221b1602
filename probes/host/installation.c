#include "probes/host/installation.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/launcher.h"
#include "probes/host/xml/broker_xml.h"

static const char CONFIGURATION_TEXT[] = {
#include "probes/host/scripts/configuration.sh.inc"
};
static const char PROPERTY_TEXT[] = {
#include "probes/host/scripts/property.sh.inc"
};
static const char LIMITS_TEXT[] = {
#include "probes/host/scripts/limits.sh.inc"
};
static const Script CONFIGURATION = {"configuration", CONFIGURATION_TEXT, 4 << 20};
static const Script PROPERTY = {"property", PROPERTY_TEXT, 64 << 10};
static const Script LIMITS = {"limits", LIMITS_TEXT, 64 << 10};

enum { LOOKUP_LIMIT = 3 * SECOND };

typedef struct {
    const HostQuery *query;
    const Launch *launch;
    Installation *installation;
    Arena *arena; /* the installation's */
    /* Of the last lookup of a placeholder or an import. None is tried after one has failed. */
    Reading lookup;
    bool has_systemd;
} Reader;

static void on_log(void *target, char *path)
{
    Reader *reader = target;
    if (!reader->installation->paths.log)
        reader->installation->paths.log = arena_strdup(reader->arena, path);
}

static void on_found(void *target, char *path)
{
    Reader *reader = target;
    Installation *installation = reader->installation;
    const char *file = arena_strdup(reader->arena, path);
    *ARRAY_PUSH(reader->arena, installation->files) = file;
    installation->paths.config = installation->files.items[0];
}

static void on_edited(void *target, char *time)
{
    Installation *installation = ((Reader *)target)->installation;
    WallTime edited_at = take_time(&time);
    if (edited_at > installation->edited_at)
        installation->edited_at = edited_at;
}

static const OutputHandler HANDLERS[] = {
    {"log", on_log}, {"found", on_found}, {"edited", on_edited}, {0}};

static const char *find_property(void *context, const char *name, Strings files)
{
    Reader *reader = context;
    const HostQuery *query = reader->query;
    if (reader->lookup.error.kind)
        return NULL;
    Strings arguments =
        arguments_join(query->scratch,
                       ARGUMENTS(number_argument(query->scratch, reader->launch->pid), name,
                                 launch_property(reader->launch, "karaf.etc")),
                       files);
    Buf *output = remote_run(query->remote, &PROPERTY, arguments,
                             remote_deadline(query->remote, LOOKUP_LIMIT, query->deadline.cancel),
                             &reader->lookup);
    return output ? arena_strdup(query->scratch, str_after(output->data, "data\n")) : NULL;
}

static Strings configuration_arguments(const HostQuery *query, const Launch *launch,
                                       Strings config_paths)
{
    return arguments_join(query->scratch,
                          ARGUMENTS(number_argument(query->scratch, launch->pid),
                                    launch_base(launch), query->config->base, launch_data(launch)),
                          config_paths);
}

static const char *read_import(void *context, const char *path)
{
    static const OutputHandler IMPORT_HANDLERS[] = {
        {"found", on_found}, {"edited", on_edited}, {0}};
    Reader *reader = context;
    const HostQuery *query = reader->query;
    if (reader->lookup.error.kind)
        return NULL;
    Buf *output = remote_run(query->remote, &CONFIGURATION,
                             configuration_arguments(query, reader->launch, ARGUMENTS(path)),
                             remote_deadline(query->remote, LOOKUP_LIMIT, query->deadline.cancel),
                             &reader->lookup);
    if (!output)
        return NULL;
    return arena_strdup(query->scratch,
                        output_parse(query->scratch, output->data, IMPORT_HANDLERS, reader).data);
}

static BrokerXml read_configuration(Reader *reader)
{
    const HostQuery *query = reader->query;
    BrokerPaths *paths = &reader->installation->paths;
    Reading reading;
    Strings config_paths = launch_config_paths(query->scratch, reader->launch);
    Buf *output = remote_run(query->remote, &CONFIGURATION,
                             configuration_arguments(query, reader->launch, config_paths),
                             query->deadline, &reading);
    BrokerXml xml = {.error = reading.error};
    if (!output) {
        (void)error_wrap(&xml.error, "cannot read activemq.xml: %s", xml.error.text);
        return xml;
    }
    ParsedOutput parsed = output_parse(query->scratch, output->data, HANDLERS, reader);
    reader->installation->chosen |= query->config->base && output_has_flag(parsed, "chosen");
    reader->has_systemd = output_has_flag(parsed, "systemd");
    const char *text = parsed.data;
    if (!paths->config) {
        error_set(&xml.error, ERROR_NOT_FOUND, "no activemq.xml was found for %s",
                  paths->base ? paths->base : "this broker");
    } else if (!text) {
        error_set(&xml.error, ERROR_FORBIDDEN, "this user may not read %s", paths->config);
    } else {
        /* The text is copied, because looking up a placeholder runs another script over
         * `output`. */
        size_t length = output->length - (size_t)(text - output->data);
        xml = broker_xml_read(reader->arena, query->scratch,
                              arena_strndup(query->scratch, text, length), length, reader->launch,
                              (PropertySource){find_property, reader, read_import,
                                               path_parent(query->scratch, paths->config)});
        if (reader->lookup.error.kind)
            xml = (BrokerXml){.error = reader->lookup.error};
        if (xml.error.kind)
            (void)error_wrap(&xml.error, "%s: %s", paths->config, xml.error.text);
    }
    return xml;
}

typedef struct {
    Installation *installation;
    Arena *arena;
    Strings versions;
} LimitsParser;

/* As the JVM writes a size: 512m, 2G. */
static Number parse_heap(const char *text)
{
    static const char UNITS[] = "kmgt";
    char *unit = NULL;
    Number size = text ? strtoll(text, &unit, 10) : 0;
    if (size <= 0)
        return UNKNOWN;
    if (!*unit)
        return size;
    const char *found = strchr(UNITS, tolower((unsigned char)*unit));
    return found ? number_multiply(size, (Number)1 << 10 * (found - UNITS + 1)) : UNKNOWN;
}

static void on_memory(void *target, char *rest)
{
    LimitsParser *parser = target;
    Installation *installation = parser->installation;
    Number bytes = take_number(&rest);
    if (bytes > 0 && (!known(installation->memory_limit) || bytes < installation->memory_limit)) {
        installation->memory_limit = bytes;
        installation->memory_source = arena_strdup(parser->arena, rest);
    }
}

static void on_version(void *target, char *version)
{
    LimitsParser *parser = target;
    if (!strings_contain(parser->versions, version))
        *ARRAY_PUSH(parser->arena, parser->versions) = arena_strdup(parser->arena, version);
}

static const OutputHandler LIMITS_HANDLERS[] = {
    {"memory", on_memory}, {"version", on_version}, {0}};

void installation_parse_limits(Installation *installation, const Launch *launch, char *output)
{
    LimitsParser parser = {installation, .arena = shared_arena(installation)};
    installation->heap_limit = parse_heap(launch->heap);
    installation->memory_limit = UNKNOWN;
    ParsedOutput parsed = output_parse(parser.arena, output, LIMITS_HANDLERS, &parser);
    if (output_has_flag(parsed, "io-readable") || output_has_flag(parsed, "io-closed"))
        installation->io_readable = tristate(output_has_flag(parsed, "io-readable"));
    /* With jars of two versions, it is unknown which one is loaded. */
    installation->version = parser.versions.count == 1 ? parser.versions.items[0] : NULL;
}

static void read_limits(const HostQuery *query, const Launch *launch, Installation *installation)
{
    Strings arguments = ARGUMENTS(number_argument(query->scratch, launch->pid), launch_base(launch),
                                  launch_property(launch, "activemq.home"));
    Reading reading;
    Buf *output = remote_run(query->remote, &LIMITS, arguments, query->deadline, &reading);
    installation_parse_limits(installation, launch, output ? output->data : NULL);
}

const Installation *installation_read(const HostQuery *query, Launch *launch)
{
    launch_complete(query->scratch, launch);
    Installation *installation = SHARED_NEW(Installation);
    Arena *arena = shared_arena(installation);
    const char *base = launch_base(launch);
    *installation = (Installation){
        .product = launch_product(launch),
        .karaf = launch_is_karaf(launch),
        .chosen = base && str_equal(base, path_resolve(arena, NULL, query->config->base)),
        .account = arena_strdup(arena, launch->account),
        .paths = {.base = arena_strdup(arena, base),
                  .store = arena_strdup(arena, launch->paths.store),
                  .log = arena_strdup(arena, launch->paths.log),
                  .origin = arena_strdup(arena, launch->paths.origin)},
        .command = arena_strdup(arena, launch->command),
        .properties = launch_directories(arena, launch),
        .read_at = clock_wall(),
        .edited_at = UNKNOWN,
    };
    Reader reader = {query, launch, installation, .arena = arena};
    installation->xml = read_configuration(&reader);
    if (installation->xml.store)
        installation->paths.store = installation->xml.store;
    if (!installation->paths.log && !installation->karaf)
        installation->paths.log = path_resolve(arena, launch_data(launch), "activemq.log");
    read_limits(query, launch, installation);
    launcher_read(query, launch, reader.has_systemd, installation);
    return installation;
}
