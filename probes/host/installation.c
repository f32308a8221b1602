#include "probes/host/installation.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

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
    Arena *arena;   /* the installation's */
    Reading lookup; /* of the last look_up() */
    bool has_systemd;
} Reader;

/* Parses the output of configuration.sh, for activemq.xml or for a file that it imports. */
static OutputWalk parse_configuration(Reader *reader, char *output, bool is_import)
{
    Installation *installation = reader->installation;
    OutputWalk walk = output_walk(reader->query->scratch, output);
    while (output_next(&walk))
        if (output_is(&walk, "log") && !is_import && !installation->paths.log) {
            installation->paths.log = arena_strdup(reader->arena, walk.rest);
        } else if (output_is(&walk, "found")) {
            *ARRAY_PUSH(reader->arena, installation->files) =
                arena_strdup(reader->arena, walk.rest);
            installation->paths.config = installation->files.items[0];
        } else if (output_is(&walk, "edited")) {
            WallTime edited_at = take_time(&walk.rest);
            installation->edited_at = MAX(installation->edited_at, edited_at);
        }
    return walk;
}

/* Runs the script for a placeholder or an import, unless an earlier one has failed. */
static char *look_up(Reader *reader, const Script *script, Strings arguments)
{
    const HostQuery *query = reader->query;
    if (reader->lookup.error.kind)
        return NULL;
    Deadline deadline = remote_deadline(query->remote, LOOKUP_LIMIT, query->deadline.cancel);
    Buf *output = remote_run(query->remote, script, arguments, deadline, &reader->lookup);
    return output ? output->data : NULL;
}

static const char *find_property(void *context, const char *name, Strings files)
{
    Reader *reader = context;
    Arena *scratch = reader->query->scratch;
    Strings arguments = ARGUMENTS(number_argument(scratch, reader->launch->pid), name,
                                  launch_property(reader->launch, "karaf.etc"));
    const char *output = look_up(reader, &PROPERTY, arguments_join(scratch, arguments, files));
    return output ? arena_strdup(scratch, str_after(output, "data\n")) : NULL;
}

static Strings configuration_arguments(const Reader *reader, Strings config_paths)
{
    Arena *scratch = reader->query->scratch;
    Strings arguments =
        ARGUMENTS(number_argument(scratch, reader->launch->pid), launch_base(reader->launch),
                  reader->query->config->base, launch_data(reader->launch));
    return arguments_join(scratch, arguments, config_paths);
}

static const char *read_import(void *context, const char *path)
{
    Reader *reader = context;
    char *output =
        look_up(reader, &CONFIGURATION, configuration_arguments(reader, ARGUMENTS(path)));
    return arena_strdup(reader->query->scratch, parse_configuration(reader, output, true).unread);
}

static BrokerXml read_configuration(Reader *reader)
{
    const HostQuery *query = reader->query;
    BrokerPaths *paths = &reader->installation->paths;
    Reading reading;
    Strings arguments =
        configuration_arguments(reader, launch_config_paths(query->scratch, reader->launch));
    Buf *output = remote_run(query->remote, &CONFIGURATION, arguments, query->deadline, &reading);
    BrokerXml xml = {.error = reading.error};
    if (!output) {
        (void)error_wrap(&xml.error, "cannot read activemq.xml: %s", xml.error.text);
        return xml;
    }
    OutputWalk walk = parse_configuration(reader, output->data, false);
    reader->installation->chosen |= query->config->base && output_has_flag(&walk, "chosen");
    reader->has_systemd = output_has_flag(&walk, "systemd");
    const char *text = walk.unread;
    if (!paths->config) {
        error_set(&xml.error, ERROR_NOT_FOUND, "no activemq.xml was found for %s",
                  paths->base ? paths->base : "this broker");
    } else if (!text) {
        error_set(&xml.error, ERROR_FORBIDDEN, "this user may not read %s", paths->config);
    } else {
        /* The text is copied, because the next script overwrites `output`. */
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

static void read_memory_limit(Installation *installation, char *rest)
{
    Number bytes = take_number(&rest);
    if (bytes > 0 && (!known(installation->memory_limit) || bytes < installation->memory_limit)) {
        installation->memory_limit = bytes;
        installation->memory_source = arena_strdup(shared_arena(installation), rest);
    }
}

void installation_parse_limits(Installation *installation, const Launch *launch, char *output)
{
    Strings versions = {0};
    installation->heap_limit = parse_heap(launch->heap);
    installation->memory_limit = UNKNOWN;
    OutputWalk walk = output_walk(shared_arena(installation), output);
    while (output_next(&walk))
        if (output_is(&walk, "memory"))
            read_memory_limit(installation, walk.rest);
        else if (output_is(&walk, "version") && !strings_contain(versions, walk.rest))
            *ARRAY_PUSH(walk.arena, versions) = arena_strdup(walk.arena, walk.rest);
    if (output_has_flag(&walk, "io-readable") || output_has_flag(&walk, "io-closed"))
        installation->io_readable = tristate(output_has_flag(&walk, "io-readable"));
    /* With jars of two versions, it is unknown which one is loaded. */
    installation->version = versions.count == 1 ? versions.items[0] : NULL;
}

static void read_limits(const HostQuery *query, const Launch *launch, Installation *installation)
{
    Strings arguments = ARGUMENTS(number_argument(query->scratch, launch->pid), launch_base(launch),
                                  launch_property(launch, "activemq.home"));
    Buf *output = remote_run(query->remote, &LIMITS, arguments, query->deadline, &(Reading){0});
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
