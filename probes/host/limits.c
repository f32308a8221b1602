#include "probes/host/limits.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"

static const char LIMITS_TEXT[] = {
#include "probes/host/scripts/limits.sh.inc"
};
static const Script LIMITS = {"limits", LIMITS_TEXT, 64 << 10};

typedef struct {
    Installation *installation;
    Arena *arena;
    Strings versions;
} Reader;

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
    Reader *reader = target;
    Installation *installation = reader->installation;
    Number bytes = take_number(&rest);
    if (bytes > 0 && (!known(installation->memory_limit) || bytes < installation->memory_limit)) {
        installation->memory_limit = bytes;
        installation->memory_source = arena_strdup(reader->arena, rest);
    }
}

static void on_version(void *target, char *version)
{
    Reader *reader = target;
    if (!strings_contain(reader->versions, version))
        *ARRAY_PUSH(reader->arena, reader->versions) = arena_strdup(reader->arena, version);
}

static const OutputHandler HANDLERS[] = {{"memory", on_memory}, {"version", on_version}, {0}};

void installation_parse_limits(Installation *installation, const Launch *launch, char *output)
{
    Reader reader = {installation, .arena = shared_arena(installation)};
    installation->heap_limit = parse_heap(launch->heap);
    installation->memory_limit = UNKNOWN;
    ParsedOutput records = output_parse(reader.arena, output, HANDLERS, &reader);
    if (output_has_flag(records, "io-readable") || output_has_flag(records, "io-closed"))
        installation->io_readable = tristate(output_has_flag(records, "io-readable"));
    /* With jars of two versions, there is no telling which is loaded. */
    installation->version = reader.versions.count == 1 ? reader.versions.items[0] : NULL;
}

void limits_read(const HostQuery *query, const Launch *launch, Installation *installation)
{
    Strings arguments = ARGUMENTS(number_argument(query->scratch, launch->pid), launch_base(launch),
                                  launch_property(launch, "activemq.home"));
    Reading reading;
    Buf *output = remote_run(query->remote, &LIMITS, arguments, query->deadline, &reading);
    installation_parse_limits(installation, launch, output ? output->data : NULL);
}
